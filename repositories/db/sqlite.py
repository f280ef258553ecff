"""SQLite behind the `Database` seam: WAL, one writer thread that commits in batches, and a few reader threads.

A hop between threads costs more than most statements. So a whole unit of work crosses in one, and a read crosses only
if it turns out to be slow.
"""

import asyncio
import contextlib
import math
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from repositories.db.database import INSTALLATION_LOCK, DatabaseEngine, Row, StorageError, UnitOfWork, storable
from repositories.db.dialect import SQLITE

T = TypeVar("T")
READERS = 2
LARGEST_BATCH = 200
CROWD, GATHERING_SECONDS = 8, 0.03  # when this many write at once, a pause lets more of them share the next commit
QUICK_SECONDS = 0.003  # how long a read may hold up the event loop
STEPS_BETWEEN_LOOKS = 2000  # at the clock, in SQLite's virtual machine
CLOSING_SECONDS = 1.5
BUSY_SECONDS = 60  # how long another process, such as an import, may hold the write lock
BUSY_POLL_SECONDS = 0.01
CHANGES_POLL_SECONDS = 0.5
PRAGMAS = (
    "synchronous = NORMAL",  # a commit survives the process; a power cut may cost the last moments, never the file
    "foreign_keys = ON",
    "secure_delete = ON",
    "wal_autocheckpoint = 4000",  # pages; the same few are rewritten over and over
)


@dataclass
class _Job:
    work: UnitOfWork[Any]
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class _Transaction:
    dialect = SQLITE

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        return self._connection.execute(sql, _bindable(params)).fetchall()

    async def execute(self, sql: str, /, **params: object) -> int:
        return self._connection.execute(sql, _bindable(params)).rowcount

    async def execute_many(self, sql: str, rows: Sequence[Mapping[str, object]], /) -> None:
        self._connection.executemany(sql, map(_bindable, rows))

    def complete(self, work: UnitOfWork[T]) -> T:
        """None of the methods above ever suspends, so a unit of work that keeps the rule ends in one step."""
        # Awaiting something cancelled raises at once, and that must not end the thread.
        with contextlib.closing(work(self)) as steps, contextlib.suppress(asyncio.CancelledError):
            try:
                steps.send(None)
            except StopIteration as finished:
                result: T = finished.value
                return result
        raise RuntimeError("a unit of work may await nothing but its transaction")


def _bindable(params: Mapping[str, object]) -> dict[str, object]:
    return {name: storable(value) if isinstance(value, str) else value for name, value in params.items()}


