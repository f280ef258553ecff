"""Weighs what a process holds, and tells a leak from a cache that fills.

Resident memory cannot: it also rises while SQLite's page caches fill, and while the allocator keeps what was freed.
"""

import _sqlite3
import ctypes
import functools
import gc
import resource
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import cachetools
import discord

MOST_BYTES = 300  # for each message. The whole heap varies with what the groups' caches hold just now
FEWEST_BYTES = 500_000  # that count, in a short run: patterns that are compiled on first use take about that much
MOST_ITEMS = 0.02  # for each message, in one container
FEWEST_ITEMS = 10  # that a container must have, and gain, to count
CONTAINERS = (dict, set, list, deque)


@dataclass
class Heap:
    """One process's memory at one moment, in bytes. What only a bounded cache holds is counted under that cache."""

    resident: int
    sqlite: int  # mostly page caches
    by_type: dict[str, int] = field(default_factory=Counter)
    by_cache: dict[str, int] = field(default_factory=Counter)
    entries: dict[str, int] = field(default_factory=Counter)  # by cache
    containers: dict[str, tuple[str, int]] = field(default_factory=dict)  # a description and the length, by address

    def growth_since(self, earlier: "Heap") -> Counter[str]:
        """Leave out each cache whose number of entries has changed. Any other can only have grown inside an entry."""
        growth = Counter(self.by_type | self.by_cache)
        growth.subtract(earlier.by_type | earlier.by_cache)
        for cache in self.entries | earlier.entries:
            if self.entries.get(cache) != earlier.entries.get(cache):
                del growth[cache]
        return growth


class HeapGrowth:
    """A process's heaps, each taken at rest. A leak grows with every stretch of work, and a first use only once."""

    def __init__(self) -> None:
        self._heaps: list[Heap] = []
        self._messages: list[int] = []  # that the process had been sent by then

    def add(self, heap: Heap, messages: int) -> None:
        self._heaps.append(heap)
        self._messages.append(messages)

    def figures(self) -> dict[str, object]:
        return {
            "messages": self._messages,
            "resident MB": [round(heap.resident / 1e6, 1) for heap in self._heaps],
            "SQLite's MB": [round(heap.sqlite / 1e6, 1) for heap in self._heaps],
            "bounded caches' MB": [round(sum(heap.by_cache.values()) / 1e6, 1) for heap in self._heaps],
            "other objects' MB": [round(sum(heap.by_type.values()) / 1e6, 1) for heap in self._heaps],
            "bytes kept for each message": [round(grown.total() / work) for work, grown in self._growths()],
        }

    def leaks(self) -> Iterator[str]:
        for address, (description, _) in self._heaps[-1].containers.items():
            lengths = [heap.containers[address][1] for heap in self._heaps if address in heap.containers]
            steps = zip(self._work(), pairwise(lengths), strict=False)
            gains = [after - before >= max(FEWEST_ITEMS, work * MOST_ITEMS) for work, (before, after) in steps]
            if len(lengths) == len(self._heaps) and all(gains):
                yield f"{description}, of length {lengths}"
        if all(grown.total() > max(FEWEST_BYTES, work * MOST_BYTES) for work, grown in self._growths()):
            yield f"the whole heap, with most bytes in {self._heaps[-1].growth_since(self._heaps[0]).most_common(5)}"

    def _work(self) -> list[int]:
        return [after - before for before, after in pairwise(self._messages)]

    def _growths(self) -> Iterator[tuple[int, Counter[str]]]:
        return zip(self._work(), (after.growth_since(before) for before, after in pairwise(self._heaps)), strict=True)


class _BoundedCache(NamedTuple):
    name: str
    entries: int
    cache: object


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def sqlite_bytes() -> int:
    used = ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_memory_used
    used.restype = ctypes.c_int64
    return int(used())


def weigh(roots: Iterable[object], resident: int, sqlite: int) -> Heap:
    """Walk all of this process's objects."""
    gc.unfreeze()
    everything = gc.get_objects()
    caches = sorted(filter(None, map(_as_cache, everything)), key=lambda each: each.name)
    heap, seen = Heap(resident, sqlite), {id(each.cache) for each in caches}
    _add_uncached(heap, _reachable(roots, seen))
    for name, count, cache in caches:
        heap.entries[name] += count
        heap.by_cache[name] += sum(sys.getsizeof(each) for each, _ in _reachable(gc.get_referents(cache), seen))
    _add_uncached(heap, _reachable(everything, seen))  # what only C code refers to
    return heap


def _add_uncached(heap: Heap, objects: Iterable[tuple[Any, type]]) -> None:
    for each, owner in objects:
        kind = type(each)
        heap.by_type[kind.__qualname__] += sys.getsizeof(each)
        if issubclass(kind, CONTAINERS) and len(each) >= FEWEST_ITEMS and not (kind is deque and each.maxlen):
            heap.containers[hex(id(each))] = f"a {kind.__name__} in {owner.__qualname__}", len(each)


def _as_cache(each: Any) -> _BoundedCache | None:
    if type(each) is functools._lru_cache_wrapper and (info := each.cache_info()).maxsize:
        return _BoundedCache(f"lru_cache of {getattr(each, '__qualname__', 'statements')}", info.currsize, each)
    if cachetools.Cache in type(each).__mro__ and (values := list(each.values())):
        return _BoundedCache(f"{type(each).__name__}({each.maxsize}) of {type(values[0]).__name__}", len(each), each)
    if type(each) is discord.http.HTTPClient:  # it drops those that have been idle for five minutes
        return _BoundedCache("Discord's rate limits", len(each._buckets), each._buckets)
    return None


def _reachable(roots: Iterable[object], seen: set[int]) -> Iterator[tuple[object, type]]:
    """Yield each object that has not been seen, with the class of the nearest owner that is no mere container."""
    waiting: list[tuple[Iterable[Any], type]] = [(roots, object)]
    while waiting:
        objects, owner = waiting.pop()
        for each in objects:
            if id(each) not in seen:
                seen.add(id(each))
                yield each, owner
                kind = type(each)
                keys = list(dict.keys(each)) if issubclass(kind, dict) else []  # the collector may skip them
                if held := gc.get_referents(each) + keys:
                    waiting.append((held, owner if issubclass(kind, CONTAINERS) else kind))
