"""Which day a phrase names. A date that no calendar has raises `ValueError`."""

import calendar
import contextlib
from datetime import date, timedelta

from bot.chat.when.scanning import MONTHS, Parts, weekdays_in
from locales import Refusal

DAYS_AHEAD = {"today": 0, "tomorrow": 1, "day after tomorrow": 2}
LAST_DAY = -1
LONGEST_LEAP = 8  # years between two 29ths of February
WEEK = timedelta(weeks=1)


def named_day(parts: Parts, today: date, *, is_too_late_today: bool) -> date | None:
    """A phrase may name its day in several ways, as "Friday the 8th" does. They must agree."""
    days = set()
    if written := written_date(parts):
        days.add(_next_date(*written, today))
    if "month_day" in parts:
        days.add(_next_month_day(month_day(parts), today))
    if "day" in parts:
        days.add(today + timedelta(DAYS_AHEAD[parts["day"][0][0]]))
    if any(match["today"] for match in parts.get("day_part", ())):
        days.add(today)
    weekdays = weekdays_in(parts)
    if len(days) > 1 or len(weekdays) > 1 or (days and "next_week" in parts):
        raise Refusal("reminders.when.conflict")
    if days:
        day = days.pop()
        if weekdays and weekdays != [day.weekday()]:
            raise Refusal("reminders.when.other_weekday", day=day)
        return day
    if "next_week" in parts:
        return today + WEEK + timedelta(weekdays[0] - today.weekday() if weekdays else 0)
    return _next_weekday(parts, today, is_too_late_today) if weekdays else None


def written_date(parts: Parts) -> tuple[int | None, int, int] | None:
    """Year, month and day."""
    if "date" in parts and "slashed_date" in parts:
        raise Refusal("reminders.when.conflict")
    if "date" in parts:
        [match] = parts["date"]
        month = int(match["month"]) if match["month"].isdigit() else MONTHS.index(match["month"][:3]) + 1
        day = int(match["day"])
    elif "slashed_date" in parts:
        [match] = parts["slashed_date"]
        month, day = sorted((int(match["a"]), int(match["b"])))
        if month < day <= len(MONTHS):
            raise Refusal("reminders.when.which_order", date=match[0])
    else:
        return None
    year = match["year"]
    return (int(year if len(year) > 2 else f"20{year}") if year else None), month, day


def month_day(parts: Parts) -> int:
    [match] = parts["month_day"]
    if not match["day"]:
        return 1 if match["first"] else LAST_DAY
    return date.max.replace(day=int(match["day"])).day


def _next_date(year: int | None, month: int, day: int, today: date) -> date:
    if year is not None:
        return date(year, month, day)
    for ahead in range(LONGEST_LEAP + 1):
        with contextlib.suppress(ValueError):
            if (found := date(today.year + ahead, month, day)) >= today:
                return found
    raise ValueError((month, day))


def _next_month_day(wanted: int, day: date) -> date:
    while day.day != (calendar.monthrange(day.year, day.month)[1] if wanted == LAST_DAY else wanted):
        day += timedelta(1)
    return day


def _next_weekday(parts: Parts, today: date, is_too_late_today: bool) -> date:
    [weekday], says_next = weekdays_in(parts), parts["weekday"][0]["next"]
    coming = today + timedelta((weekday - today.weekday()) % 7)
    if says_next and weekday > today.weekday():  # people disagree on whether that is still in this week
        raise Refusal("reminders.when.which_week", sooner=coming, later=coming + WEEK)
    return coming + WEEK if coming == today and (says_next or is_too_late_today) else coming
