"""Provides first come, first served locks by key."""

import asyncio
from weakref import WeakValueDictionary


class KeyedLocks:
    """Gives one `asyncio.Lock` for each key. A lock exists only while somebody holds it or waits for it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def __len__(self) -> int:
        return len(self._locks)

    def __contains__(self, key: str) -> bool:
        return key in self._locks

    def hold(self, key: str) -> asyncio.Lock:
        """Use as `async with locks.hold(key)`."""
        return self._locks.get(key) or self._locks.setdefault(key, asyncio.Lock())
