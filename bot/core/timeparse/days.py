"""Works out which day a phrase names, looking forward or back. A date that no calendar has raises `ValueError`."""

import calendar
import contextlib
import re
from datetime import date, datetime, timedelta
from enum import IntEnum
from typing import TypeVar

from bot.core.timeparse.english import MONTHS, AmbiguousTime
from bot.core.timeparse.scanning import Parts, has, weekdays_in
from locales import Refusal

DAYS_AHEAD = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2}
PERIODS_AHEAD = {"last": -1, "this": 0, "next": 1}
ELAPSED_UNITS = {"seconds", "minutes", "hours"}
LAST_DAY = -1
SATURDAY = 5
LONGEST_LEAP = 8  # years between two 29ths of February
WEEK = timedelta(weeks=1)

Day = TypeVar("Day", date, datetime)


class TimeDirection(IntEnum):
    """Whether a phrase such as "Friday" means the last one or the next."""

    BACK = -1
    FORWARD = 1


def named_day(parts: Parts, today: date, direction: TimeDirection, *, skips_today: bool = False) -> date | None:
    """The day that the parts name. If they name it in several ways, as "Friday the 8th" does, those must agree.

    `skips_today` says that today's own weekday means the one a week away.
    """
    days = _days_named_outright(parts, today, direction)
    weekdays = weekdays_in(parts)
    if len(days) > 1 or len(weekdays) > 1:
        raise Refusal("reminders.when.conflict")
    if days:
        day = days.pop()
        if weekdays and weekdays != [day.weekday()]:
            raise AmbiguousTime("reminders.when.other_weekday", day=day)
        return day
    if not weekdays:
        return None
    if "period" in parts:
        if parts["period"][0]["unit"] != "week":
            raise Refusal("reminders.when.conflict")
        return period_start(parts["period"][0], today) + timedelta(weekdays[0])
    says_next = has(parts, "weekday", "next")
    nearest = today + timedelta(direction * (direction * (weekdays[0] - today.weekday()) % 7))
    if says_next and weekdays[0] > today.weekday():  # people disagree on whether that is still in this week
        raise AmbiguousTime("reminders.when.which_week", sooner=nearest, later=nearest + WEEK)
    is_a_week_away = nearest == today and (skips_today or has(parts, "weekday", "next", "last"))
    return nearest + direction * WEEK if is_a_week_away else nearest


def _days_named_outright(parts: Parts, today: date, direction: TimeDirection) -> set[date]:
    days, period = set(), parts["period"][0] if "period" in parts else None
    within = period_start(period, today) if period else today
    unit = period["unit"] if period else None
    if written := written_date(parts):
        year, month, day = written
        days.add(nearest_date(year or (within.year if unit == "year" else None), month, day, today, direction))
    if "month_day" in parts and unit == "month":
        days.add(within.replace(day=_day_in(within, month_day(parts))))
    elif "month_day" in parts:
        days.add(_nearest_month_day(month_day(parts), today, direction))
    if "day" in parts:
        days.add(today + timedelta(DAYS_AHEAD[parts["day"][0][0]]))
    if has(parts, "day_part", "today", "last"):
        days.add(today - timedelta(has(parts, "day_part", "last")))
    is_in_period = all(within <= day < shifted(within, {f"{unit}s": 1}) for day in days if unit and unit != "weekend")
    if days and (not is_in_period or unit == "weekend" or parts.keys() & {"month", "year"}):
        raise Refusal("reminders.when.conflict")
    return days


def period_start(period: re.Match[str], today: date) -> date:
    """The first day of "last week", "this month" or "next year"."""
    if period["unit"] == "weekend":  # only the last one is scanned as a period
        return today - timedelta(today.weekday() + 7 - SATURDAY)
    unit = f"{period['unit']}s"
    return shifted(start_of(unit, today), {unit: PERIODS_AHEAD[period["which"]]})


def start_of(unit: str, day: date) -> date:
    starts = {"weeks": day - timedelta(day.weekday()), "months": day.replace(day=1), "years": date(day.year, 1, 1)}
    return starts.get(unit, day)


def shifted(day: Day, amounts: dict[str, int]) -> Day:
    """Move a day by the calendar, so that the time of day stays when the clocks change."""
    from dateutil.relativedelta import relativedelta

    years, months, weeks, days = (amounts.get(unit, 0) for unit in ("years", "months", "weeks", "days"))
    return day + relativedelta(years=years, months=months, weeks=weeks, days=days) if amounts else day


def calendar_and_elapsed(amounts: dict[str, float], direction: TimeDirection) -> tuple[dict[str, int], int]:
    """Split amounts into whole days, weeks, months and years, and the milliseconds of the rest."""
    whole = {unit: amount for unit, amount in amounts.items() if unit not in ELAPSED_UNITS and amount.is_integer()}
    rest = {unit: amount for unit, amount in amounts.items() if unit not in whole}
    if rest.keys() & {"months", "years"}:
        raise Refusal("reminders.when.conflict")
    return {unit: direction * int(amount) for unit, amount in whole.items()}, direction * milliseconds(rest)


def milliseconds(amounts: dict[str, float]) -> int:
    return round(timedelta(**amounts) / timedelta(milliseconds=1))


def written_date(parts: Parts) -> tuple[int | None, int, int] | None:
    """The year, month and day of a date that is written out, if there is one."""
    if "date" in parts and "slashed_date" in parts:
        raise Refusal("reminders.when.conflict")
    if "date" in parts:
        [match] = parts["date"]
        month, day = month_number(match["month"]), int(match["day"])
    elif "slashed_date" in parts:
        [match] = parts["slashed_date"]
        month, day = sorted((int(match["a"]), int(match["b"])))
        if 0 < month < day <= len(MONTHS):
            raise AmbiguousTime("reminders.when.which_order", date=match[0])
    else:
        return None
    year = match["year"]
    return (int(year if len(year) > 2 else f"20{year}") if year else None), month, day


def month_number(written: str) -> int:
    return int(written) if written.isdigit() else MONTHS.index(written[:3]) + 1


def month_day(parts: Parts) -> int:
    [match] = parts["month_day"]
    return date.max.replace(day=int(match["day"])).day if match["day"] else LAST_DAY


def nearest_date(year: int | None, month: int, day: int, today: date, direction: TimeDirection) -> date:
    if year is not None:
        return date(year, month, day)
    for years in range(LONGEST_LEAP + 1):
        with contextlib.suppress(ValueError):
            found = date(today.year + direction * years, month, day)
            if direction * (found - today).days >= 0:
                return found
    raise ValueError((month, day))


def _nearest_month_day(wanted: int, day: date, direction: TimeDirection) -> date:
    while day.day != _day_in(day, wanted):
        day += timedelta(direction)
    return day


def _day_in(month: date, wanted: int) -> int:
    return calendar.monthrange(month.year, month.month)[1] if wanted == LAST_DAY else wanted
