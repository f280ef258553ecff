"""Long lists, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
PAGE_SIZE = 25


@dataclass(frozen=True)
class PagedList(Generic[T]):
    """Asking for a page that is not there gives the nearest."""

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
