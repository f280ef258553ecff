"""Parses the time formats that SillyTavern has used, and fits a chat's times to the order of its file."""

import itertools
import re
from array import array
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from bot.core.clock import DAY, HOUR, to_datetime, to_milliseconds
from bot.core.timeparse.english import MONTHS
from repositories.transfer.archive.columns import END_OF_TIME

PROSE = re.compile(r"([a-z]{3})[a-z]*\.? (\d\d?),? (\d{4}),? (\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?")
HUMANISED = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")
EPOCH = re.compile(r"\d{9,15}(\.\d*)?")
FEWEST_MILLISECONDS = 10**11  # a smaller number counts seconds


class ChatFileTimestamp(NamedTuple):
    """A time from a chat file, in milliseconds, and whether its zone had to be assumed."""

    at: int
    is_local: bool = False  # it was written without a zone


def parse_time(written: object, zone: tzinfo) -> ChatFileTimestamp | None:
    text = " ".join(str(written).split())
    try:
        if EPOCH.fullmatch(text):
            timestamp = ChatFileTimestamp(
                int(number if (number := float(text)) >= FEWEST_MILLISECONDS else number * 1000)
            )
        elif (read := _parse_datetime(text)).tzinfo:
            timestamp = ChatFileTimestamp(to_milliseconds(read))
        else:
            timestamp = ChatFileTimestamp(to_milliseconds(read.replace(tzinfo=zone)), is_local=True)
    except (ValueError, OverflowError):
        return None
    return timestamp if 0 < timestamp.at < END_OF_TIME else None


def write_time(milliseconds: int) -> str:
    return to_datetime(milliseconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class MessageTimestamps:
    """Collects the times of a chat's messages as they were written, in nine bytes each."""

    def __init__(self) -> None:
        self.written, self.are_local = array("q"), bytearray()  # 0 if a message has none

    def add(self, timestamp: ChatFileTimestamp | None) -> None:
        self.written.append(timestamp.at if timestamp else 0)
        self.are_local.append(bool(timestamp and timestamp.is_local))

    def in_order(self, fallback: int) -> Sequence[int]:
        """Return the times, adjusted so that they never go back, since a story's order is that of its file.

        A local time that falls after a later message's exact one was written in another zone, so it goes back by hours.
        """
        fitted, next_exact = array("q"), END_OF_TIME
        for at, is_local in zip(reversed(self.written), reversed(self.are_local), strict=True):
            lead = at - next_exact if is_local else 0
            fitted.append(max(at - (lead + -lead % HOUR if 0 < lead < DAY else 0), 0))
            next_exact = at if at and not is_local else next_exact
        earliest = next(filter(None, reversed(fitted)), fallback)
        return array("q", itertools.accumulate((at or earliest for at in reversed(fitted)), max))


def _parse_datetime(text: str) -> datetime:
    if text[10:11] == "T":  # by far the most common
        return datetime.fromisoformat(text)
    if found := PROSE.fullmatch(text.casefold()):
        day, year, hour, minute, second = (int(each or 0) for each in found.groups()[1:6])
        hour = hour % 12 + 12 * (found[7] == "pm") if found[7] else hour
        return datetime(year, MONTHS.index(found[1]) + 1, day, hour, minute, second)  # noqa: DTZ001
    if found := HUMANISED.fullmatch(text):
        year, month, day, hour, minute, second, milliseconds = (int(each or 0) for each in found.groups())
        return datetime(year, month, day, hour, minute, second, milliseconds * 1000)  # noqa: DTZ001
    return datetime.fromisoformat(text)
