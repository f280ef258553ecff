"""The `DatabaseEngine` for a SQLite file, and the copying of such a file."""

import asyncio
import contextlib
import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Self, TypeVar

from repositories.db.database import (
    INSTALLATION_LOCK,
    DatabaseEngine,
    Row,
    StorageError,
    UnitOfWork,
)
from repositories.db.dialect import SQLITE
from repositories.db.sqlite.connections import (
    BUSY_SECONDS,
    as_storage_error,
    connect,
)
from repositories.db.sqlite.readers import InlineReader, ReaderPool
from repositories.db.sqlite.writer import BatchWriter

T = TypeVar("T")
READERS = 2
BUSY_STEP_SECONDS = 0.1  # how long one attempt at the lock holds the writer's thread
CHANGES_POLL_SECONDS = 0.5


class SqliteDatabase(DatabaseEngine):
    """Keeps an installation's data in one SQLite file. Close it, or its threads keep the interpreter from exiting."""

    dialect = SQLITE

    def __init__(self, path: Path, writer: BatchWriter, readers: ReaderPool, inline: InlineReader) -> None:
        self._path, self._writer, self._readers, self._inline = path, writer, readers, inline
        self._is_closed = False

    @classmethod
    async def open(cls, path: Path) -> Self:
        """Create the file if it is missing."""
        async with contextlib.AsyncExitStack() as opened:
            with as_storage_error():
                inline = opened.enter_context(contextlib.closing(InlineReader(path)))
                # A thread cannot be stopped while SQLite waits for a lock, so the writer waits in short steps.
                writer = await connect(path, BUSY_STEP_SECONDS, opened)
                readers = [await connect(path, BUSY_SECONDS, opened) for _ in range(READERS)]
            opened.pop_all()
        return cls(path, BatchWriter(writer), ReaderPool(readers), inline)

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        with contextlib.suppress(sqlite3.Error):  # a real fault shows again in the pool
            return self._inline.read_one(sql, params)
        return await self.scan(lambda tx: tx.fetch(sql, **params))

    async def read(self, work: UnitOfWork[T]) -> T:
        with contextlib.suppress(sqlite3.Error):
            return await self._inline.read(work)
        return await self.scan(work)

    async def scan(self, work: UnitOfWork[T]) -> T:
        self._require_open()
        return await self._readers.read(work)

    async def write(self, work: UnitOfWork[T], locks: Sequence[str] = (INSTALLATION_LOCK,)) -> T:
        self._require_open()
        return await self._writer.submit(work)

    def lease(self, name: str, timeout_seconds: float | None = None) -> contextlib.AbstractAsyncContextManager[bool]:
        return contextlib.nullcontext(True)  # only one process can run a bot on the file

    async def wait_for_changes(self) -> None:
        await asyncio.sleep(CHANGES_POLL_SECONDS)

    async def verify(self) -> None:
        [(finding,)] = await self.scan(lambda tx: tx.fetch("PRAGMA quick_check(1)"))
        if finding != "ok":
            raise StorageError(finding)

    async def snapshot(self, file: Path) -> None:
        await asyncio.to_thread(copy_database, self._path, file)

    async def scrub(self) -> None:
        """Rewrite the file and empty the log. `secure_delete` misses the copies that moving rows leaves in pages."""
        async with contextlib.AsyncExitStack() as opened:
            with as_storage_error():
                connection = await connect(self._path, BUSY_SECONDS, opened)
                await connection.execute_fetchall("VACUUM")
                [(is_blocked, *_)] = await connection.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_blocked:
            raise StorageError("another process keeps the write-ahead log in use")

    async def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        self._inline.close()
        try:
            await self._readers.close()
        finally:
            await self._writer.close()

    def _require_open(self) -> None:
        if self._is_closed:
            raise StorageError("the database is closed")


def copy_database(source: Path, target: Path) -> None:
    """Copy any SQLite file, even one in use. The copy is one file, for its owner alone, without deleted content."""
    try:
        target.touch(0o600, exist_ok=False)
        with contextlib.closing(sqlite3.connect(source, timeout=BUSY_SECONDS)) as connection:
            connection.execute("VACUUM INTO ?", [str(target.absolute())])
        with target.open("rb+") as file:
            os.fsync(file.fileno())
    except (sqlite3.Error, OSError) as error:
        raise StorageError(str(error)) from error
