"""Parses a phrase into the coming moment, or the recurrence, that it means."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.core.clock import DAY, MINUTE, to_datetime, to_milliseconds
from bot.core.timeparse.days import (
    DAYS_AHEAD,
    ELAPSED_UNITS,
    WEEK,
    TimeDirection,
    calendar_and_elapsed,
    milliseconds,
    named_day,
    period_start,
    shifted,
)
from bot.core.timeparse.english import AmbiguousTime
from bot.core.timeparse.recurrence import MOST_YEARS, calendar_rule, last_due, next_due, occurrence_after, with_jitter
from bot.core.timeparse.scanning import TIMES_OF_DAY, Parts, TimePhrase, amounts_in, has, joined, require_single, scan
from bot.core.timeparse.time_of_day import DAWN, DEFAULT_TIME, TimeOfDay, offset_of, time_of_day
from bot.core.timeparse.zones import check_season, read_zone
from locales import Refusal
from repositories.work.schedule_records import ScheduleTiming

ENDS = {"span", "count"}
FURTHEST = MOST_YEARS * 366 * DAY


@dataclass(frozen=True)
class ParsedTime:
    """The timing that a phrase means, with what had to be assumed to get it."""

    timing: ScheduleTiming
    assumptions: tuple[str, ...] = ()  # what had to be assumed, as the texts `reminders.doubt.<name>`
    depends_on_zone: bool = True


def parse_future_time(typed: str, now: int, zone: ZoneInfo) -> ParsedTime:
    """Parse a phrase such as "Friday at 9". Raises `Refusal` if it is unknown, ambiguous, impossible or past."""
    phrase = scan(typed)
    for parts in (phrase.parts, phrase.start or {}, phrase.end or {}):
        _require_future(parts)
        require_single(parts)
    try:
        parsed = _in_its_zone(phrase, to_datetime(now, zone))
    except (ValueError, OverflowError):
        raise Refusal("reminders.when.impossible") from None
    timing = parsed.timing
    if timing.due_at > now + FURTHEST:
        raise Refusal("reminders.when.too_far", years=MOST_YEARS)
    if timing.due_at <= now:
        raise Refusal("reminders.when.past", now=to_datetime(now, ZoneInfo(timing.zone)), zone=timing.zone)
    return replace(parsed, timing=replace(timing, phrase=" ".join(typed.split())))


def _require_future(parts: Parts) -> None:
    if (
        has(parts, "duration", "back", "ago")
        or has(parts, "weekday", "last")
        or has(parts, "day_part", "last")
        or any(match["which"] == "last" for match in parts.get("period", ()))
        or any(DAYS_AHEAD[match[0]] < 0 for match in parts.get("day", ()))
    ):
        raise Refusal("reminders.when.backwards")
    if parts.keys() & {"month", "year"}:
        raise Refusal("reminders.when.incomplete")


def _in_its_zone(phrase: TimePhrase, now: datetime) -> ParsedTime:
    read, parts = _repeating if phrase.repeats else _once, dict(phrase.parts)
    named = parts.pop("zone", None)
    if not (zone := read_zone(named[0]) if named else offset_of(parts)):
        return read(phrase, now)
    if phrase.repeats and not isinstance(zone, ZoneInfo):
        raise Refusal("reminders.unknown_zone")  # an offset does not say when the clocks change
    there = now.astimezone(zone)
    parsed = read(replace(phrase, parts=parts), there)
    if named:
        check_season(named[0], to_datetime(parsed.timing.due_at, zone))
    assumptions = [assumption for assumption in parsed.assumptions if assumption != "small_hours"]
    if "day" in parts and (apart := now.date() - there.date()):
        if str(now.tzinfo) != "UTC":  # with no zone set, the one that is named is most likely the speaker's
            day = to_datetime(parsed.timing.due_at, zone).date()
            raise AmbiguousTime("reminders.when.which_week", sooner=min(day, day + apart), later=max(day, day + apart))
        assumptions.append("other_day")
    kept_zone = zone if isinstance(zone, ZoneInfo) else now.tzinfo
    return ParsedTime(replace(parsed.timing, zone=str(kept_zone)), tuple(assumptions), depends_on_zone=False)


def _once(phrase: TimePhrase, now: datetime) -> ParsedTime:
    parts, amounts = joined(phrase.parts, phrase.start or {}), amounts_in(phrase.parts)
    if phrase.end is not None or parts.keys() & ENDS or (phrase.start is not None and not amounts):
        raise Refusal("reminders.when.no_repeat")
    require_single(parts)
    if "nth_weekday" in parts or (amounts and phrase.parts.keys() - TIMES_OF_DAY - {"duration"}):
        raise Refusal("reminders.when.conflict")
    clock = time_of_day(parts)
    if phrase.start is not None:  # "a week from Friday"
        day = _required_day(phrase.start, now.date())
        return _after(amounts, clock or DEFAULT_TIME, datetime.combine(day, now.timetz()))
    if "period" in parts and parts.keys() <= {"period", *TIMES_OF_DAY} and parts["period"][0]["which"] == "next":
        amounts, clock = {f"{parts['period'][0]['unit']}s": 1.0}, clock or DEFAULT_TIME
    return _after(amounts, clock, now) if amounts else _day_and_time(parts, clock, now)


def _day_and_time(parts: Parts, clock: TimeOfDay | None, now: datetime) -> ParsedTime:
    today = now.date()
    is_too_late = not clock or (not clock.is_past_midnight and clock.at <= now.time())
    day = named_day(parts, today, TimeDirection.FORWARD, skips_today=is_too_late)
    if (not clock and day in (None, today)) or (not day and "period" in parts):
        raise Refusal("reminders.when.incomplete")
    clock = clock or DEFAULT_TIME
    if day is None or (day == today and clock.is_past_midnight and "weekday" not in parts):
        day = _next_day_with(clock, now)
    elif clock.is_past_midnight:
        day += timedelta(1)
    parsed = _on(day, clock, now)
    assumptions = ["small_hours"] if now.hour < DAWN and "day" in parts and day > today else []
    if any(not match["year"] for kind in ("date", "slashed_date") for match in parts.get(kind, ())):
        assumptions += ["next_year"] if day - today > timedelta(weeks=48) and "period" not in parts else []
    return replace(parsed, assumptions=(*parsed.assumptions, *assumptions))


def _next_day_with(clock: TimeOfDay, now: datetime) -> date:
    if clock.at > now.time():
        return now.date()
    if clock.assumption == "morning" and clock.at.replace(hour=clock.at.hour + 12) > now.time():
        raise AmbiguousTime("reminders.when.which_half", time=f"{clock.at.hour}:{clock.at:%M}")
    return now.date() + timedelta(1)


def _after(amounts: dict[str, float], clock: TimeOfDay | None, now: datetime) -> ParsedTime:
    whole, elapsed = calendar_and_elapsed(amounts, TimeDirection.FORWARD)
    if clock and elapsed:
        raise Refusal("reminders.when.conflict")
    then = shifted(now, whole)
    if clock:
        return _on(then.date() + timedelta(clock.is_past_midnight), clock, now)
    return ParsedTime(ScheduleTiming(to_milliseconds(then) + elapsed, str(now.tzinfo)), depends_on_zone=False)


def _on(day: date, clock: TimeOfDay, now: datetime) -> ParsedTime:
    wall = datetime.combine(day, clock.at, now.tzinfo)
    first, second = to_milliseconds(wall), to_milliseconds(wall.replace(fold=1))
    if first > second:
        raise Refusal("reminders.when.skipped", moment=wall)
    assumptions = filter(None, [clock.assumption, "twice" if first < second else None])
    return ParsedTime(
        ScheduleTiming(first if first > to_milliseconds(now) else second, str(now.tzinfo)), tuple(assumptions)
    )


def _required_day(parts: Parts, today: date) -> date:
    if not (day := named_day(parts, today, TimeDirection.FORWARD)):
        raise Refusal("reminders.when.incomplete")
    if day == today and parts.keys() - TIMES_OF_DAY == {"weekday"}:
        raise AmbiguousTime("reminders.when.which_week", sooner=day, later=day + WEEK)
    return day


def _repeating(phrase: TimePhrase, now: datetime) -> ParsedTime:
    parts = phrase.parts
    for match in parts.get("duration", ()):  # "every Monday in 2 weeks" names no interval
        before = match.string[: match.start()]
        is_continued = any(
            not before[other.end() :].strip(" and") for other in parts["duration"] if other.end() <= len(before)
        )
        if match["ahead"] or match["later"] or not (before.endswith("every ") or is_continued or "random" in parts):
            raise Refusal("reminders.when.conflict")
    if "random" in parts or amounts_in(parts).keys() & ELAPSED_UNITS:
        parsed = _by_gap(phrase, now)
    else:
        phrase = _with_time_of_day_in_front(phrase)
        parsed = _by_calendar(phrase, now)
    ends = len(parts.keys() & ENDS) + (phrase.end is not None)
    if ends > 1:
        raise Refusal("reminders.when.conflict")
    return replace(parsed, timing=_with_end(parsed.timing, phrase, now)) if ends else parsed


def _by_gap(phrase: TimePhrase, now: datetime) -> ParsedTime:
    parts, amounts = phrase.parts, amounts_in(phrase.parts)
    if all(bound and bound.keys() <= TIMES_OF_DAY for bound in (phrase.start, phrase.end)):
        raise Refusal("reminders.when.daily_window")
    if parts.keys() - {"every", "random", "duration", *ENDS} or amounts.keys() & {"months", "years"}:
        raise Refusal("reminders.when.conflict")
    if not (gap := milliseconds(amounts)):
        raise Refusal("reminders.when.incomplete")
    if phrase.start is not None:
        first = _day_and_time(phrase.start, time_of_day(phrase.start), now)
    else:
        due_at = to_milliseconds(now) + (with_jitter(gap) if "random" in parts else gap)
        first = ParsedTime(ScheduleTiming(due_at, str(now.tzinfo)), depends_on_zone=phrase.end is not None)
    return replace(first, timing=replace(first.timing, gap=gap, is_random="random" in parts))


def _with_time_of_day_in_front(phrase: TimePhrase) -> TimePhrase:
    """Move a time of day from the start or end to the repetition, as "every day until Friday at 9am" means it."""
    parts, bounds = phrase.parts, [phrase.start, phrase.end]
    for index, bound in enumerate(bounds):
        if bound and not parts.keys() & {"clock", "midnight"}:
            parts = joined(parts, {kind: bound[kind] for kind in bound.keys() & TIMES_OF_DAY})
            bounds[index] = {kind: bound[kind] for kind in bound.keys() - TIMES_OF_DAY}
    require_single(parts)
    return TimePhrase(parts, *bounds)


def _by_calendar(phrase: TimePhrase, now: datetime) -> ParsedTime:
    parts, clock = phrase.parts, time_of_day(phrase.parts) or DEFAULT_TIME
    if parts.keys() & {"day", "period"} or has(parts, "weekday", "next") or has(parts, "day_part", "today"):
        raise Refusal("reminders.when.conflict")
    if clock.is_past_midnight and (phrase.start or parts.keys() - TIMES_OF_DAY - {"every", "duration", *ENDS}):
        raise AmbiguousTime("reminders.when.which_night")
    if "count" in parts and clock is DEFAULT_TIME:  # "every day 3 times" may mean three a day
        raise AmbiguousTime("reminders.when.how_often", words=parts["count"][0][0])
    assert now.tzinfo
    begins = now if phrase.start is None else datetime.combine(_first_day(phrase.start, now), time(), now.tzinfo)
    after = max(to_milliseconds(begins) - 1, to_milliseconds(now))
    rule = calendar_rule(parts, datetime.combine(begins.date(), clock.at), now.tzinfo, after)
    timing = ScheduleTiming(occurrence_after(rule, now.tzinfo, after), str(now.tzinfo), rule)
    return ParsedTime(timing, (clock.assumption,) if clock.assumption else ())


def _first_day(start: Parts, now: datetime) -> date:
    if start.keys() & {"clock", "midnight"}:
        raise Refusal("reminders.when.conflict")
    day = (
        period_start(start["period"][0], now.date()) if start.keys() == {"period"} else _required_day(start, now.date())
    )
    if day.year > now.year + MOST_YEARS:
        raise Refusal("reminders.when.too_far", years=MOST_YEARS)
    return max(day, now.date())


def _with_end(timing: ScheduleTiming, phrase: TimePhrase, now: datetime) -> ScheduleTiming:
    furthest, count = to_milliseconds(now) + FURTHEST, None
    if "count" in phrase.parts:
        [match] = phrase.parts["count"]
        limit, count = furthest + FURTHEST, int(match["count"] or match["after_x"])
        if timing.is_random:
            raise Refusal("reminders.when.conflict")
    else:
        limit = _span_end(timing, phrase, now) if phrase.end is None else _until(timing, phrase, phrase.end, now)
    if limit < timing.due_at or count == 0:
        raise Refusal("reminders.when.ends_first")
    ended = replace(timing, ends_at=last_due(timing, min(limit, furthest + FURTHEST), count))
    if ended.ends_at > furthest:
        raise Refusal("reminders.when.too_far", years=MOST_YEARS)
    if "span" in phrase.parts and timing.rule and not next_due(ended, 0):  # "every day for 30 minutes"
        raise Refusal("reminders.when.ends_first")
    return ended


def _span_end(timing: ScheduleTiming, phrase: TimePhrase, now: datetime) -> int:
    """A daily reminder "for 7 days" comes seven times, and an hourly one "for 3 hours" three."""
    span = amounts_in(phrase.parts, "span")
    if timing.gap and phrase.start is None:
        return _after(span, None, now).timing.due_at
    return _after(span, None, to_datetime(timing.due_at, ZoneInfo(timing.zone))).timing.due_at - 1


def _until(timing: ScheduleTiming, phrase: TimePhrase, end: Parts, now: datetime) -> int:
    """The day or minute that is named still counts."""
    begins = now if phrase.start is None else to_datetime(timing.due_at, ZoneInfo(timing.zone))
    if end.keys() & TIMES_OF_DAY:
        return _day_and_time(end, time_of_day(end), now if "day" in end else begins).timing.due_at + MINUTE - 1
    day = _required_day(end, now.date() if end.keys() & {"day", "period"} else begins.date())
    clock = time_of_day(phrase.parts)
    last = clock.at if clock and clock.is_past_midnight else None  # the night of that day
    midnight = datetime.combine(day + timedelta(1), last or time(), now.tzinfo)
    return to_milliseconds(midnight) - (last is None)
