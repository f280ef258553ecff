"""Buffers rows in memory, so that many writes cost one commit."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from typing import Generic, TypeVar

from repositories.db.scope import GroupScopedDatabase

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
T = TypeVar("T")
MAX_BUFFERED_ROWS = 500  # in one group, after which the writer waits for a flush


class WriteBuffer(Generic[K, V]):
    """Keeps the latest value of each key for each group, until a flush upserts them together."""

    def __init__(self, upsert: str, params: Callable[[K, V], Mapping[str, object]]) -> None:
        self._upsert, self._params = upsert, params
        self._groups: dict[str, tuple[GroupScopedDatabase, dict[K, V]]] = {}
        self._flushing, self._flushes = asyncio.Lock(), 0

    async def put(self, scope: GroupScopedDatabase, key: K, value: V) -> None:
        """Buffer a value. Reads see it before this first suspends."""
        _, waiting = self._groups.setdefault(scope.group_id, (scope, {}))
        waiting[key] = value
        if len(waiting) >= MAX_BUFFERED_ROWS:
            await self.flush()

    async def read(self, scope: GroupScopedDatabase, key: K, fetch: Callable[[], Awaitable[T]]) -> tuple[T, V | None]:
        """Return what the database has, and the buffered value that will replace it."""
        while True:
            flushes, stored = self._flushes, await fetch()
            _, waiting = self._groups.get(scope.group_id, (scope, {}))
            if flushes == self._flushes:  # otherwise the value may have left here, and been missed there
                return stored, waiting.get(key)

    async def flush(self) -> None:
        """Write all buffered rows. Those that cannot be written stay in the buffer."""
        async with self._flushing:
            try:
                await asyncio.gather(*(self._write(*group) for group in self._groups.values() if group[1]))
            finally:
                self._groups = {group_id: group for group_id, group in self._groups.items() if group[1]}

    async def _write(self, scope: GroupScopedDatabase, waiting: dict[K, V]) -> None:
        taken = dict(waiting)
        rows = [self._params(key, value) for key, value in taken.items()]
        await scope.write(lambda tx: tx.execute_many(self._upsert, rows))
        self._flushes += 1
        for key, value in taken.items():
            if waiting.get(key) is value:
                del waiting[key]
