"""From a phrase to the moment, or the recurrence, that it means."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from bot.chat.when.days import named_day
from bot.chat.when.recurrence import MOST_YEARS, calendar_rule, occurrence_after, scattered
from bot.chat.when.scanning import Parts, amounts_in, scan, weekdays_in
from bot.chat.when.time_of_day import DAWN, UNSAID, TimeOfDay, time_of_day
from bot.config.kinds import TimeZone
from bot.core.clock import DAY, SECOND, to_datetime, to_milliseconds
from locales import Refusal
from repositories.schedules import Timing

MAY_RECUR = ("weekday", "duration", "every")  # a phrase has at most one part of any other kind
OFF_THE_CLOCK = {"seconds", "minutes", "hours"}
TIMES_OF_DAY = {"clock", "midnight", "day_part"}


@dataclass(frozen=True)
class Reading:
    timing: Timing
    doubts: tuple[str, ...] = ()  # what had to be assumed, as the texts `reminders.doubt.<doubt>`
    depends_on_zone: bool = True


def read_when(phrase: str, now: int, zone: ZoneInfo) -> Reading:
    """Raises `Refusal` for a phrase that is unknown, ambiguous, impossible or past."""
    parts = dict(scan(phrase))
    if "past" in parts:
        raise Refusal("reminders.when.backwards")
    if any(len(matches) > 1 for kind, matches in parts.items() if kind not in MAY_RECUR):
        raise Refusal("reminders.when.conflict")
    if own_zone := parts.pop("zone", None):
        zone = _named_zone(own_zone[0][0])
    repeats = parts.keys() & {"every", "random"} or any(match["plural"] for match in parts.get("weekday", ()))
    try:
        reading = (_repeating if repeats else _once)(parts, to_datetime(now, zone))
    except (ValueError, OverflowError):
        raise Refusal("reminders.when.impossible") from None
    if reading.timing.due_at > now + MOST_YEARS * 366 * DAY:
        raise Refusal("reminders.when.too_far", years=MOST_YEARS)
    if reading.timing.due_at <= now:
        raise Refusal("reminders.when.past", now=to_datetime(now, zone), zone=zone.key)
    timing = replace(reading.timing, phrase=" ".join(phrase.split()))
    return Reading(timing, reading.doubts, reading.depends_on_zone and not own_zone)


def _named_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(TimeZone().parse(name))
    except ValueError:
        raise Refusal("reminders.unknown_zone") from None


def _repeating(parts: Parts, now: datetime) -> Reading:
    amounts, at, zone = amounts_in(parts), to_milliseconds(now), str(now.tzinfo)
    if "random" in parts or amounts.keys() & OFF_THE_CLOCK:
        if parts.keys() - {"every", "random", "duration"} or amounts.keys() & {"months", "years"}:
            raise Refusal("reminders.when.conflict")
        if not (gap := _milliseconds(amounts)):
            raise Refusal("reminders.when.incomplete")
        first = at + (scattered(gap) if "random" in parts else gap)
        return Reading(Timing(first, zone, gap=gap, is_random="random" in parts), depends_on_zone=False)
    clock = time_of_day(parts) or UNSAID
    if parts.keys() & {"day", "next_week"} or _offset(parts):
        raise Refusal("reminders.when.conflict")
    if clock.is_past_midnight and parts.keys() - TIMES_OF_DAY - {"every", "duration"}:
        raise Refusal("reminders.when.which_night")
    assert now.tzinfo
    rule = calendar_rule(parts, clock.at, now.tzinfo, at)
    return Reading(Timing(occurrence_after(rule, now.tzinfo, at), zone, rule), (clock.doubt,) if clock.doubt else ())


def _once(parts: Parts, now: datetime) -> Reading:
    amounts, clock, today = amounts_in(parts), time_of_day(parts), now.date()
    if "nth_weekday" in parts or (amounts and parts.keys() - TIMES_OF_DAY - {"duration"}):
        raise Refusal("reminders.when.conflict")
    if amounts:
        return _after(amounts, clock, now)
    day = named_day(
        parts, today, is_too_late_today=not clock or (not clock.is_past_midnight and clock.at <= now.time())
    )
    if not clock and day in (None, today):
        raise Refusal("reminders.when.incomplete")
    clock = clock or UNSAID
    if day is None or (day == today and clock.is_past_midnight and not weekdays_in(parts)):
        day = _next_day_with(clock, now)
    elif clock.is_past_midnight:
        day += timedelta(1)
    if offset := _offset(parts):
        exact = datetime.fromisoformat(f"{day}T{clock.at}{offset.upper()}")
        return Reading(Timing(to_milliseconds(exact), str(now.tzinfo)), depends_on_zone=False)
    reading = _on(day, clock, now)
    doubts = ["small_hours"] if now.hour < DAWN and "day" in parts and day > today else []
    if any(not match["year"] for kind in ("date", "slashed_date") for match in parts.get(kind, ())):
        doubts += ["next_year"] if day - today > timedelta(weeks=48) else []
    return replace(reading, doubts=(*reading.doubts, *doubts))


def _next_day_with(clock: TimeOfDay, now: datetime) -> date:
    if clock.at > now.time():
        return now.date()
    if clock.doubt == "morning" and clock.at.replace(hour=clock.at.hour + 12) > now.time():
        raise Refusal("reminders.when.which_half", time=f"{clock.at.hour}:{clock.at:%M}")
    return now.date() + timedelta(1)


def _after(amounts: dict[str, float], clock: TimeOfDay | None, now: datetime) -> Reading:
    """Whole days keep the time of day when the clocks change in between. Hours do not."""
    from dateutil.relativedelta import relativedelta

    whole = {unit: int(amount) for unit, amount in amounts.items() if unit not in OFF_THE_CLOCK and amount.is_integer()}
    rest = {unit: amount for unit, amount in amounts.items() if unit not in whole}
    if (clock and rest) or rest.keys() & {"months", "years"}:
        raise Refusal("reminders.when.conflict")
    years, months, weeks, days = (whole.get(unit, 0) for unit in ("years", "months", "weeks", "days"))
    then = now + relativedelta(years=years, months=months, weeks=weeks, days=days) if whole else now
    if clock:
        return _on(then.date() + timedelta(clock.is_past_midnight), clock, now)
    return Reading(Timing(to_milliseconds(then) + _milliseconds(rest), str(now.tzinfo)), depends_on_zone=False)


def _on(day: date, clock: TimeOfDay, now: datetime) -> Reading:
    wall = datetime.combine(day, clock.at, now.tzinfo)
    first, second = to_milliseconds(wall), to_milliseconds(wall.replace(fold=1))
    if first > second:
        raise Refusal("reminders.when.skipped", moment=wall)
    doubts = filter(None, [clock.doubt, "twice" if first < second else None])
    return Reading(Timing(first if first > to_milliseconds(now) else second, str(now.tzinfo)), tuple(doubts))


def _offset(parts: Parts) -> str | None:
    """Only an ISO timestamp has one: "9:00-10:00" is a range."""
    offset = parts["clock"][0]["offset"] if "clock" in parts else None
    if offset and not any(match[0].endswith("t") and match[0][-2].isdigit() for match in parts.get("date", ())):
        raise Refusal("reminders.when.conflict")
    return offset


def _milliseconds(amounts: dict[str, float]) -> int:
    return round(timedelta(**amounts).total_seconds() * SECOND)
