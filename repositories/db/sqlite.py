"""The SQLite engine: a WAL file on aiosqlite, with one writer that commits in batches and a few readers.

Each aiosqlite call is a hop to a thread and back, which costs more than most statements. So writes that wait together
share one transaction, and a read runs on the event loop unless it turns out to be slow.
"""

import asyncio
import contextlib
import contextvars
import math
import os
import sqlite3
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar, cast

import aiosqlite

from repositories.db.database import (
    INSTALLATION_LOCK,
    DatabaseEngine,
    Row,
    StorageError,
    Transaction,
    UnitOfWork,
    finish_in_thread,
    storable,
)
from repositories.db.dialect import SQLITE

T = TypeVar("T")
READERS = 2
MAX_BATCH = 200
LARGE_BATCH, BATCH_PAUSE_SECONDS = 8, 0.03  # after this many writes at once, a pause lets more share the next commit
INLINE_READ_SECONDS = 0.003  # how long a read may hold up the event loop
STEPS_PER_CLOCK_CHECK = 2000  # of SQLite's virtual machine
BUSY_SECONDS = 60  # how long another process, such as an import, may hold the write lock
CLOSING_SECONDS = 1.5  # the same, once the database is closing
BUSY_STEP_SECONDS = 0.1  # how long one attempt at the lock holds the writer's thread
BUSY_RETRY_SECONDS = 0.002
CHANGES_POLL_SECONDS = 0.5
CACHED_STATEMENTS = 256
PRAGMAS = (
    "synchronous = NORMAL",  # a commit survives the process; a power cut may cost the last moments, never the file
    "foreign_keys = ON",
    "secure_delete = ON",
    "wal_autocheckpoint = 4000",  # pages; the same few are rewritten over and over
)


class SqliteDatabase(DatabaseEngine):
    """Keeps an installation's data in one SQLite file. Close it, or its threads keep the interpreter from exiting."""

    dialect = SQLITE

    def __init__(self, path: Path, writer: "_BatchWriter", readers: "_ReaderPool", inline: "_InlineReader") -> None:
        self._path, self._writer, self._readers, self._inline = path, writer, readers, inline
        self._is_closed = False

    @classmethod
    async def open(cls, path: Path) -> Self:
        """Create the file if it is missing."""
        async with contextlib.AsyncExitStack() as opened:
            with _as_storage_error():
                inline = opened.enter_context(contextlib.closing(_InlineReader(path)))
                # A thread cannot be stopped while SQLite waits for a lock, so the writer waits in short steps.
                writer = await _connect(path, BUSY_STEP_SECONDS, opened)
                readers = [await _connect(path, BUSY_SECONDS, opened) for _ in range(READERS)]
            opened.pop_all()
        return cls(path, _BatchWriter(writer), _ReaderPool(readers), inline)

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
            with _as_storage_error():
                connection = await _connect(self._path, BUSY_SECONDS, opened)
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


class _PendingWrite(NamedTuple):
    work: UnitOfWork[Any]
    outcome: asyncio.Future[Any]


class _BatchWriter:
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
            async with _rolled_back_on_error(self._connection):
                await _execute_when_unlocked(self._connection, "BEGIN IMMEDIATE", lambda: self._lock_timeout)
                has_begun = True
                results = await _run_on_thread(self._connection, run_all)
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


class _ReaderPool:
    """Runs each long read on a connection of its own, as soon as one is free."""

    def __init__(self, connections: Sequence[aiosqlite.Connection]) -> None:
        self._connections, self._idle = connections, list(connections)
        self._slots = asyncio.Semaphore(len(connections))

    async def read(self, work: UnitOfWork[T]) -> T:
        async with self._slots:
            connection = self._idle.pop()
            try:
                async with _rolled_back_on_error(connection):
                    await connection.execute_fetchall("BEGIN")
                    result = await _run_on_thread(connection, work)
                    await connection.rollback()
                    return result
            finally:
                self._idle.append(connection)

    async def close(self) -> None:
        async with contextlib.AsyncExitStack() as closing:
            for connection in self._connections:
                closing.push_async_callback(connection.close)
            for _ in self._connections:  # after the reads that are running or waiting
                await self._slots.acquire()


