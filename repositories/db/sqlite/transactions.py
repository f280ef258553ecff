"""Runs a unit of work on a SQLite connection, and stops one that awaits anything but its transaction."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar, cast

import aiosqlite

from repositories.db.database import (
    Row,
    Transaction,
    UnitOfWork,
    finish_in_thread,
    storable,
)
from repositories.db.dialect import SQLITE

T = TypeVar("T")


def run_on_connection(connection: aiosqlite.Connection, work: UnitOfWork[T]) -> Awaitable[T]:
    return run_without_waiting(work, lambda ban: _ThreadTransaction(connection, ban))


async def run_without_waiting(work: UnitOfWork[T], transaction: Callable[[asyncio.Timeout], Transaction]) -> T:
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


def bindable(params: Mapping[str, object]) -> dict[str, object]:
    return {name: storable(value) if isinstance(value, str) else value for name, value in params.items()}


class _ThreadTransaction:
    """Runs statements on an aiosqlite connection's thread, and lifts the ban on waiting for just that long."""

    dialect = SQLITE

    def __init__(self, connection: aiosqlite.Connection, ban: asyncio.Timeout) -> None:
        self._connection, self._ban = connection, ban

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        return cast(list[Row], await self._wait_for(self._connection.execute_fetchall(sql, bindable(params))))

    async def execute(self, sql: str, /, **params: object) -> int:
        cursor = await self._wait_for(self._connection.execute(sql, bindable(params)))
        if cursor.description:  # rows that are left unread would block the commit
            await self._wait_for(cursor.fetchall())
        return cursor.rowcount

    async def execute_many(self, sql: str, rows: Sequence[Mapping[str, object]], /) -> None:
        if rows:
            await self._wait_for(self._connection.executemany(sql, map(bindable, rows)))

    async def run_in_thread(self, function: Callable[[], T], /) -> T:
        return await self._wait_for(finish_in_thread(function))

    async def _wait_for(self, call: Awaitable[T]) -> T:
        self._ban.reschedule(None)
        try:
            return await call
        finally:
            self._ban.reschedule(0)
