"""Finds the stretch of time that a question names: "on 3 May 2023", "last week", "2023年5月"."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, tzinfo

from bot.core.clock import to_datetime, to_milliseconds
from repositories.search import Period

MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:length]: number for number, name in enumerate(MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
MONTH = rf"(?P<month>{'|'.join(MONTHS)})"
YEAR = r"(?P<year>(?:19|20)\d\d)"
CALENDAR_FORMS = tuple(  # the most exact first
    re.compile(form)
    for form in (
        rf"(?<!\d){YEAR}[-/](?P<month>\d\d?)[-/]{DAY}(?!\d)",
        rf"(?:{YEAR}年)?(?P<month>\d\d?)月(?:{DAY}[日号])?",
        rf"\b{DAY} (?:of )?{MONTH}\b(?:,? ?{YEAR}\b)?",
        rf"\b{MONTH}\.? {DAY}\b(?:,? ?{YEAR}\b)?",
        rf"\b{MONTH},? (?:of )?{YEAR}\b",
        rf"\b(?:in|of|during|since|last|this|early|late|mid)[ -]{MONTH}\b(?!['’]s)",  # alone, "may" is a verb
        rf"\b(?:in|of|during) {YEAR}\b",
        rf"{YEAR}年",
    )
)
COUNTS = {word: number for number, word in enumerate(("one", "two", "three", "four", "five", "six"), 1)} | {"a": 1}
AGO = re.compile(rf"\b(?P<count>\d{{1,3}}|{'|'.join(COUNTS)}) (?P<unit>day|week|month|year)s? ago\b")
NAMED = {
    re.compile(r"day before yesterday|一昨日|おととい|前天"): ("day", 2),
    re.compile(r"yesterday|last night|昨日|昨天"): ("day", 1),
    re.compile(r"last week(?:end)?|先週|上周|上週"): ("week", 1),
    re.compile(r"last month|先月|上个月|上個月"): ("month", 1),
    re.compile(r"last year|去年|昨年"): ("year", 1),
}

Days = tuple[date, date]  # the first, and the one after the last


def extract_period(folded: str, now: int, zone: tzinfo) -> tuple[Period | None, str]:
    """The period that a folded text names, and the text without those words."""
    today = to_datetime(now, zone).date()
    readers: list[tuple[re.Pattern[str], Callable[[re.Match[str], date], Days]]]
    readers = [*((form, _on_calendar) for form in CALENDAR_FORMS), *((form, _relative) for form in (AGO, *NAMED))]
    for form, read in readers:
        if match := form.search(folded):
            try:
                start, end = (to_milliseconds(datetime.combine(day, time(), zone)) for day in read(match, today))
            except ValueError:  # such as 31 February
                continue
            return Period(start, end), f"{folded[: match.start()]} {folded[match.end() :]}"
    return None, folded


def _on_calendar(match: re.Match[str], today: date) -> Days:
    """A date without a year is the latest that has begun."""
    year, month, day = (match.groupdict().get(part) for part in ("year", "month", "day"))
    month_and_day = (MONTHS.get(month) or int(month) if month else 1, int(day or 1))
    latest_year = today.year - (month_and_day > (today.month, today.day))
    return _span("day" if day else "month" if month else "year", date(int(year or latest_year), *month_and_day))


def _relative(match: re.Match[str], today: date) -> Days:
    unit, count = NAMED.get(match.re) or (match["unit"], COUNTS.get(match["count"]) or int(match["count"]))
    starts = {
        "day": today - timedelta(days=count),
        "week": today - timedelta(weeks=count, days=today.weekday()),
        "month": _month_start(today, -count),
        "year": date(today.year - count, 1, 1),
    }
    return _span(unit, starts[unit])


def _span(unit: str, start: date) -> Days:
    ends = {
        "day": start + timedelta(days=1),
        "week": start + timedelta(weeks=1),
        "month": _month_start(start, 1),
        "year": _month_start(start, 12),
    }
    return start, ends[unit]


def _month_start(day: date, months_later: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months_later, 12)
    return date(year, month + 1, 1)
