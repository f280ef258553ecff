"""Expands the macros that tell the date and the time. They go into prompts, and are in English."""

import re
from datetime import datetime, timedelta, timezone

from bot.core.clock import DAY, HOUR, MINUTE

# In the notation of Moment.js, which SillyTavern uses.
FORMATS = {"time": "HH:mm", "isotime": "HH:mm", "date": "DD MMMM YYYY", "isodate": "YYYY-MM-DD", "weekday": "dddd"}
PADDED = {"YYYY": "%Y", "YY": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "DD": "%d", "dddd": "%A", "ddd": "%a"}
PADDED |= {"HH": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "A": "%p", "ZZ": "%z"}
ABBREVIATIONS = {"LT": "h:mm A", "LTS": "h:mm:ss A", "L": "MM/DD/YYYY", "LL": "MMMM D, YYYY"}
ABBREVIATIONS |= {"LLL": "LL LT", "LLLL": "dddd, LL LT"}
TOKEN = re.compile(r"\[[^][]*\]|Do|LTS?|([A-Za-z])\1*")
OFFSET = re.compile(r"(?:time_)?utc\s*([+-](?:1[0-4]|0?[0-9]))", re.IGNORECASE)


def time_macro(name: str, argument: str, now: datetime) -> str | None:
    """Expand a macro such as `{{date}}`. None if it is no such macro, or has a format that cannot be read."""
    if name == "datetimeformat":
        try:
            return _formatted(now, argument)
        except KeyError:
            return None
    if offset := OFFSET.fullmatch(argument if name == "time" else name + argument):
        return _formatted(now.astimezone(timezone(timedelta(hours=int(offset[1])))), FORMATS["time"])
    return _formatted(now, FORMATS[name]) if name in FORMATS and not argument else None


def duration(milliseconds: int) -> str:
    """Write a duration in its largest unit, as in "3 hours"."""
    for unit, length in (("day", DAY), ("hour", HOUR), ("minute", MINUTE)):
        if (count := milliseconds // length) > 0:
            return f"{count} {unit}{'s' * (count > 1)}"
    return "a few seconds"


def _formatted(now: datetime, pattern: str) -> str:
    return TOKEN.sub(lambda token: _field(now, token[0]), pattern)


def _field(now: datetime, token: str) -> str:
    if token.startswith("[") or token == "T":
        return token.strip("[]")
    if token in ABBREVIATIONS:
        return _formatted(now, ABBREVIATIONS[token])
    if token == "Do":
        return f"{now.day}{'th' if now.day in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(now.day % 10, 'th')}"
    if token == "a":
        return f"{now:%p}".lower()
    if token in ("M", "D", "H", "h", "m", "s"):
        return str(int(now.strftime(PADDED[token * 2])))
    return now.strftime(PADDED[token])
