"""Caches each group's lore index for as long as its books stay the same.

The group's own cache would not do, since it is dropped far more often.
"""

import asyncio
from typing import NamedTuple

from cachetools import LRUCache

from bot.core.locks import KeyedLocks
from bot.memory.lore.index import LoreIndex
from repositories.memory.lore import Lorebook, LoreRepository

ENTRIES_KEPT = 30_000


class _CachedIndex(NamedTuple):
    books: tuple[Lorebook, ...]
    lore_index: LoreIndex


class LoreIndexCache:
    """Holds the indexes of the groups that used theirs last, up to `ENTRIES_KEPT` entries in all."""

    def __init__(self) -> None:
        self._cache: LRUCache[str, _CachedIndex] = LRUCache(ENTRIES_KEPT, _size)
        self._building = KeyedLocks()  # turns that come together wait for one index

    async def of(self, group_id: str, lore: LoreRepository) -> LoreIndex | None:
        """The group's index, rebuilt if its books have changed. None if it has no book."""
        books, cached = await lore.books(), self._cache.get(group_id)
        if not books:
            self._cache.pop(group_id, None)
            return None
        if not cached or cached.books != books:
            async with self._building.hold(group_id):
                if not (cached := self._cache.get(group_id)) or cached.books != books:
                    earlier = cached.lore_index if cached else None
                    index = await asyncio.to_thread(LoreIndex, books, await lore.entries(), earlier)
                    self._cache.pop(group_id, None)  # so that the old one does not count against the room
                    cached = self._cache[group_id] = _CachedIndex(books, index)
        return cached.lore_index


def _size(cached: _CachedIndex) -> int:
    """An index that is larger than the whole cache is still kept, alone."""
    return min(len(cached.lore_index.entries), ENTRIES_KEPT)
