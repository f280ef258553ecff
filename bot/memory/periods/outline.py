"""Divides a conversation's messages into the months, weeks and days of which one request can sum up each."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from functools import cached_property
from typing import TypeVar

from bot.core.clock import DAY, to_datetime
from bot.core.prompt import estimate_tokens
from bot.core.timeparse.days import start_of
from bot.core.transcript import NOTABLE_SILENCE
from repositories.memory.period_summaries import StoredPoint, fingerprint_of
from repositories.records import Message

T = TypeVar("T")
KeptSummaries = Mapping[str, Sequence[StoredPoint]]  # by fingerprint
FEW_MESSAGES = 3  # are quicker to read than a summary
LONGEST_MESSAGE_TOKENS, NUMBER_TOKENS, DATE_TOKENS = 200, 3, 10
# A period of more than this many days is told by that unit.
UNITS = {"months": 45, "weeks": 10, "days": 0}


@dataclass(frozen=True)
class SummaryPoint:
    """One sentence of a summary, with the message that it cites."""

    text: str
    source: Message | None


@dataclass(frozen=True)
class PeriodSection:
    """A run of one conversation's messages, with its summary if it has one."""

    messages: Sequence[Message]  # oldest first
    points: Sequence[SummaryPoint] = ()  # the most important first


@dataclass(frozen=True, eq=False)
class PeriodOutline:
    """A run of one conversation's messages, and its parts if it is too long for one request."""

    messages: Sequence[Message]
    parts: Sequence["PeriodOutline"] = ()
    is_merged: bool = True  # False: it is told part by part, and needs no summary of its own

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.messages)

    def walk(self) -> Iterator["PeriodOutline"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def due(self, kept: KeptSummaries) -> list["PeriodOutline"]:
        """Return what lacks a summary and can get one now, the latest first. Parts come before their whole."""
        if self.fingerprint in kept or len(self.messages) <= FEW_MESSAGES:
            return []
        return [each for part in reversed(self.parts) for each in part.due(kept)] or [self] * self.is_merged

    def sections(self, kept: KeptSummaries) -> list[PeriodSection]:
        """Cover the messages with the widest summaries that there are. Neighbours that have none are joined."""
        if points := kept.get(self.fingerprint):
            by_seq = {message.seq: message for message in self.messages}
            return [PeriodSection(self.messages, [SummaryPoint(text, by_seq.get(seq or 0)) for text, seq in points])]
        sections: list[PeriodSection] = []
        for section in (each for part in self.parts for each in part.sections(kept)):
            if sections and not sections[-1].points and not section.points:
                sections[-1] = PeriodSection([*sections[-1].messages, *section.messages])
            else:
                sections.append(section)
        return sections or [PeriodSection(self.messages)]


def outline(messages: Sequence[Message], zone: tzinfo, tokens: int) -> PeriodOutline:
    """Divide by the calendar, and only as far as needed, so that other periods come to the same parts."""
    days = {each.seq: to_datetime(each.sent_at, zone).date() for each in messages}
    sizes = {each.seq: _line_tokens(each) for each in messages}
    for before, each in zip((None, *messages), messages, strict=False):
        if not before or each.sent_at - before.sent_at >= NOTABLE_SILENCE or days[each.seq] != days[before.seq]:
            sizes[each.seq] += DATE_TOKENS

    def fits(run: Sequence[Message]) -> bool:
        return sum(sizes[each.seq] for each in run) <= tokens

    def divide(run: Sequence[Message], units: Sequence[str], *, is_merged: bool = True) -> PeriodOutline:
        if fits(run):
            return PeriodOutline(run)
        if not units:
            return PeriodOutline(run, [PeriodOutline(part) for part in _filled(run, sizes, tokens)], is_merged)
        starts: dict[date, date] = {day: start_of(units[0], day) for day in {days[each.seq] for each in run}}
        parts = [list(part) for _, part in itertools.groupby(run, lambda each: starts[days[each.seq]])]
        if len(parts) == 1:
            return divide(run, units[1:], is_merged=is_merged)
        return PeriodOutline(run, [divide(part, units[1:]) for part in parts], is_merged)

    length = messages[-1].sent_at - messages[0].sent_at
    return divide(messages, [unit for unit, least in UNITS.items() if length >= least * DAY], is_merged=False)


def _line_tokens(message: Message) -> int:
    text = min(estimate_tokens(message.text), LONGEST_MESSAGE_TOKENS)
    return NUMBER_TOKENS + estimate_tokens(message.author.name) + text


def _filled(day: Sequence[Message], sizes: Mapping[int, int], tokens: int) -> Iterator[Sequence[Message]]:
    """Cut a busy day from its start, so that its earlier parts stay the same while it goes on."""
    start = used = 0
    for index, message in enumerate(day):
        if used and used + sizes[message.seq] > tokens:
            yield day[start:index]
            start, used = index, 0
        used += sizes[message.seq]
    yield day[start:]


def interleaved(lists: Sequence[Sequence[T]]) -> list[T]:
    """The first item of each list, then the second of each, and so on."""
    return [each[rank] for rank in range(max(map(len, lists), default=0)) for each in lists if rank < len(each)]
