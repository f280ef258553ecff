"""Works out which number of a date is the day, the month and the year, and in which calendar."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Literal, get_args

from bot.transfer.whatsapp.timestamps import ERA, ERAS, AmbiguousDateNumbers, TranscriptTimestamp
from locales import Refusal

DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
GREGORIAN_YEARS, BUDDHIST_YEARS, PERSIAN_YEARS = range(1971, 2200), range(2552, 2700), range(1388, 1430)
BUDDHIST_LEAD = 543
PERSIAN_ANCHOR, PERSIAN_ANCHOR_BEGINS = 1401, date(2022, 3, 21)


def resolve(
    first_lines: Mapping[AmbiguousDateNumbers, int], asked: DateOrder | None
) -> dict[AmbiguousDateNumbers, date]:
    """The day that each of a file's dates means. They come in the file's order, with the line that first has each."""
    readings = {order: _read_while_valid(first_lines, order) for order in ([asked] if asked else DATE_ORDERS)}
    sound = {order: days for order, days in readings.items() if len(days) == len(first_lines)}
    if not sound:
        written = list(first_lines)[max(map(len, readings.values()))]
        key = "whatsapp_export.date.not_as_asked" if asked else "whatsapp_export.date.impossible"
        raise Refusal(key, line=first_lines[written], date="/".join(written), order=asked)
    # Most dates with a short year can be read year first too. That is rare, and shows in the last number varying most.
    if len(sound) > 1 and len({each.c for each in first_lines}) <= len({each.a for each in first_lines}):
        sound.pop("ymd", None)
    days, *others = sound.values()
    for written, line in first_lines.items():
        if any(other[written] != days[written] for other in others):
            choices = ", ".join(f"--date-order {order} ({each[written]})" for order, each in sound.items())
            meanings = " / ".join(dict.fromkeys(str(each[written]) for each in sound.values()))
            raise Refusal(
                "whatsapp_export.date.ambiguous", line=line, date="/".join(written), choices=choices, meanings=meanings
            )
    return days


def may_be_in_order(timestamps: Sequence[TranscriptTimestamp]) -> bool:
    """Whether the timestamps follow each other in time, by some reading of their dates."""
    dates = {each.date for each in timestamps}
    readings = {order: days for order in DATE_ORDERS if len(days := _read_while_valid(dates, order)) == len(dates)}
    if len(readings) > 1:
        readings.pop("ymd", None)
    timelines = ([(days[at.date], at.hour, at.minute, at.second) for at in timestamps] for days in readings.values())
    return any(times == sorted(times) for times in timelines)


def _read_while_valid(dates: Iterable[AmbiguousDateNumbers], order: DateOrder) -> dict[AmbiguousDateNumbers, date]:
    days = {}
    for written in dates:
        try:
            days[written] = _day(*(written[order.index(part)] for part in "ymd"))
        except ValueError:
            break
    return days


def _day(written_year: str, written_month: str, written_day: str) -> date:
    month, day = int(written_month), int(written_day)
    if era := re.search(ERA, written_year):
        return date(ERAS[era[0]] + int(written_year.replace(era[0], "").replace("元", "1")), month, day)
    year = int(written_year)
    if len(written_year) == 2:
        year += 2500 if 2500 + year in BUDDHIST_YEARS else 2000
    if year in PERSIAN_YEARS:
        return _persian_day(year, month, day)
    if year in BUDDHIST_YEARS:
        return date(year - BUDDHIST_LEAD, month, day)
    if year in GREGORIAN_YEARS:
        return date(year, month, day)
    raise ValueError(year)


def _persian_day(year: int, month: int, day: int) -> date:
    """Convert a Persian date. Its year has six months of 31 days, then months of 30, with eight leap years in 33."""

    def days_before(year: int) -> int:
        return 365 * year + (8 * year + 21) // 33

    if not (1 <= month <= 12 and 1 <= day <= (31 if month <= 6 else 30)):
        raise ValueError(month, day)
    into_year = 30 * (month - 1) + min(month - 1, 6) + day - 1
    return PERSIAN_ANCHOR_BEGINS + timedelta(days_before(year) - days_before(PERSIAN_ANCHOR) + into_year)
