"""Runs units of work as PostgreSQL transactions.

A write holds an advisory lock for each name in its `locks`, so it sees its group as SQLite's single writer would,
while other groups write beside it.
"""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from repositories.db.database import INSTALLATION_LOCK, DatabaseEngine, Row, StorageError, UnitOfWork
from repositories.db.dialect import POSTGRESQL
from repositories.db.postgres.connections import FAILURES, ConnectionPool, describe, with_retries
from repositories.db.postgres.control import ControlConnection, lock_key
from repositories.db.postgres.receipts import CommitReceipt, CommitReceiptIssuer
from repositories.db.postgres.sqlite_copy import dump, load
from repositories.db.postgres.statements import PostgresTransaction

T = TypeVar("T")
READERS, WRITERS = 4, 6  # connections; apart, so that writes which wait for a lock hold up no read
CLOSING_SECONDS = 1.5
SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
OLDEST_SERVER = 14


class PostgresDatabase(DatabaseEngine):
    """Keeps an installation's data on a PostgreSQL server, which several processes may share."""

    dialect = POSTGRESQL

    def __init__(self, url: str) -> None:
        self._readers, self._writers = ConnectionPool(url, READERS), ConnectionPool(url, WRITERS)
        self._control, self._receipts = ControlConnection(url, on_silence=self._close_pools), CommitReceiptIssuer()
        self._local_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._writes: set[asyncio.Task[Any]] = set()
        self._is_closed = False

    async def verify(self) -> None:
        """Check that the server is there, and new enough. It looks after its own files."""
        try:
            async with self._readers.connection() as connection:
                version = connection.get_server_version().major
        except (*FAILURES, ValueError) as error:
            raise StorageError(describe(error)) from error
        if version < OLDEST_SERVER:
            raise StorageError(f"PostgreSQL {version} is older than {OLDEST_SERVER}")

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        async def attempt() -> list[Row]:
            self._require_open()
            async with self._readers.connection() as connection:
                return await PostgresTransaction(connection).fetch(sql, **params)

        return await with_retries(attempt)

    async def read(self, work: UnitOfWork[T]) -> T:
        return await with_retries(lambda: self._on_a_snapshot(work))

    async def scan(self, work: UnitOfWork[T]) -> T:
        try:
            return await self._on_a_snapshot(work)
        except FAILURES as error:
            raise StorageError(describe(error)) from error

    async def _on_a_snapshot(self, work: UnitOfWork[T]) -> T:
        self._require_open()
        async with self._readers.connection() as connection:
            await connection.execute(SNAPSHOT)
            result = await work(PostgresTransaction(connection))
            await connection.execute("COMMIT")
            return result

    async def write(self, work: UnitOfWork[T], locks: Sequence[str] = (INSTALLATION_LOCK,)) -> T:
        self._require_open()
        task = asyncio.create_task(self._write(work, locks))
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)
        return await asyncio.shield(task)  # once submitted it applies, as on SQLite

    async def _write(self, work: UnitOfWork[T], locks: Sequence[str]) -> T:
        lock_all = "".join(f"; SELECT pg_advisory_xact_lock({lock_key('lane', name)})" for name in locks)
        results: list[T] = []

        async def attempt(receipt: CommitReceipt) -> T:
            async with self._writers.connection() as connection:
                await self._receipts.prepare(connection)
                await connection.execute(f"BEGIN{lock_all}")
                # If the answer to a COMMIT was lost, that transaction has ended by now: its lock has come free.
                if not (results and await receipt.exists(connection)):
                    results.append(await work(PostgresTransaction(connection)))
                    await receipt.save(connection)
                await connection.execute("COMMIT")
                return results[-1]

        async with self._local_locks.get(locks[0]) or self._local_locks.setdefault(locks[0], asyncio.Lock()):
            with self._receipts.issue() as receipt:
                return await with_retries(lambda: attempt(receipt))

    def lease(self, name: str, timeout_seconds: float | None = None) -> contextlib.AbstractAsyncContextManager[bool]:
        return self._control.lease(name, timeout_seconds)

    async def wait_for_changes(self) -> None:
        await self._control.wait_for_changes()

    async def snapshot(self, file: Path) -> None:
        await self.scan(lambda tx: dump(_as_postgres(tx), file))

    async def load(self, file: Path) -> None:
        """Replace the data with that of an SQLite file that has the same schema."""
        await self.write(lambda tx: load(file, _as_postgres(tx)))

    async def scrub(self) -> None:
        """Free the space of deleted rows. To overwrite them, the server would have to lock every table."""
        await self.fetch("VACUUM (SKIP_LOCKED)")

    async def close(self) -> None:
        self._is_closed = True
        waiting = set(self._writes)
        while waiting:
            done, waiting = await asyncio.wait(waiting, timeout=CLOSING_SECONDS)
            for stuck in () if done else waiting:  # behind a lock or an outage, and with nothing committed
                stuck.cancel()
        self._control.close()
        self._close_pools()

    def _close_pools(self) -> None:
        self._readers.close()
        self._writers.close()

    def _require_open(self) -> None:
        if self._is_closed:
            raise StorageError("the database is closed")


def _as_postgres(tx: object) -> PostgresTransaction:
    assert isinstance(tx, PostgresTransaction)
    return tx
