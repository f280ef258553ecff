"""Defines the clock that is passed in, and converts its times, which are UTC integers of milliseconds."""

import time
from collections.abc import Callable
from datetime import datetime, tzinfo

Clock = Callable[[], int]
SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def system_clock() -> int:
    return time.time_ns() // 1_000_000


def to_milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * SECOND)


def to_datetime(milliseconds: int, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(milliseconds / SECOND, zone)
