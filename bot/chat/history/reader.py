"""Reads a platform's history a page at a time, and corrects the stored messages that each page covers."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from bot.chat.admission.updates import MessageUpdater
from bot.chat.rooms import Room, RoomService
from bot.core.clock import MINUTE
from bot.core.messages import MessageExtraKind, platform_of
from bot.core.platform.errors import ConversationGone, PlatformRefused
from bot.core.platform.history import END_OF_TIME, HistoryPage, PlatformHistory, history_of
from bot.core.platform.protocol import Platform
from repositories.records import AuthorKind, Message

POSTING_DELAY = 10 * MINUTE  # a reply is stored with an earlier time than the platform gives it
DELETED_AT_ONCE = 1000


class VerifiedTimeRanges:
    """The times in which a conversation's stored messages are known to match the platform's.

    That holds for all that was sent since the bot connected, and for each page that has been read since. It is kept
    in memory alone, because a restart makes it void.
    """

    def __init__(self) -> None:
        self._connected_at: dict[str, int] = {}  # by platform
        self._ranges: dict[str, list[tuple[int, int]]] = {}  # by conversation; they do not overlap

    def reset_platform(self, platform: str, now: int) -> None:
        self._connected_at[platform] = now
        self._ranges = {key: ranges for key, ranges in self._ranges.items() if platform_of(key) != platform}

    def reset(self, conversation_id: str, now: int) -> None:
        self._ranges[conversation_id] = [(now, END_OF_TIME)]

    def add(self, conversation_id: str, since: int, until: int) -> None:
        apart = []
        for start, end in self._of(conversation_id):
            if end + 1 < since or until + 1 < start:
                apart.append((start, end))
            else:
                since, until = min(since, start), max(until, end)
        self._ranges[conversation_id] = [*apart, (since, until)]

    def __contains__(self, message: Message) -> bool:
        return any(start <= message.sent_at <= end for start, end in self._of(message.conversation_id))

    def _of(self, conversation_id: str) -> list[tuple[int, int]]:
        connected_at = self._connected_at.get(platform_of(conversation_id), 0)
        return self._ranges.get(conversation_id) or [(connected_at, END_OF_TIME)]


@dataclass(frozen=True)
class HistoryReader:
    """Fetches pages of history, or raises `PlatformError`. It applies edits and deletions, but adds no messages."""

    updater: MessageUpdater
    rooms: RoomService
    platforms: Mapping[str, Platform]
    checked: VerifiedTimeRanges = field(default_factory=VerifiedTimeRanges)

    def history(self, qualified_id: str) -> PlatformHistory | None:
        """Return the history of a conversation's or a workspace's platform, if it keeps one."""
        return history_of(self.platforms.get(platform_of(qualified_id)))

    async def page_before(self, room: Room, cursor: str | None) -> HistoryPage:
        return await self._read(room, lambda history: history.page_before(room.conversation, cursor))

    async def page_from(self, room: Room, since: int) -> HistoryPage:
        return await self._read(room, lambda history: history.page_from(room.conversation, since))

    async def forget_deleted(self, conversation_id: str) -> None:
        """Delete the stored messages of a deleted channel or thread, and of its threads."""
        await self.rooms.mark_visibility_unknown(conversation_id)
        for store in await self.rooms.stores_with_messages(conversation_id, or_thread=True):
            while await store.timeline.clear(conversation_id, DELETED_AT_ONCE):
                pass

    async def _read(self, room: Room, fetch: Callable[[PlatformHistory], Awaitable[HistoryPage]]) -> HistoryPage:
        page = HistoryPage()
        if history := self.history(room.id):
            try:
                page = await self._apply_deletions(room, history, partial(fetch, history))
            except ConversationGone:
                await self.forget_deleted(room.id)
            await self._apply_edits(room, page)
            await self.updater.adopt_counts(room, page.messages)
        self.checked.add(room.id, page.since, page.until)
        return page

    async def _apply_deletions(
        self, room: Room, history: PlatformHistory, fetch: Callable[[], Awaitable[HistoryPage]]
    ) -> HistoryPage:
        page = await fetch()
        stored = await room.store.timeline.platform_ids(room.id, page.since - POSTING_DELAY, page.until)
        if any(map(page.lacks, stored)):
            page = await fetch()  # a message that is stored by now may have been sent after the first request
        if not (gone := list(filter(page.lacks, stored))):
            return page
        # A page that is cut short looks like the whole history, and a deletion cannot be undone.
        if all([await history.is_deleted(room.conversation, each) for each in {gone[0], gone[-1]}]):
            await self.updater.delete(room.id, gone)
        elif not page.messages:  # without the permission to read it, a history looks empty
            raise PlatformRefused("the history is withheld")
        return page

    async def _apply_edits(self, room: Room, page: HistoryPage) -> None:
        for message in page.messages:
            is_edited = message.edited_at and message.author.kind is not AuthorKind.SELF
            has_closed = any(
                each.kind is MessageExtraKind.CLOSED_POLL for each in message.extras
            )  # with no time of edit
            if has_closed or (
                is_edited and await room.store.timeline.is_outdated(room.id, message.id, message.edited_at)
            ):
                await self.updater.edit(message)
