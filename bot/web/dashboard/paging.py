"""Splits a dashboard page's long list into pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
PAGE_SIZE = 25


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