class _ThreadTransaction:
    """Runs statements on an aiosqlite connection's thread, and lifts the ban on waiting for just that long."""

    dialect = SQLITE

    def __init__(self, connection: aiosqlite.Connection, ban: asyncio.Timeout) -> None:
        self._connection, self._ban = connection, ban

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        return cast(list[Row], await self._wait_for(self._connection.execute_fetchall(sql, _bindable(params))))

    async def execute(self, sql: str, /, **params: object) -> int:
        cursor = await self._wait_for(self._connection.execute(sql, _bindable(params)))
        if cursor.description:  # rows that are left unread would block the commit
            await self._wait_for(cursor.fetchall())
        return cursor.rowcount

    async def execute_many(self, sql: str, rows: Sequence[Mapping[str, object]], /) -> None:
        if rows:
            await self._wait_for(self._connection.executemany(sql, map(_bindable, rows)))

    async def run_in_thread(self, function: Callable[[], T], /) -> T:
        return await self._wait_for(finish_in_thread(function))

    async def _wait_for(self, call: Awaitable[T]) -> T:
        self._ban.reschedule(None)
        try:
            return await call
        finally:
            self._ban.reschedule(0)


class _InlineReader:
    """Reads on the event loop's own thread. Raises `sqlite3.Error` as soon as that takes long, or has to wait."""

    dialect = SQLITE

    def __init__(self, path: Path) -> None:
        self._deadline = math.inf
        self._connection = sqlite3.connect(path, timeout=0, isolation_level=None, cached_statements=CACHED_STATEMENTS)
        self._connection.set_progress_handler(self._is_late, STEPS_PER_CLOCK_CHECK)

    def read_one(self, sql: str, params: Mapping[str, object]) -> list[Row]:
        """One statement is its own snapshot, and needs no transaction."""
        self._deadline = time.monotonic() + INLINE_READ_SECONDS
        try:
            return self._connection.execute(sql, _bindable(params)).fetchall()
        finally:
            self._deadline = math.inf

    async def read(self, work: UnitOfWork[T]) -> T:
        self._connection.execute("BEGIN")
        self._deadline = time.monotonic() + INLINE_READ_SECONDS
        try:
            return await _run_without_waiting(work, lambda _: self)
        finally:
            self._deadline = math.inf
            self._connection.rollback()

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        if self._is_late():
            raise sqlite3.OperationalError("interrupted")
        return self._connection.execute(sql, _bindable(params)).fetchall()

    async def execute(self, sql: str, /, **params: object) -> int:
        raise sqlite3.OperationalError("only queries run on the event loop")

    async def execute_many(self, sql: str, rows: Sequence[Mapping[str, object]], /) -> None:
        raise sqlite3.OperationalError("only queries run on the event loop")

    async def run_in_thread(self, function: Callable[[], T], /) -> T:
        raise sqlite3.OperationalError("only queries run on the event loop")

    def close(self) -> None:
        self._connection.close()

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline


def _run_on_thread(connection: aiosqlite.Connection, work: UnitOfWork[T]) -> Awaitable[T]:
    return _run_without_waiting(work, lambda ban: _ThreadTransaction(connection, ban))


async def _run_without_waiting(work: UnitOfWork[T], transaction: Callable[[asyncio.Timeout], Transaction]) -> T:
    """Run a unit of work, and raise `RuntimeError` if it awaits anything but its transaction.

    The ban is a timeout that is already due: it cancels the unit at its first suspension, unless it has been lifted.
    """
    ban = asyncio.timeout_at(0)
    try:
        async with ban:
            result = await work(transaction(ban))
        if not ban.expired():
            return result
    except TimeoutError:
        if not ban.expired():
            raise
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():  # otherwise the unit awaited something cancelled
            raise
    raise RuntimeError("a unit of work may await nothing but its transaction")


def _bindable(params: Mapping[str, object]) -> dict[str, object]:
    return {name: storable(value) if isinstance(value, str) else value for name, value in params.items()}


@contextlib.contextmanager
def _as_storage_error() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise StorageError(str(error)) from error


@contextlib.asynccontextmanager
async def _rolled_back_on_error(connection: aiosqlite.Connection) -> AsyncIterator[None]:
    with _as_storage_error():
        try:
            yield
        except (Exception, asyncio.CancelledError):
            with contextlib.suppress(ValueError):  # aiosqlite's word for a connection that has been closed
                await connection.interrupt()  # a cancelled statement is still running
                await connection.rollback()
            raise


async def _connect(path: Path, timeout_seconds: float, opened: contextlib.AsyncExitStack) -> aiosqlite.Connection:
    connection = await opened.enter_async_context(
        aiosqlite.connect(path, timeout=timeout_seconds, isolation_level=None, cached_statements=CACHED_STATEMENTS)
    )
    # SQLite ignores its timeout for the switch to WAL, so of two processes that create a database one would fail.
    for pragma in ("journal_mode = WAL", *PRAGMAS):
        await _execute_when_unlocked(connection, f"PRAGMA {pragma}", lambda: BUSY_SECONDS)
    return connection


async def _execute_when_unlocked(connection: aiosqlite.Connection, sql: str, seconds: Callable[[], float]) -> None:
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
