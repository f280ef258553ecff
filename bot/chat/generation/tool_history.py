"""Lets a turn's tools read old messages in order, a page at a time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import orjson

from bot.chat.context.filters import conversations_named, period_between
from bot.chat.context.period_account import PeriodAccountRenderer
from bot.chat.context.quoting import MessageQuoter
from bot.chat.history.period_summaries import PeriodSummaryService
from bot.chat.history.ranges import LoadedRange
from bot.chat.planning import Turn
from bot.core.clock import to_datetime
from bot.core.platform.history import END_OF_TIME
from bot.core.prompt import estimate_tokens
from bot.core.transcript import TranscriptRenderer, plain_name
from locales import Refusal
from repositories.messages.audience_filtered import HistoryRange
from repositories.records import Message, TimelinePosition

REFERENCE = re.compile(r"\[?m\d+\]?", re.IGNORECASE)
MOST_PAGES = 4  # a longer period is summarised, since a turn has too few rounds to read it
LEAD_IN, LEAD_IN_SHARE = 5, 0.2  # the messages before a hit, and the most of a page that they take
SHORTEST_LINE_TOKENS = 5
LONGEST_MESSAGE_SHARE = 0.4  # of a page
NOTES_TOKENS = 45  # for what stands around a page's messages, besides the arguments of the next call
SMALLEST_PAGE_TOKENS = 60
LOOKED_AT_ONCE = 2000  # in search of what a persona has witnessed


@dataclass(frozen=True)
class HistoryPager:
    """Answers one call of `read_history` within `tokens`.

    A page names the next by a reference in `after` or `before`. Unlike a time, that is one place in the timeline.
    """

    turn: Turn
    summaries: PeriodSummaryService
    now: int
    arguments: Mapping[str, str]  # those that were given
    tokens: int

    async def read(self) -> str:
        if self._page_tokens < SMALLEST_PAGE_TOKENS:
            raise Refusal("tools.read_history.no_room")
        hit, after, before = map(self._message, ("around", "after", "before"))
        if "around" in self.arguments and not hit:
            raise Refusal("tools.read_history.no_reference", reference=plain_name(self.arguments["around"]))
        wanted = await self._range(hit, after, before)
        if after:
            return await self._page(wanted)
        if hit and not before:
            return await self._around(hit, wanted)
        if before or "after" not in self.arguments:
            return await self._page(wanted, is_backward=True)
        return await replace(self, arguments=self._with_exact_end())._period(wanted)

    def _with_exact_end(self) -> Mapping[str, str]:
        """The same day for `after` and `before` means all of it, but no longer once `after` is a reference."""
        zone, before = self.turn.room.zone, self.arguments.get("before", "")
        both, alone = (period_between(after, before, self.now, zone) for after in (self.arguments["after"], ""))
        if not both or not alone or both.end == alone.end:
            return self.arguments
        return {**self.arguments, "before": to_datetime(both.end, zone).isoformat()}

    @cached_property
    def _page_tokens(self) -> int:
        return self.tokens - NOTES_TOKENS - 2 * estimate_tokens(self._call({"after": "m1000"}))

    @cached_property
    def _renderer(self) -> PeriodAccountRenderer:
        turn, room = self.turn, self.turn.room
        transcript = TranscriptRenderer(
            turn.persona.name, room.zone, room.texts, persona_id=turn.author.persona_id, cast=room.cast
        )
        longest = int(self._page_tokens * LONGEST_MESSAGE_SHARE)
        return PeriodAccountRenderer(MessageQuoter(room, transcript, turn.references, longest))

    def _message(self, argument: str) -> Message | None:
        if not REFERENCE.fullmatch(given := self.arguments.get(argument, "")):
            return None
        if not (message := self.turn.references.message(given)):
            raise Refusal("tools.read_history.no_reference", reference=plain_name(given))
        return message

    async def _range(self, hit: Message | None, after: Message | None, before: Message | None) -> HistoryRange:
        """A hit stands for its conversation, whatever dates and channel come with it."""
        room, ids = self.turn.room, [hit.conversation_id] if hit else None
        if not hit and "channel" in self.arguments:
            ids = [each.id for each in await conversations_named(room, self.arguments["channel"])]
        first, last = (
            "" if hit or message else self.arguments.get(name, "")
            for name, message in (("after", after), ("before", before))
        )
        start, end = period_between(first, last, self.now, room.zone) or (0, END_OF_TIME)
        # What was said since the question belongs to the next turn.
        until = min(TimelinePosition(end, 0), self.turn.record.questions[-1].position)
        since = after.position if after else TimelinePosition(start, 0)
        return HistoryRange(room.audience, since, min(before.position, until) if before else until, ids)

    async def _period(self, wanted: HistoryRange) -> str:
        room, most = self.turn.room, MOST_PAGES * self._page_tokens
        stored = await self.summaries.loader.load_stored(room, wanted, most // SHORTEST_LINE_TOKENS)
        if not stored.stopped_at and await self._renderer.quoted_tokens(stored.messages) <= most:
            return await self._page(wanted, total=len(stored.messages))
        summary = await self.summaries.summarise(room, wanted, self.turn.record.questions[-1].author, self.turn.id)
        closing = room.texts("tools.read_history.summarised")
        account = await self._renderer.summarised(summary, self._page_tokens - estimate_tokens(closing))
        return f"{account}\n{closing}"

    async def _around(self, hit: Message, wanted: HistoryRange) -> str:
        earlier = await self._load(replace(wanted, before=hit.position), LEAD_IN, is_backward=True)
        lead_in = await self._fitting(earlier, int(self._page_tokens * LEAD_IN_SHARE), is_backward=True)
        start = lead_in[0] if lead_in else hit
        from_start = replace(wanted, after=TimelinePosition(start.sent_at, start.seq - 1))
        page = await self._page(from_start)
        if len(lead_in) == len(earlier.messages) and not earlier.stopped_at:
            return page
        return f"{self._link('earlier', 'before', start)}\n{page}"

    async def _page(self, wanted: HistoryRange, *, is_backward: bool = False, total: int = 0) -> str:
        texts = self.turn.room.texts
        loaded = await self._load(wanted, self._page_tokens // SHORTEST_LINE_TOKENS, is_backward=is_backward)
        if not loaded.messages:
            return texts("tools.read_history.nothing")
        if not (page := await self._fitting(loaded, self._page_tokens, is_backward=is_backward)):
            raise Refusal(f"tools.read_history.{'unchecked' if loaded.unchecked else 'no_room'}")
        lines = [texts("tools.read_history.total", count=total)] if total else []
        lines.append(await self._renderer.quote(page))
        if len(page) == len(loaded.messages) and not loaded.stopped_at:
            lines.append(texts(f"tools.read_history.{'no_earlier' if is_backward else 'no_later'}"))
        elif is_backward:
            lines.append(self._link("earlier", "before", page[0]))
        else:
            lines.append(self._link("later", "after", page[-1]))
        return "\n".join(lines)

    async def _load(self, wanted: HistoryRange, limit: int, *, is_backward: bool) -> LoadedRange:
        """Load the next messages, passing over any scenes that the persona was not in."""
        loader, room = self.summaries.loader, self.turn.room
        found = await loader.load_stored(room, wanted, limit, latest=is_backward)
        while not found.messages and found.stopped_at:
            edge = found.stopped_at.position
            wanted = replace(wanted, before=edge) if is_backward else replace(wanted, after=edge)
            limit = LOOKED_AT_ONCE
            found = await loader.load_stored(room, wanted, limit, latest=is_backward)
        return await loader.load(room, wanted, limit, latest=is_backward) if found.unchecked else found

    async def _fitting(self, loaded: LoadedRange, tokens: int, *, is_backward: bool) -> Sequence[Message]:
        """The most messages that fit, in order. They stop at an unchecked one, which the next page must not skip."""

        def nearest(count: int) -> Sequence[Message]:
            return loaded.messages[len(loaded.messages) - count :] if is_backward else loaded.messages[:count]

        fits, too_many = 0, len(loaded.messages) + 1
        while (count := (fits + too_many) // 2) > fits:
            is_checked = loaded.unchecked.isdisjoint(each.seq for each in nearest(count))
            if is_checked and await self._renderer.quoted_tokens(nearest(count)) <= tokens:
                fits = count
            else:
                too_many = count
        return nearest(fits)

    def _link(self, direction: str, argument: str, message: Message) -> str:
        reference = self.turn.references.for_message(message).strip("[]")
        return self.turn.room.texts(f"tools.read_history.{direction}", call=self._call({argument: reference}))

    def _call(self, changed: Mapping[str, str]) -> str:
        return f"read_history({orjson.dumps({**self.arguments, **changed}).decode()})"
