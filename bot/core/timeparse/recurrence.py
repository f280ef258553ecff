"""Works out when something that repeats is next due.

Days, weeks, months and years follow the wall clock, as an iCalendar rule. Minutes and hours are time that has passed.
"""

import itertools
import random
from collections.abc import Iterator
from datetime import date, datetime, time, tzinfo
from zoneinfo import ZoneInfo

from bot.core.clock import to_datetime, to_milliseconds
from bot.core.timeparse.days import LAST_DAY, month_day, written_date
from bot.core.timeparse.english import WEEKDAYS
from bot.core.timeparse.scanning import Parts, amounts_in, weekdays_in
from locales import Refusal
from repositories.work.schedule_records import ScheduleTiming

FREQUENCIES = {"days": ("DAILY", 365), "weeks": ("WEEKLY", 52), "months": ("MONTHLY", 12), "years": ("YEARLY", 1)}
MOST_YEARS = 10
LEAP_YEAR = 2000
SHORTEST_MONTH = 28
JITTER = 0.5  # a random gap is its average, give or take this share


def next_due(timing: ScheduleTiming, now: int) -> int | None:
    """The first occurrence after both `now` and the one that is due. Those in between are passed over."""
    after = max(now, timing.due_at)
    if timing.is_random:
        due_at = after + with_jitter(timing.gap)
    elif timing.gap:
        due_at = after + timing.gap - (after - timing.due_at) % timing.gap
    elif timing.rule:
        due_at = occurrence_after(timing.rule, ZoneInfo(timing.zone), after)
    else:
        return None
    return None if 0 < timing.ends_at < due_at else due_at


def last_due(timing: ScheduleTiming, limit: int, count: int | None) -> int:
    """The last occurrence that is no later than `limit`, among the first `count`. At random, it is the limit."""
    if timing.is_random:
        return limit
    if timing.gap:
        return range(timing.due_at, limit + 1, timing.gap)[:count][-1]
    coming = _occurrences(timing.rule, ZoneInfo(timing.zone), timing.due_at - 1)
    return max(itertools.takewhile(lambda moment: moment <= limit, itertools.islice(coming, count)))


def with_jitter(gap: int) -> int:
    return round(gap * random.uniform(1 - JITTER, 1 + JITTER))


def occurrence_after(rule: str, zone: tzinfo, after: int) -> int:
    return next(_occurrences(rule, zone, after))


def _occurrences(rule: str, zone: tzinfo, after: int) -> Iterator[int]:
    """A time that the clocks skip comes an hour later, and one that they repeat counts the first time."""
    from dateutil.rrule import rrulestr

    midnight = datetime.combine(to_datetime(after, zone).date(), time())
    moments = (to_milliseconds(wall.replace(tzinfo=zone)) for wall in rrulestr(rule).xafter(midnight, inc=True))
    return (moment for moment in moments if moment > after)


def calendar_rule(parts: Parts, start: datetime, zone: tzinfo, after: int) -> str:
    """Build the iCalendar rule. `start` is the wall time on the first day that may have an occurrence."""
    unit, days = _days(parts)
    match list(amounts_in(parts).items()):
        case []:
            step = 1
        case [("days", 1)] if len(weekdays_in(parts)) > 1:  # "every day, Monday to Friday"
            step = 1
        case [(said, amount)] if amount >= 1 and amount.is_integer() and unit in (None, said):
            unit, step = said, int(amount)
        case _:
            raise Refusal("reminders.when.conflict")
    if not unit and "day_part" not in parts:
        raise Refusal("reminders.when.incomplete")
    frequency, in_a_year = FREQUENCIES[unit or "days"]
    if step > MOST_YEARS * in_a_year:
        raise Refusal("reminders.when.too_far", years=MOST_YEARS)
    rule, first = f"RRULE:FREQ={frequency}{days}", start
    if days:  # "every other Monday" begins with the coming one, whichever week that is in
        first = to_datetime(occurrence_after(f"DTSTART:{start:%Y%m%dT%H%M%S}\n{rule}", zone, after), zone)
    elif unit in ("months", "years"):
        rule += f";BYMONTH={start.month}" * (unit == "years") + _on_day(start.day)
    return f"DTSTART:{first:%Y%m%d}T{start:%H%M%S}\n{rule};INTERVAL={step}"


def _days(parts: Parts) -> tuple[str | None, str]:
    """The unit that the named days imply, and the part of a rule that picks them."""
    if len(parts.keys() & {"weekday", "nth_weekday", "month_day", "date", "slashed_date"}) > 1:
        raise Refusal("reminders.when.conflict")
    if weekdays := weekdays_in(parts):
        return "weeks", ";BYDAY=" + ",".join(WEEKDAYS[day][:2].upper() for day in weekdays)
    if "nth_weekday" in parts:
        [match] = parts["nth_weekday"]
        return "months", f";BYDAY={match['place'] or LAST_DAY}{match['name'][:2].upper()}"
    if "month_day" in parts:
        return "months", _on_day(month_day(parts))
    if written := written_date(parts):
        year, month, day = written
        if year:
            raise Refusal("reminders.when.conflict")
        date(LEAP_YEAR, month, day)  # raises if no year has it
        return "years", f";BYMONTH={month}{_on_day(day)}"
    return None, ""


def _on_day(day: int) -> str:
    """A month that is too short gives its last day."""
    if day <= SHORTEST_MONTH:
        return f";BYMONTHDAY={day}"
    return f";BYMONTHDAY={','.join(map(str, range(SHORTEST_MONTH, day + 1)))};BYSETPOS={LAST_DAY}"
