"""Opens SQLite connections, waits for other processes' locks, and translates the driver's errors."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

import aiosqlite

from repositories.db.database import (
    StorageError,
)

BUSY_SECONDS = 60  # how long another process, such as an import, may hold the write lock
BUSY_RETRY_SECONDS = 0.002
CACHED_STATEMENTS = 256
PRAGMAS = (
    "synchronous = NORMAL",  # a commit survives the process; a power cut may cost the last moments, never the file
    "foreign_keys = ON",
    "secure_delete = ON",
    "wal_autocheckpoint = 4000",  # pages; the same few are rewritten over and over
)


async def connect(path: Path, timeout_seconds: float, opened: contextlib.AsyncExitStack) -> aiosqlite.Connection:
    connection = await opened.enter_async_context(
        aiosqlite.connect(path, timeout=timeout_seconds, isolation_level=None, cached_statements=CACHED_STATEMENTS)
    )
    # SQLite ignores its timeout for the switch to WAL, so of two processes that create a database one would fail.
    for pragma in ("journal_mode = WAL", *PRAGMAS):
        await execute_when_unlocked(connection, f"PRAGMA {pragma}", lambda: BUSY_SECONDS)
    return connection


async def execute_when_unlocked(connection: aiosqlite.Connection, sql: str, seconds: Callable[[], float]) -> None:
    """Retry a statement while another process holds the lock, for a number of `seconds` that may change meanwhile."""
    began = time.monotonic()
    while True:
        try:
            await connection.execute_fetchall(sql)
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() - began > seconds():
                raise
            await asyncio.sleep(BUSY_RETRY_SECONDS)
        else:
            return


@contextlib.contextmanager
def as_storage_error() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise StorageError(str(error)) from error


@contextlib.asynccontextmanager
async def rolled_back_on_error(connection: aiosqlite.Connection) -> AsyncIterator[None]:
    with as_storage_error():
        try:
            yield
        except (Exception, asyncio.CancelledError):
            with contextlib.suppress(ValueError):  # aiosqlite's word for a connection that has been closed
                await connection.interrupt()  # a cancelled statement is still running
                await connection.rollback()
            raise
