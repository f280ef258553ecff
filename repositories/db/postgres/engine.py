"""Units of work as PostgreSQL transactions.

A write holds an advisory lock for each of its lanes, so it sees its group as SQLite's single writer would, while other
groups write beside it.
"""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from repositories.db.database import INSTALLATION, Engine, Row, StorageError, Work
from repositories.db.dialect import POSTGRESQL
from repositories.db.postgres.connections import FAILURES, Pool, describe, persist
from repositories.db.postgres.moving import dump, load
from repositories.db.postgres.receipts import Receipt, Receipts
from repositories.db.postgres.session import Session, lock_key
from repositories.db.postgres.statements import PostgresTransaction

T = TypeVar("T")
READERS, WRITERS = 4, 6  # connections; apart, so that writes which wait for a lock hold up no read
CLOSING_SECONDS = 1.5
SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
OLDEST_SERVER = 14


class PostgresDatabase(Engine):
    dialect = POSTGRESQL

    def __init__(self, url: str) -> None:
        self._readers, self._writers = Pool(url, READERS), Pool(url, WRITERS)
        self._session, self._receipts = Session(url, on_silence=self._hang_up), Receipts()
        self._lanes: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._writes: set[asyncio.Task[Any]] = set()
        self._is_closed = False

    async def verify(self) -> None:
        """The server looks after its own files, so this asks only whether it is there, and new enough."""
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

        return await persist(attempt)

    async def read(self, work: Work[T]) -> T:
        return await persist(lambda: self._on_a_snapshot(work))

    async def scan(self, work: Work[T]) -> T:
        try:
            return await self._on_a_snapshot(work)
        except FAILURES as error:
            raise StorageError(describe(error)) from error

    async def _on_a_snapshot(self, work: Work[T]) -> T:
        self._require_open()
        async with self._readers.connection() as connection:
            await connection.execute(SNAPSHOT)
            result = await work(PostgresTransaction(connection))
            await connection.execute("COMMIT")
            return result

    async def write(self, work: Work[T], lanes: Sequence[str] = (INSTALLATION,)) -> T:
        self._require_open()
        task = asyncio.create_task(self._write(work, lanes))
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)
        return await asyncio.shield(task)  # once submitted it applies, as on SQLite

    async def _write(self, work: Work[T], lanes: Sequence[str]) -> T:
        locks = "".join(f"; SELECT pg_advisory_xact_lock({lock_key('lane', lane)})" for lane in lanes)
        results: list[T] = []

        async def attempt(receipt: Receipt) -> T:
            async with self._writers.connection() as connection:
                await self._receipts.prepare(connection)
                await connection.execute(f"BEGIN{locks}")
                # If the answer to a COMMIT was lost, that transaction has ended by now: its lock has come free.
                if not (results and await receipt.is_there(connection)):
                    results.append(await work(PostgresTransaction(connection)))
                    await receipt.leave(connection)
                await connection.execute("COMMIT")
                return results[-1]

        async with self._lanes.get(lanes[0]) or self._lanes.setdefault(lanes[0], asyncio.Lock()):
            with self._receipts.issue() as receipt:
                return await persist(lambda: attempt(receipt))

    def lease(self, name: str, patience_seconds: float | None = None) -> contextlib.AbstractAsyncContextManager[bool]:
        return self._session.lease(name, patience_seconds)

    async def wait_for_changes(self) -> None:
        await self._session.wait_for_changes()

    async def snapshot(self, file: Path) -> None:
        await self.scan(lambda tx: dump(_own(tx), file))

    async def load(self, file: Path) -> None:
        """Take in all of an SQLite file that has the same schema."""
        await self.write(lambda tx: load(file, _own(tx)))

    async def scrub(self) -> None:
        """Frees the space of deleted rows. To overwrite them, the server would have to lock every table."""
        await self.fetch("VACUUM (SKIP_LOCKED)")

    async def close(self) -> None:
        self._is_closed = True
        waiting = set(self._writes)
        while waiting:
            done, waiting = await asyncio.wait(waiting, timeout=CLOSING_SECONDS)
            for stuck in () if done else waiting:  # behind a lock or an outage, and with nothing committed
                stuck.cancel()
        self._session.close()
        self._hang_up()

    def _hang_up(self) -> None:
        self._readers.close()
        self._writers.close()

    def _require_open(self) -> None:
        if self._is_closed:
            raise StorageError("the database is closed")


def _own(tx: object) -> PostgresTransaction:
    assert isinstance(tx, PostgresTransaction)
    return tx
