"""Declares the quiet hours, in which scheduled prompts do not fire."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time

from bot.config.chat import zone_of
from bot.config.setting import Setting, Settings
from bot.core.clock import to_datetime
from locales import Texts

OFF = "off"


@dataclass(frozen=True)
class TimeOfDayRange:
    """Accepts a range such as `22:00-08:00`, which may run past midnight, or `off`."""

    def parse(self, typed: str) -> str:
        if typed.casefold() == OFF:
            return OFF
        if not (match := re.fullmatch(r"(\d\d?)(?::(\d\d))? *[-–] *(\d\d?)(?::(\d\d))?", typed)):
            raise ValueError(typed)
        start, end = (time(int(match[hour]), int(match[hour + 1] or 0)) for hour in (1, 3))
        if start == end:
            raise ValueError(typed)
        return f"{start:%H:%M}-{end:%H:%M}"

    def show(self, value: str) -> str:
        return value

    def expects(self, texts: Texts) -> str:
        return texts("reminders.hours")

    def suggestions(self) -> Sequence[str]:
        return ("22:00-08:00", OFF)


QUIET_HOURS = Setting("quiet_hours", TimeOfDayRange(), "22:00-08:00")


def is_quiet(settings: Settings, at: int) -> bool:
    if settings[QUIET_HOURS] == OFF:
        return False
    start, end = map(time.fromisoformat, settings[QUIET_HOURS].split("-"))
    moment = to_datetime(at, zone_of(settings)).time()
    return start <= moment < end if start < end else not end <= moment < start


SETTINGS = (QUIET_HOURS,)
