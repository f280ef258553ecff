"""Reads how far back someone wants to look: "2h", "3 days ago", "14:30", "yesterday", "2024-05-03", "3時間前"."""

import re
import unicodedata
from collections.abc import Callable
from datetime import timedelta, tzinfo

from bot.core.clock import DAY, HOUR, MINUTE, to_datetime, to_milliseconds
from bot.memory.recall.periods import extract_period

UNITS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
AMOUNT = re.compile(r"(\d{1,4}(?:\.\d+)?) ?(m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) ?")
DURATION = re.compile(rf"(?:{AMOUNT.pattern})+(?:ago)?")
TIME_OF_DAY = re.compile(r"(?P<hour>\d\d?)(?=[: ap])(?::(?P<minute>[0-5]\d))? ?(?P<half>[ap]m)?")
FROM_JAPANESE: dict[str, str | Callable[[re.Match[str]], str]] = {  # in this order; `extract_period` knows the days
    "から$|以降$|の": " ",
    r"(\d+)時間半": r"\1.5h",
    r"(\d+)時半": r"\1時30分",
    r"(\d+)時(?!間)(?:(\d\d?)分)?": lambda match: f" {match[1]}:{int(match[2] or 0):02}",
    r"午前 *(\d+:\d+)": r" \1am",
    r"午後 *(\d+:\d+)": r" \1pm",
    "今日": "today ",
    "時間": "h",
    "分間?": "m",
    r"(?<![月\d])(\d+)日(?=前)|(\d+)日間": r"\1\2d",
    "週間": "w",
    "前 *$": " ago",
}


def read_since(typed: str, now: int, zone: tzinfo) -> int | None:
    """None if it names no moment in the past. A time of day alone is the latest that there has been."""
    text = unicodedata.normalize("NFKC", typed).casefold()
    for japanese, english in FROM_JAPANESE.items():
        text = re.sub(japanese, english, text)
    text = " ".join(text.split())
    if DURATION.fullmatch(text):
        return max(now - int(sum(float(count) * UNITS[unit[0]] for count, unit in AMOUNT.findall(text))), 0)
    period, rest = extract_period(text, now, zone)
    rest = rest.replace("today", "").strip().removeprefix("at ")
    day = to_datetime(period.start if period else now, zone)
    if not text or not (time := _time_of_day(rest)):
        return None
    moment = day.replace(hour=time[0], minute=time[1], second=0, microsecond=0)
    if text == rest and to_milliseconds(moment) > now:
        moment -= timedelta(days=1)
    return since if 0 <= (since := to_milliseconds(moment)) <= now else None


def _time_of_day(text: str) -> tuple[int, int] | None:
    if not text:
        return 0, 0
    if not (match := TIME_OF_DAY.fullmatch(text)) or (hour := int(match["hour"])) > (12 if match["half"] else 23):
        return None
    return {"am": hour % 12, "pm": hour % 12 + 12, None: hour}[match["half"]], int(match["minute"] or 0)
