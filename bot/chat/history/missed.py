"""Catching up on what was said while the bot was not connected."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from bot.chat.admission.stage import kept_from
from bot.chat.delivery.side_posts import is_side_post
from bot.chat.history.reader import HistoryReader
from bot.chat.rooms import Room
from bot.core.clock import HOUR, Clock
from bot.core.locks import KeyedLocks
from bot.core.messages import ChannelInfo, IncomingMessage, platform_of
from bot.core.platform.bridge import is_copy
from bot.core.platform.errors import PlatformError
from bot.core.platform.history import HistoryPage
from repositories.messages.gaps import NEWEST_PAGE, HistoryGap, InstallationHistoryGapRepository
from repositories.records import BACKFILLED, AdmissionVerdict, AuthorKind, Disposition

Admit = Callable[
    [IncomingMessage, AdmissionVerdict | None], Awaitable[None]
]  # a verdict of None leaves it to admission
PAGES_AT_ONCE = 5  # which the conversation's next turn waits for
READING_SECONDS = 30
NEW_CHANNEL_LOOKBACK = HOUR  # in a new workspace, only channels with a message this recent are read unasked


@dataclass(frozen=True)
class MissedMessageReader:
    """Reads the messages that the bot missed: the newest pages at once, and the rest later as a stored gap."""

    reader: HistoryReader
    gaps: InstallationHistoryGapRepository
    clock: Clock
    _noted: set[str] = field(default_factory=set)  # workspaces whose latest absence is stored
    _noting: KeyedLocks = field(default_factory=KeyedLocks)

    def connected(self, platform: str) -> None:
        self._noted.difference_update([each for each in self._noted if platform_of(each) == platform])
        self.reader.checked.reset_platform(platform, self.clock())

    async def note_absence(self, home_id: str) -> None:
        """Store when the bot was last present in a workspace: once for each connection, before any of its messages."""
        async with self._noting.hold(home_id):
            if home_id not in self._noted and self.reader.history(home_id):
                await self.gaps.note_absence(home_id, self.clock())
                self._noted.add(home_id)

    async def has_news(self, channel: ChannelInfo) -> bool:
        if not channel.last_message_at:
            return False
        room = await self.reader.rooms.find(channel.id)
        if last := room and await room.store.gaps.last_message(channel.id):
            return channel.last_message_at > last.sent_at
        absent_since = await self.gaps.absent_since(channel.workspace.id) or math.inf
        return channel.last_message_at > min(absent_since, self.clock() - NEW_CHANNEL_LOOKBACK)

    async def read(self, room: Room, live: IncomingMessage | None, unstored_since: int | None, admit: Admit) -> None:
        """Admit the newest missed messages. After `PlatformError` or `TimeoutError`, they stay as a gap.

        `live` is the message that has just arrived, if one has. `unstored_since` is the time of an earlier one that
        could not be stored.
        """
        if not self.reader.history(room.id):
            return
        if not room.conversation.is_direct:
            await self.note_absence(room.conversation.home_id)
        gaps = room.store.gaps
        last, unread = await gaps.last_message(room.id, by_others=True), await gaps.up_to_the_present(room.id)
        heard_until = last.sent_at if last else await self.gaps.absent_since(room.conversation.home_id)
        since = min(filter(None, (heard_until, unstored_since, unread and unread.since)), default=self.clock())
        try:
            pages = await self._read_back_to(room, since)
        except (PlatformError, TimeoutError):
            await gaps.add(HistoryGap(room.id, NEWEST_PAGE, since))
            raise
        if cursor := self._next_cursor(room, pages[-1], since):
            await gaps.add(HistoryGap(room.id, cursor, since))
        # What is older than the gap serves as context, unless an admin has chosen how far back to read.
        oldest = since if last and last.rule == BACKFILLED else 0
        messages = [each for page in pages for each in page.messages if each.sent_at >= oldest][::-1]
        missed = await self._unknown(room, _with_live(messages, live))
        await _admit_all(await self._without_interrupted_reply(room, missed, pages[-1].since), admit)
        if unread:
            await gaps.advance(unread, None)

    async def read_gap(self, room: Room, gap: HistoryGap, admit: Admit) -> None:
        """Admit the next page of a gap. Raises `PlatformError`."""
        page = await self.reader.page_before(room, gap.cursor)
        await _admit_all(await self._unknown(room, page.messages[::-1]), admit)
        await room.store.gaps.advance(gap, self._next_cursor(room, page, gap.since))

    async def _read_back_to(self, room: Room, since: int) -> list[HistoryPage]:
        async with asyncio.timeout(READING_SECONDS):
            pages = [await self.reader.page_before(room, None)]
            while len(pages) < PAGES_AT_ONCE and (cursor := self._next_cursor(room, pages[-1], since)):
                pages.append(await self.reader.page_before(room, cursor))
        return pages

    def _next_cursor(self, room: Room, page: HistoryPage, since: int) -> str | None:
        """Return None if the page ends the gap. What was said before the bot came is left to a backfill."""
        if page.since < max(since, kept_from(room, self.clock())) or any(each.is_background for each in page.messages):
            return None
        return page.cursor

    async def _unknown(self, room: Room, messages: Sequence[IncomingMessage]) -> list[IncomingMessage]:
        ids = [each.id for each in messages if each.sent_at >= room.mapping.history_from and not is_copy(each)]
        unknown = await room.store.timeline.unknown(room.id, ids)
        return [message for message in messages if message.id in unknown]

    async def _without_interrupted_reply(
        self, room: Room, missed: list[IncomingMessage], read_since: int
    ) -> list[IncomingMessage]:
        """Give an interrupted turn the messages that it had sent but not recorded, and return the others."""
        if not (turn := await room.store.queue.interrupted(room.id)):
            return missed
        parts = [each for each in missed if _is_a_reply(each) and each.sent_at >= turn.horizon_at]
        for part in parts:
            await room.store.turns.add_part(turn.id, part.id)
        rest = [each for each in missed if each not in parts]
        has_keys = self.reader.platforms[platform_of(room.id)].traits.sends_once_per_key
        if has_keys and turn.horizon_at >= read_since and not any(map(_is_a_reply, rest)):
            await room.store.turns.note_sends_begun(turn.id, 0)  # what is not written down by now never went out
        return rest


async def _admit_all(missed: Sequence[IncomingMessage], admit: Admit) -> None:
    # A reply that we do not know was sent with another database, which has answered all that came before it.
    answered = max((at for at, message in enumerate(missed) if _is_a_reply(message)), default=0)
    for at, message in enumerate(missed):
        await admit(message, AdmissionVerdict(Disposition.TOO_OLD, "before_first_contact") if at < answered else None)


def _with_live(messages: Sequence[IncomingMessage], live: IncomingMessage | None) -> Sequence[IncomingMessage]:
    """Merge the live message into the history, so that a proxy's copy of it is not admitted first."""
    if not live:
        return messages
    if all(each.id != live.id for each in messages):
        return sorted([*messages, live], key=lambda each: each.sent_at)
    # An event says more about its author than the history does, though its text may be the older one.
    return [
        replace(each, author=live.author, role=live.role, role_ids=live.role_ids) if each.id == live.id else each
        for each in messages
    ]


def _is_a_reply(message: IncomingMessage) -> bool:
    return message.author.kind is AuthorKind.SELF and not is_side_post(message)
