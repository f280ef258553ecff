"""The readers of a SQLite file: one on the event loop for quick queries, and a pool of threads for slow ones."""

import asyncio
import contextlib
import math
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import aiosqlite

from repositories.db.database import (
    Row,
    UnitOfWork,
)
from repositories.db.dialect import SQLITE
from repositories.db.sqlite.connections import (
    CACHED_STATEMENTS,
    rolled_back_on_error,
)
from repositories.db.sqlite.transactions import bindable, run_on_connection, run_without_waiting

T = TypeVar("T")
INLINE_READ_SECONDS = 0.003  # how long a read may hold up the event loop
STEPS_PER_CLOCK_CHECK = 2000  # of SQLite's virtual machine


class InlineReader:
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
            return self._connection.execute(sql, bindable(params)).fetchall()
        finally:
            self._deadline = math.inf

    async def read(self, work: UnitOfWork[T]) -> T:
        self._connection.execute("BEGIN")
        self._deadline = time.monotonic() + INLINE_READ_SECONDS
        try:
            return await run_without_waiting(work, lambda _: self)
        finally:
            self._deadline = math.inf
            self._connection.rollback()

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        if self._is_late():
            raise sqlite3.OperationalError("interrupted")
        return self._connection.execute(sql, bindable(params)).fetchall()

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


class ReaderPool:
    """Runs each long read on a connection of its own, as soon as one is free."""

    def __init__(self, connections: Sequence[aiosqlite.Connection]) -> None:
        self._connections, self._idle = connections, list(connections)
        self._slots = asyncio.Semaphore(len(connections))

    async def read(self, work: UnitOfWork[T]) -> T:
        async with self._slots:
            connection = self._idle.pop()
            try:
                async with rolled_back_on_error(connection):
                    await connection.execute_fetchall("BEGIN")
                    result = await run_on_connection(connection, work)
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
