"""Splits a dashboard page's long list into pages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from repositories.records import TimelinePosition

T = TypeVar("T")
PAGE_SIZE = 25
CURSOR = re.compile(r"(-?[0-9]{1,18})_([0-9]{1,18})")


def cursor_of(position: TimelinePosition) -> str:
    return "{}_{}".format(*position)


def position_of(cursor: str) -> TimelinePosition | None:
    """Read a place in a timeline from a query, in which its two numbers are joined by an underscore."""
    found = CURSOR.fullmatch(cursor)
    return TimelinePosition(*map(int, found.groups())) if found else None


@dataclass(frozen=True)
class PagedList(Generic[T]):
    """A list, and the page of it that the query asks for. A page that is not there gives the nearest."""

    all: Sequence[T]
    wanted: str

    @property
    def last(self) -> int:
        return max(-(-len(self.all) // PAGE_SIZE), 1)

    @property
    def number(self) -> int:
        return min(max(int(self.wanted[:9]), 1), self.last) if self.wanted.isdecimal() else 1

    @property
    def shown(self) -> Sequence[T]:
        return self.all[(self.number - 1) * PAGE_SIZE : self.number * PAGE_SIZE]
