"""Defines `Platform`, which every chat platform implements. A platform translates, and decides nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from bot.core.platform.actions import PlatformActions
from repositories.groups.conversations import Conversation


@dataclass(frozen=True)
class Button:
    """A button under a message. Pressing it runs a command."""

    label: str
    line: str  # the command that it runs, as in `/karma give 2`. Discord allows 100 characters
    is_enabled: bool = True


@dataclass(frozen=True)
class PlatformTraits:
    """A platform's fixed limits and features, such as the length of a message and whether it has buttons."""

    message_length: int  # in UTF-16 code units
    edit_interval: float | None = None  # seconds between the edits of a streamed reply; None: sent whole
    typing_interval: float | None = None  # seconds until the indicator needs renewing; None: it has none
    sends_once_per_key: bool = False  # a send may be repeated, because the platform drops the repeat
    has_buttons: bool = False
    longest_button_line: int = 100  # in bytes
    redoes_in_place: bool = False  # a message of any age can be edited; otherwise each version is posted anew
    speaks_when_unmapped: bool = False
    is_by_invitation: bool = False  # any stranger can reach the bot, so only the owner or an invite enables a chat
    reply_window: int | None = None  # for how long after a chat's last message the bot may write there
    command_prefix: str = "/"  # what people type before a command's name
    has_whole_questions: bool = False  # the sender waits for each answer, so no question comes in pieces
    reports_deletions: bool = True  # otherwise members are told to use `/forget`


class Platform(Protocol):
    """Sends, edits and deletes the bot's messages on one chat service."""

    name: str
    traits: PlatformTraits
    actions: PlatformActions

    def format(self, markdown: str) -> str:
        """Convert Markdown to the form that this platform shows best."""

    async def wait_to_send(self, conversation_id: str) -> None:
        """Wait for whatever pacing the next `send` there would, so that nothing counts as sent while it waits."""

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        """Post a message that pings nobody, and return its id. `key` is the same for every try at one message."""

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None: ...

    async def delete(self, conversation_id: str, message_id: str) -> None: ...

    async def show_typing(self, conversation_id: str) -> None: ...

    async def has_member(self, home_id: str, member_id: str) -> bool: ...

    def link(self, conversation: Conversation, message_id: str) -> str | None:
        """A message's address. One that was imported or bridged into the conversation may have none."""


@runtime_checkable
class SupportsPing(Protocol):
    """A platform that can send a message which notifies a member."""

    async def ping(self, conversation_id: str, member_id: str, text: str, *, key: str) -> str:
        """Like `Platform.send`, but it notifies this one member."""


@runtime_checkable
class HasDirectChatLink(Protocol):
    """A platform on which a link opens a direct chat with the bot."""

    @property
    def direct_chat_link(self) -> str: ...


@runtime_checkable
class HasAccountOwner(Protocol):
    """A platform that says who owns the bot's account, and on which a direct chat has to be opened."""

    @property
    def owner_id(self) -> str | None:
        """None until the bot has signed in."""

    async def open_direct_chat(self, member_id: str) -> str:
        """Return the id of the bot's one-to-one conversation with this person."""


@runtime_checkable
class TextCommandPlatform(Platform, Protocol):
    """A platform on which commands are typed as messages, and nothing in a shared chat can be private."""

    largest_file: int  # in bytes, and the same in every chat

    def direct_chat(self, member_id: str) -> str:
        """The id of the bot's one-to-one conversation with this person, whether or not it has begun.

        Raises `PlatformRefused` if there can be none.
        """
