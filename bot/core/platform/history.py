"""Defines how the bot reads a platform's message history. Platforms without one redeliver, or miss nothing."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from bot.core.messages import ChannelInfo, IncomingMessage
from bot.core.platform.protocol import Platform
from repositories.groups.conversations import Conversation

END_OF_TIME = 2**62


@dataclass(frozen=True, slots=True)
class HistoryPage:
    """All messages that a conversation has between two times, fetched in one request."""

    messages: Sequence[IncomingMessage] = ()  # newest first, the bot's own among them
    since: int = 0
    until: int = END_OF_TIME
    cursor: str | None = None  # for the page before it; None if there is none
    lacks: Callable[[str], bool] = lambda message_id: False  # whether the id belongs on this page, and is not on it


@dataclass(frozen=True, slots=True)
class ListedChannel:
    """A channel in a server's list, with its category and whether the bot may read its history."""

    info: ChannelInfo
    is_readable: bool  # the bot may read its history
    category_id: str | None


class PlatformHistory(Protocol):
    """Reads a platform's past messages, and lists its channels and threads.

    Each method may raise `PlatformError`. `ConversationGone` says that the conversation was deleted.
    """

    async def page_before(self, conversation: Conversation, cursor: str | None) -> HistoryPage:
        """The page before the cursor, or without one the newest page."""

    async def page_from(self, conversation: Conversation, since: int) -> HistoryPage: ...

    async def is_deleted(self, conversation: Conversation, message_id: str) -> bool: ...

    def channels(self, home_id: str) -> Sequence[ListedChannel]: ...

    def threads(self, channel_id: str, archived_since: int) -> AsyncIterator[Sequence[ChannelInfo]]:
        """A channel's active threads, then its archived ones. Each batch takes at most one request."""

    def notice_channel(self, channel_ids: Sequence[str]) -> str | None:
        """Pick a channel for a notice: of those where the bot can post, the first with the most readers."""

    def mention(self, conversation_id: str) -> str:
        """Markup that shows a conversation's name to those who can see it."""


@runtime_checkable
class HasHistory(Protocol):
    """A platform whose past messages can be read."""

    @property
    def history(self) -> PlatformHistory: ...


def history_of(platform: Platform | None) -> PlatformHistory | None:
    return platform.history if isinstance(platform, HasHistory) else None


async def messages_since(platform: Platform, conversation: Conversation, since: int) -> list[IncomingMessage]:
    """Fetch the messages since a time, newest first. Empty on a platform without a history."""
    messages: list[IncomingMessage] = []
    if history := history_of(platform):
        page = await history.page_before(conversation, None)
        messages += page.messages
        while page.cursor and page.since >= since:
            page = await history.page_before(conversation, page.cursor)
            messages += page.messages
    return [message for message in messages if message.sent_at >= since]
