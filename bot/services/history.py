"""Lets a person read the group's past: search it, see how much was said when, and delete a message from it."""

import asyncio
import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.rooms import Room, RoomService
from bot.core.clock import to_datetime, to_milliseconds
from bot.memory.member_names import members_named
from bot.services.forgetting import forget_message
from locales import Refusal
from repositories.messages.forgetting import MessageKey
from repositories.records import SELF_ID, Member, Message, TimelinePosition
from repositories.search.listing import MessagePage
from repositories.search.listing_sql import MessageScope, MessageSearch
from repositories.search.records import SearchFilter, SearchPeriod
from repositories.search.word_query import WordQuery

CHECKING_SECONDS = 1.0  # that a page waits for the platform
CHECKED_AT_ONCE = 5  # so that no long check goes on in the background and holds up those of turns
MOST_MONTHS = 50 * 12


@dataclass(frozen=True)
class HistoryEntry:
    """A message as a reader is shown it."""

    message: Message
    replied_to: Message | None
    link: str | None  # to it on its platform


@dataclass(frozen=True)
class HistoryEntries:
    """A page of a search, and the position from which the next goes on."""

    entries: Sequence[HistoryEntry]
    next: TimelinePosition | None
    is_waiting: bool = False  # for the platform to say whether the next was changed while the bot was away


class MonthCount(NamedTuple):
    """How many messages fit a search in one month."""

    first_day: date
    last_day: date
    messages: int


@dataclass(frozen=True)
class HistoryActivity:
    """How many messages fit a search: in its period, and in each month from the first with any to the last."""

    total: int
    months: Sequence[MonthCount]


@dataclass(frozen=True)
class HistoryService:
    """Searches, counts and deletes stored messages, always within what one reader may see."""

    verifier: StoredMessageVerifier
    rooms: RoomService

    async def search_for(
        self, room: Room, scope: MessageScope, words: str, person: str, within: SearchFilter
    ) -> MessageSearch:
        """Make a search of what was typed. Raises `Refusal` if the reader sees no message by such a person."""
        store, people = room.store, list[Member]()
        if person:
            people = await members_named(store, scope.audience, person, among=await store.listing.speakers(scope))
            if not people:
                raise Refusal("memory.history.no_such_person", name=person)
        return MessageSearch(
            scope,
            replace(within, author_ids={each.id for each in people}),
            WordQuery.parse(words, await store.index.language()),
            [each.persona_id or "" for each in people if each.id == SELF_ID],
        )

    async def page(
        self, room: Room, search: MessageSearch, start: TimelinePosition, limit: int, *, forward: bool = False
    ) -> HistoryEntries:
        """Return the messages on one side of a position, the nearest first, as their platform has them now.

        The page ends before the first that the platform has not confirmed in time: its author may have deleted it.
        """
        needs_check = self.verifier.needs_check
        page, replied_to = await self._stored_page(room, search, start, limit, forward)
        if unchecked := list(filter(needs_check, [*page.messages, *replied_to.values()])):
            # One request to the platform covers a run of messages, but may cover only one hit.
            await self._check(room, unchecked, limit if search.is_consecutive else CHECKED_AT_ONCE)
            page, replied_to = await self._stored_page(room, search, start, limit, forward)
        confirmed = [each.seq for each in itertools.takewhile(lambda each: not needs_check(each), page.messages)]
        quoted = {key: each.seq for key, each in replied_to.items() if not needs_check(each)}
        # A check that went on in the background may have changed them since they were read.
        now = {each.seq: each for each in await room.store.listing.load(search.scope, [*confirmed, *quoted.values()])}
        quotes = {key: now.get(seq) for key, seq in quoted.items()}
        entries = [
            HistoryEntry(each, quotes.get((each.conversation_id, each.reply_to or "")), await self._link(room, each))
            for each in filter(None, map(now.get, confirmed))
        ]
        if len(confirmed) == len(page.messages):
            return HistoryEntries(entries, page.next)
        sent_at, seq = page.messages[len(confirmed)].position
        return HistoryEntries(entries, TimelinePosition(sent_at, seq - 1 if forward else seq + 1), is_waiting=True)

    async def activity(self, room: Room, search: MessageSearch) -> HistoryActivity | None:
        """Count a search's messages by the months of the group's time zone. None if that would take too long."""
        if not (span := await room.store.listing.span()):
            return HistoryActivity(0, [])
        firsts = _month_starts(span, room.zone)
        starts, period = [day_start(each, room.zone) for each in firsts], search.within.period or span
        edges = sorted({*starts, *period})
        counts = await room.store.listing.counts(search.during(None), edges)
        if counts is None:
            return None
        before = dict(zip(edges, itertools.accumulate(counts, initial=0), strict=True))
        months = [
            MonthCount(first, following - timedelta(days=1), before[end] - before[start])
            for (first, start), (following, end) in itertools.pairwise(zip(firsts, starts, strict=True))
        ]
        active = [index for index, each in enumerate(months) if each.messages]
        total = before[period.end] - before[period.start]
        return HistoryActivity(total, months[active[0] : active[-1] + 1] if active else [])

    async def find(self, room: Room, scope: MessageScope, conversation_id: str, platform_id: str) -> Message:
        """Raises `Refusal` if there is no such message, or none that the reader may see."""
        for message in (await room.store.listing.find(scope, [(conversation_id, platform_id)])).values():
            return message
        raise Refusal("memory.history.no_such_message")

    async def forget(self, room: Room, scope: MessageScope, conversation_id: str, platform_id: str) -> Message:
        """Forget a message that the reader may see, as `/forget` does.

        Other groups that have stored it keep their copy.
        """
        message = await self.find(room, scope, conversation_id, platform_id)
        await forget_message(room.store, MessageKey(conversation_id, platform_id))
        return message

    async def _stored_page(
        self, room: Room, search: MessageSearch, start: TimelinePosition, limit: int, forward: bool
    ) -> tuple[MessagePage, dict[tuple[str, str], Message]]:
        """A page, and the messages that its own reply to."""
        if search.words and await room.store.index.is_behind():
            await room.store.index.index_batch()  # only one: a running import's backlog must not hold up the reader
        page = await room.store.listing.page(search, start, limit, forward=forward)
        keys = {(each.conversation_id, each.reply_to) for each in page.messages if each.reply_to}
        return page, await room.store.listing.find(search.scope, keys)

    async def _check(self, room: Room, messages: Sequence[Message], at_once: int) -> None:
        """Check them with their platform, the first first, until it fails or a page has waited long enough."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CHECKING_SECONDS):
                for first in range(0, len(messages), at_once):
                    batch = sorted(messages[first : first + at_once], key=lambda each: each.position)
                    await self.verifier.check(room, batch)
                    if any(map(self.verifier.needs_check, batch)):
                        return

    async def _link(self, room: Room, message: Message) -> str | None:
        if not (there := await room.store.conversations.get(message.conversation_id)):
            return None
        return await self.rooms.link(replace(room, conversation=there), there.id, message.platform_id)


def day_start(day: date, zone: tzinfo) -> int:
    return to_milliseconds(datetime.combine(day, time(), zone))


def _month_starts(span: SearchPeriod, zone: tzinfo) -> list[date]:
    """The first day of each month that the span touches, and of the one after."""
    first, last = (12 * at.year + at.month - 1 for at in (to_datetime(each, zone) for each in span))
    return [date(month // 12, month % 12 + 1, 1) for month in range(max(first, last - MOST_MONTHS), last + 2)]