class _QuickReader(_Transaction):
    """Reads on the event loop's own thread. Raises `sqlite3.Error` as soon as that takes long, or has to wait."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self._deadline = 0.0
        connection.execute("PRAGMA busy_timeout = 0")
        connection.set_progress_handler(self._is_late, STEPS_BETWEEN_LOOKS)

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        if self._is_late():
            raise sqlite3.OperationalError("interrupted")
        return self._connection.execute(sql, _bindable(params)).fetchall()

    def run(self, work: UnitOfWork[T]) -> T:
        self._deadline = time.monotonic() + QUICK_SECONDS
        self._connection.execute("BEGIN")
        try:
            return self.complete(work)
        finally:
            self._deadline = math.inf
            self._connection.rollback()

    def close(self) -> None:
        self._connection.close()

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline


class _Lane:
    """A queue of jobs, and the threads that serve it, each with a connection of its own."""

    def __init__(self, connections: Sequence[sqlite3.Connection], begin: str, largest_batch: int) -> None:
        self._begin, self._largest_batch = begin, largest_batch
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._is_closed, self._batches_served = False, 0
        self._threads = [threading.Thread(target=self._serve, args=[each], daemon=True) for each in connections]
        for thread in self._threads:
            thread.start()

    def submit(self, work: UnitOfWork[T]) -> asyncio.Future[T]:
        if self._is_closed:
            raise StorageError("the database is closed")
        job = _Job(work, asyncio.get_running_loop().create_future())  # fails inside a unit of work, as it should
        self._jobs.put(job)
        return job.future

    async def close(self) -> None:
        self._is_closed = True
        self._jobs.put(None)
        for thread in self._threads:
            served = None
            # One that is stuck behind another process's lock is left behind: it has committed nothing yet.
            while thread.is_alive() and served != (served := self._batches_served):
                await asyncio.to_thread(thread.join, CLOSING_SECONDS)

    def _serve(self, connection: sqlite3.Connection) -> None:
        with contextlib.closing(connection):
            while batch := list(self._waiting_jobs()):
                self._run(connection, batch)
                self._batches_served += 1
                self._loop.call_soon_threadsafe(_settle, batch)
                if CROWD <= len(batch) < self._largest_batch:
                    time.sleep(GATHERING_SECONDS)

    def _waiting_jobs(self) -> Iterator[_Job]:
        with contextlib.suppress(Empty):
            for taken in range(self._largest_batch):
                if (job := self._jobs.get(block=not taken)) is None:
                    self._jobs.put(None)  # every thread has to see the end
                    return
                yield job

    def _run(self, connection: sqlite3.Connection, batch: Sequence[_Job]) -> None:
        transaction = _Transaction(connection)
        try:
            connection.execute(self._begin)
            with connection:
                for job in batch:
                    job.result = transaction.complete(job.work)
        except Exception as error:
            if len(batch) > 1:  # run each alone, so that only the one at fault fails
                for job in batch:
                    self._run(connection, [job])
            else:
                batch[0].error = StorageError(str(error)) if isinstance(error, sqlite3.Error) else error


def _settle(batch: Sequence[_Job]) -> None:
    for job in batch:
        if job.future.cancelled():
            continue
        if job.error is not None:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.result)


class SqliteDatabase(DatabaseEngine):
    dialect = SQLITE

    def __init__(self, path: Path) -> None:
        with contextlib.ExitStack() as opened:
            try:
                writer, quick, *readers = (_connect(path, opened) for _ in range(2 + READERS))
                self._quick = _QuickReader(quick)
            except sqlite3.Error as error:
                raise StorageError(str(error)) from error
            opened.pop_all()
        self._path = path
        self._writes = _Lane([writer], "BEGIN IMMEDIATE", LARGEST_BATCH)
        self._reads = _Lane(readers, "BEGIN", largest_batch=1)

    async def read(self, work: UnitOfWork[T]) -> T:
        with contextlib.suppress(sqlite3.Error):  # a real fault shows again on the thread
            return self._quick.run(work)
        return await self.scan(work)

    async def scan(self, work: UnitOfWork[T]) -> T:
        return await self._reads.submit(work)

    async def write(self, work: UnitOfWork[T], locks: Sequence[str] = (INSTALLATION_LOCK,)) -> T:
        return await self._writes.submit(work)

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
        await asyncio.to_thread(_rewrite, self._path)

    async def close(self) -> None:
        self._quick.close()
        await self._reads.close()
        await self._writes.close()


def copy_database(source: Path, target: Path) -> None:
    """Of any SQLite file, even one in use. The copy is one file, for its owner alone, without deleted content."""
    try:
        target.touch(0o600, exist_ok=False)
        with contextlib.closing(sqlite3.connect(source, timeout=BUSY_SECONDS)) as connection:
            connection.execute("VACUUM INTO ?", [str(target.absolute())])
        with target.open("rb+") as file:
            os.fsync(file.fileno())
    except (sqlite3.Error, OSError) as error:
        raise StorageError(str(error)) from error


def _rewrite(path: Path) -> None:
    """`secure_delete` zeroes what is deleted, but not the copies that moving rows leaves in pages, nor the log."""
    with contextlib.ExitStack() as opened:
        try:
            connection = _connect(path, opened)
            connection.execute("VACUUM")
            is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except sqlite3.Error as error:
            raise StorageError(str(error)) from error
    if is_blocked:
        raise StorageError("another process keeps the write-ahead log in use")


def _connect(path: Path, opened: contextlib.ExitStack) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=256
    )
    opened.callback(connection.close)
    _switch_to_wal(connection)
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    return connection


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """SQLite ignores its timeout for this, so of two processes that create a database one would fail at once."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(BUSY_POLL_SECONDS)
        else:
            return
