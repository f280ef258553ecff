"""Keeps each group's index for as long as its books stay the same. The group's cache is dropped far more often."""

import asyncio
from collections import OrderedDict

from bot.core.locks import KeyedLocks
from bot.memory.lore.index import LoreIndex
from repositories.memory.lore import Lorebook, LoreRepository

ENTRIES_KEPT = 30_000


class LoreIndexCache:
    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[tuple[Lorebook, ...], LoreIndex]] = OrderedDict()
        self._building = KeyedLocks()  # turns that come together wait for one index

    async def of(self, group_id: str, lore: LoreRepository) -> LoreIndex | None:
        """None if the group has no book."""
        books, kept = await lore.books(), self._kept.get(group_id)
        if not books:
            self._kept.pop(group_id, None)
            return None
        if not kept or kept[0] != books:
            async with self._building.hold(group_id):
                if not (kept := self._kept.get(group_id)) or kept[0] != books:
                    kept = (
                        books,
                        await asyncio.to_thread(LoreIndex, books, await lore.entries(), kept[1] if kept else None),
                    )
                    self._keep(group_id, kept)
        self._kept.move_to_end(group_id)
        return kept[1]

    def _keep(self, group_id: str, kept: tuple[tuple[Lorebook, ...], LoreIndex]) -> None:
        self._kept[group_id] = kept
        self._kept.move_to_end(group_id)
        while len(self._kept) > 1 and sum(len(index.entries) for _, index in self._kept.values()) > ENTRIES_KEPT:
            self._kept.popitem(last=False)
