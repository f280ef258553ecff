"""Works out which time of day a phrase names."""

import re
from dataclasses import dataclass
from datetime import datetime, time, tzinfo

from bot.core.timeparse.english import AmbiguousTime
from bot.core.timeparse.scanning import Parts
from locales import Refusal

DAY_PARTS = {"morning": time(9), "afternoon": time(15), "evening": time(19), "night": time(21)}
DAWN = 5  # the hours before it belong to the night of the day before
EARLIEST_LIKELY_MORNING = 7


@dataclass(frozen=True)
class TimeOfDay:
    """A wall-clock time read from a phrase, with what had to be assumed."""

    at: time
    is_past_midnight: bool = False  # "Friday night at 1" is on Saturday
    assumption: str | None = None  # what was assumed, as the text `reminders.doubt.<name>`


DEFAULT_TIME = TimeOfDay(DAY_PARTS["morning"], assumption="no_time")


def time_of_day(parts: Parts) -> TimeOfDay | None:
    """Raises `Refusal`, or `ValueError` for a time that no clock shows."""
    day_part = parts["day_part"][0]["name"] if "day_part" in parts else None
    if "clock" in parts and "midnight" in parts:
        raise Refusal("reminders.when.conflict")
    if "clock" in parts:
        return _read_clock(parts["clock"][0], day_part)
    if "midnight" in parts and day_part not in (None, "night"):
        raise Refusal("reminders.when.conflict")
    if "midnight" in parts:
        return TimeOfDay(time(0), is_past_midnight=True)
    return TimeOfDay(DAY_PARTS[day_part]) if day_part else None


def offset_of(parts: Parts) -> tzinfo | None:
    """The UTC offset of an ISO timestamp. No other phrase has one: "9:00-10:00" is a range."""
    if not (offset := parts["clock"][0]["offset"] if "clock" in parts else None):
        return None
    if not any(re.search(r"\dt$", match[0]) for match in parts.get("date", ())):
        raise Refusal("reminders.when.conflict")
    return datetime.strptime(offset.upper(), "%z").tzinfo


def _read_clock(clock: re.Match[str], day_part: str | None) -> TimeOfDay:
    written = time(int(clock["hour"]), int(clock["minute"] or 0), int(clock["second"] or 0))
    hour, assumption = written.hour, None
    is_on_either_clock = (
        1 <= hour <= 12 and not clock["hour"].startswith("0") and not (clock["second"] and not day_part)
    )
    if clock["half"]:
        if hour > 12 and clock["half"] == "a":
            raise ValueError(clock[0])
        hour = hour % 12 + 12 * (clock["half"] == "p")
    elif is_on_either_clock and day_part:
        is_early = day_part == "morning" or (day_part == "night" and hour % 12 < DAWN)
        hour = hour % 12 + 12 * (not is_early)
    elif is_on_either_clock and hour < EARLIEST_LIKELY_MORNING:
        raise AmbiguousTime("reminders.when.which_half", time=clock[0])
    elif is_on_either_clock and hour < 12:
        assumption = "morning"
    is_past_midnight = day_part == "night" and hour < DAWN
    if day_part and not is_past_midnight and (hour < 12) != (day_part == "morning"):
        raise Refusal("reminders.when.conflict")
    return TimeOfDay(written.replace(hour=hour), is_past_midnight, assumption)
