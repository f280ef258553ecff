"""The one writer of a SQLite file, which commits in batches."""

import asyncio
import contextvars
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import aiosqlite

from repositories.db.database import (
    StorageError,
    Transaction,
    UnitOfWork,
)
from repositories.db.sqlite.connections import (
    BUSY_SECONDS,
    execute_when_unlocked,
    rolled_back_on_error,
)
from repositories.db.sqlite.transactions import run_on_connection

T = TypeVar("T")
MAX_BATCH = 200
LARGE_BATCH, BATCH_PAUSE_SECONDS = 8, 0.03  # after this many writes at once, a pause lets more share the next commit
CLOSING_SECONDS = 1.5  # how long a database that is closing waits for the write lock


class _PendingWrite(NamedTuple):
    work: UnitOfWork[Any]
    outcome: asyncio.Future[Any]


class BatchWriter:
    """Applies writes in the order of their submission, all that are waiting in one transaction.

    It runs in a task of its own, so a caller that is cancelled takes nothing with it.
    """

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection
        self._pending = deque[_PendingWrite]()
        self._task: asyncio.Task[None] | None = None
        self._lock_timeout: float = BUSY_SECONDS

    def submit(self, work: UnitOfWork[T]) -> asyncio.Future[T]:
        if self._task is asyncio.current_task():
            raise RuntimeError("a unit of work may not start another write")
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._pending.append(_PendingWrite(work, outcome))
        self._start()
        return outcome

    async def close(self) -> None:
        self._lock_timeout = CLOSING_SECONDS
        try:
            while self._task:
                await asyncio.wait([self._task])
        finally:
            await self._connection.close()

    def _start(self) -> None:
        if self._pending and not self._task:
            self._task = asyncio.create_task(self._drain(), context=contextvars.Context())
            self._task.add_done_callback(self._restart)

    def _restart(self, _: object) -> None:
        """An ending event loop cancels every task, but the program's clean-up still has things to write."""
        self._task = None
        self._start()

    async def _drain(self) -> None:
        while self._pending:
            batch = [self._pending.popleft() for _ in range(min(len(self._pending), MAX_BATCH))]
            try:
                await self._commit(batch)
            except Exception as error:
                _fail(batch, error)
            except asyncio.CancelledError:
                _fail(batch, StorageError("the write was interrupted"))
                raise
            if LARGE_BATCH <= len(batch) < MAX_BATCH:
                await asyncio.sleep(BATCH_PAUSE_SECONDS)

    async def _commit(self, batch: Sequence[_PendingWrite]) -> None:
        """Give each write its outcome. Raises only if no transaction can begin."""

        async def run_all(tx: Transaction) -> list[Any]:
            return [await write.work(tx) for write in batch]

        has_begun = False
        try:
            async with rolled_back_on_error(self._connection):
                await execute_when_unlocked(self._connection, "BEGIN IMMEDIATE", lambda: self._lock_timeout)
                has_begun = True
                results = await run_on_connection(self._connection, run_all)
                await self._connection.commit()
        except Exception as error:
            if not has_begun:
                raise
            if len(batch) == 1:
                _fail(batch, error)
            else:  # each alone, so that only the one at fault fails
                for write in batch:
                    await self._commit([write])
        else:
            for write, result in zip(batch, results, strict=True):
                if not write.outcome.done():
                    write.outcome.set_result(result)


def _fail(writes: Sequence[_PendingWrite], error: Exception) -> None:
    for write in writes:
        if not write.outcome.done():
            write.outcome.set_exception(error)
