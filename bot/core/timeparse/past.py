"""Parses a phrase into the past moment that it means, and finds the days that a question asks about."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from bot.core.clock import to_datetime, to_milliseconds
from bot.core.timeparse.days import (
    ELAPSED_UNITS,
    TimeDirection,
    calendar_and_elapsed,
    month_number,
    named_day,
    nearest_date,
    period_start,
    shifted,
    start_of,
)
from bot.core.timeparse.english import FULL_WEEKDAY, MONTH, AmbiguousTime
from bot.core.timeparse.japanese import PAST_DAYS
from bot.core.timeparse.named_periods import ASKS_WHAT_HAPPENED, YEARLY_NAMES, Days, Mention, named_periods
from bot.core.timeparse.scanning import DAYS, TIMES_OF_DAY, Parts, amounts_in, has, joined, require_single, scan
from bot.core.timeparse.time_of_day import offset_of, time_of_day
from bot.core.timeparse.zones import check_season, read_zone
from locales import Refusal
from repositories.search.records import SearchPeriod

DAY_PART_STARTS = {"morning": time(5), "afternoon": time(12), "evening": time(17), "night": time(18)}

WORD = re.compile(r"[a-z0-9]+(?:[-/.][a-z0-9]+)*(?:(?<=\.\d\d)\.)?")
# Every mention of days has one of these words.
KEY_WORD = re.compile(
    rf"(?:mid-)?{MONTH}|{FULL_WEEKDAY}|ago|yesterday|today|night|morning|week(?:end|s)?|days|months?|year"
    r"|(?:19|20)\d\d|\d+[-/.]\d+[-/.]\d*"
)
MOST_KEY_WORDS, WORDS_AROUND = 6, 3
ON_THE_CALENDAR = re.compile(rf"\b{MONTH}|\d{{4}}|\d[月./-]")
PAST_TENSE = re.compile(rf"\b(?:did|was|were|said|missed|been (?:going|happening|up))\b|{ASKS_WHAT_HAPPENED.pattern}")
INTRODUCED = re.compile(r"(?:in|of|during|since|last|this|early|late|mid)\b")
BEFORE_LAST = re.compile(
    rf"\b(?:the )?(week|weekend|month|year|{FULL_WEEKDAY}) before last\b(?! (?:{KEY_WORD.pattern}|{YEARLY_NAMES})\b)"
)
WEEK_NUMBERS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "fourth": 3, "4th": 3}
WEEK_OF = re.compile(rf"\b(?:(?:the )?({'|'.join(WEEK_NUMBERS)})|the (?:last|final)|last(?= week of)) week (?:of|in) ")
WEEK, SHORTEST_MONTH = timedelta(7), timedelta(28)


class PeriodMention(NamedTuple):
    """A period, and where the words for it stand in a text."""

    period: SearchPeriod
    start: int
    end: int


def parse_past_time(typed: str, now: int, zone: tzinfo) -> int | None:
    """The beginning of what the phrase names, or None if that is not in the past. Raises `AmbiguousTime`."""
    try:
        phrase = scan(typed)
        parts = dict(joined(phrase.parts, phrase.start or {}))
        require_single(parts)
        if phrase.repeats or phrase.end is not None:
            return None
        named = parts.pop("zone", None)
        zone = read_zone(named[0]) if named else offset_of(parts) or zone
        since = _beginning(parts, to_datetime(now, zone))
        if named and since is not None:
            check_season(named[0], to_datetime(since, zone))
    except AmbiguousTime:
        raise
    except (Refusal, ValueError, OverflowError):
        return None
    return max(since, 0) if since is not None and since <= now else None


def _beginning(parts: Parts, now: datetime) -> int | None:
    """A time of day, a weekday or a date without a year is the latest that there has been."""
    if not parts or parts.keys() - DAYS - TIMES_OF_DAY - {"duration"} or _looks_ahead(parts):
        return None
    if parts.keys() == {"duration"}:
        whole, elapsed = calendar_and_elapsed(amounts_in(parts), TimeDirection.BACK)
        return to_milliseconds(shifted(now, whole)) + elapsed
    clock = time_of_day(parts)
    at, is_next_day = (clock.at, clock.is_past_midnight) if clock else (time(), False)
    if parts.keys() & TIMES_OF_DAY == {"day_part"}:
        at = DAY_PART_STARTS[parts["day_part"][0]["name"]]
    if days := _days(parts, now.date(), skips_today=is_next_day or at > now.time()):
        day = days[0] + timedelta(is_next_day and days[0] < now.date())
    else:
        day = now.date() - timedelta(at > now.time())
    return to_milliseconds(datetime.combine(day, at, now.tzinfo))


def _looks_ahead(parts: Parts) -> bool:
    return has(parts, "duration", "ahead", "later") or has(parts, "weekday", "next")


def _days(parts: Parts, today: date, *, skips_today: bool = False) -> Days | None:
    if amounts := amounts_in(parts):
        whole, elapsed = calendar_and_elapsed(amounts, TimeDirection.BACK)
        if elapsed or parts.keys() & DAYS:
            raise Refusal("reminders.when.conflict")
        if has(parts, "duration", "back"):
            return shifted(today, whole), today + timedelta(1)
        unit = next(iter(whole)) if len(whole) == 1 and not parts.keys() & TIMES_OF_DAY else "days"
        return _one(unit, start_of(unit, shifted(today, whole)))
    wider = parts.keys() & {"period", "month", "year"}
    if wider == {"period", "month"} and parts["period"][0]["unit"] == "year" and len(parts) == 2:
        first = period_start(parts["period"][0], today)
        return _one("months", first.replace(month=month_number(parts["month"][0]["month"])))
    if len(wider) > 1 or (wider - {"period"} and "weekday" in parts):
        raise Refusal("reminders.when.conflict")
    if day := named_day(parts, today, TimeDirection.BACK, skips_today=skips_today):
        return _one("days", day)
    if "period" in parts:
        [period] = parts["period"]
        first = period_start(period, today)
        return (first, first + timedelta(2)) if period["unit"] == "weekend" else _one(f"{period['unit']}s", first)
    if "month" in parts:
        [month] = parts["month"]
        year = int(month["year"]) if month["year"] else None
        return _one("months", nearest_date(year, month_number(month["month"]), 1, today, TimeDirection.BACK))
    return _one("years", date(int(parts["year"][0]["year"]), 1, 1)) if "year" in parts else None


def _one(unit: str, first: date) -> Days:
    return first, shifted(first, {unit: 1})


def read_days(words: str, today: date) -> Days | None:
    """The latest days that a phrase stands for, if all its words name days."""
    with contextlib.suppress(Refusal, ValueError, OverflowError):
        if parts := _parts_of_days(words):
            return _days(parts, today)
    return None


def period_of_days(days: Days, zone: tzinfo) -> SearchPeriod:
    return SearchPeriod(*(to_milliseconds(datetime.combine(day, time(), zone)) for day in days))


def extract_period(folded: str, now: int, zone: tzinfo) -> tuple[SearchPeriod | None, str]:
    """The days that a folded text names, and the text without those words."""
    found = find_period(folded, now, zone)
    return (found.period, f"{folded[: found.start]} {folded[found.end :]}") if found else (None, folded)


def find_period(folded: str, now: int, zone: tzinfo) -> PeriodMention | None:
    """Find the days that a folded text names.

    After "since" they run to today. Of several mentions, a date comes before words such as "last Friday", and
    fewer days before more.
    """
    today, found = to_datetime(now, zone).date(), []
    counted = [*_before_last(folded, today), *_weeks_of(folded, today)]
    for (first, after), (start, end) in (
        *counted,
        *_scanned_periods(folded, today),
        *named_periods(folded, today, zone),
    ):
        rank = (not ON_THE_CALENDAR.search(folded, start, end), after - first)
        if folded.startswith("since ", start) or folded.endswith("since ", 0, start):
            after = max(after, today + timedelta(1))
        found.append((rank, PeriodMention(period_of_days((first, after), zone), start, end)))
    return min(found, key=lambda each: each[0])[1] if found else None


def _before_last(folded: str, today: date) -> Iterator[Mention]:
    """Find "the week before last" and the like."""
    for match in BEFORE_LAST.finditer(folded):
        if last := read_days(f"last {match[1]}", today):
            step = {f"{match[1]}s" if match[1] in ("month", "year") else "weeks": -1}
            yield (shifted(last[0], step), shifted(last[1], step)), match.span()


def _weeks_of(folded: str, today: date) -> Iterator[Mention]:
    """Find "the first week of March" and the like. Its seven days are counted from that end of the month or year."""
    for match in itertools.islice(WEEK_OF.finditer(folded), MOST_KEY_WORDS):
        for word in reversed(list(itertools.islice(WORD.finditer(folded, match.end()), WORDS_AROUND))):
            named = folded[match.end() : word.end()]
            whole = None if re.match("['’]s", folded[word.end() :]) else read_days(named, today)
            if not whole or whole[1] - whole[0] < SHORTEST_MONTH:
                continue
            first = whole[0] + WEEK * WEEK_NUMBERS[match[1]] if match[1] else whole[1] - WEEK
            if first > today and re.fullmatch(MONTH, named) and PAST_TENSE.search(folded):
                first = shifted(first, {"years": -1})
            yield (first, first + WEEK), (match.start(), word.end())
            break


def _scanned_periods(folded: str, today: date) -> Iterator[Mention]:
    for spans in _possible_mentions(folded):
        for span in spans:
            with contextlib.suppress(Refusal, ValueError, OverflowError):
                if days := _days_mentioned(folded, *span, today):
                    yield days, span
                    break


def _possible_mentions(text: str) -> Iterator[list[tuple[int, int]]]:
    """For each key word, the stretches of text around it, the longest first."""
    yield from ([match.span()] for match in itertools.islice(PAST_DAYS.finditer(text), MOST_KEY_WORDS))
    words = list(WORD.finditer(text))
    keys = (index for index, word in enumerate(words) if KEY_WORD.fullmatch(word[0]))
    for key in itertools.islice(keys, MOST_KEY_WORDS):
        before, after = words[max(key - WORDS_AROUND, 0) : key + 1], words[key : key + WORDS_AROUND + 1]
        spans = [(first.start(), last.end()) for first in before for last in after]
        yield sorted(spans, key=lambda span: span[0] - span[1])


def _parts_of_days(words: str) -> Parts | None:
    phrase = scan(words)
    parts = phrase.parts
    require_single(parts)
    if phrase.start is not None or phrase.end is not None or parts.keys() - DAYS - {"duration", "day_part"}:
        return None
    if phrase.repeats or _looks_ahead(parts) or amounts_in(parts).keys() & ELAPSED_UNITS:
        return None
    if "duration" in parts and not has(parts, "duration", "ago", "back"):
        return None
    return parts


def _days_mentioned(text: str, start: int, end: int, today: date) -> Days | None:
    """Return the past days that a stretch of running text names, if its context shows that it names any.

    The words alone do not tell: "may" can be a verb, "2019" a room number, and "on Friday" a plan.
    """
    words = text[start:end]
    if not (parts := _parts_of_days(words)):
        return None
    if parts.keys() & {"period", "weekday", "month_day"} and (words.endswith(" of") or text.startswith(" of ", end)):
        return None  # "the last week of August"
    if parts.keys() & {"month", "year"}:
        is_asked_for = ASKS_WHAT_HAPPENED.search(text, 0, start) and not text[end:].strip(" .!?")  # "summarise March"
        is_introduced = bool(INTRODUCED.match(words) or is_asked_for) and not re.match("['’]s", text[end:])
        is_clear = has(parts, "month", "year") or is_introduced or not words.isascii()
    elif parts.keys() & {"date", "slashed_date", "duration"} or re.search("last|yesterday", words):
        is_clear = True
    else:
        is_clear = not words.isascii() or bool(PAST_TENSE.search(text) and re.match(r"on |since |this |today", words))
    days = _days(parts, today) if is_clear else None
    return days if days and (days[0] <= today or "period" not in parts) else None
