"""Binds a database to one group. Repositories of group data get no other access to it."""

import functools
import re
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from repositories.db.cache import GroupCache, bump_revision
from repositories.db.database import Database, DatabaseEngine, Row, Transaction, UnitOfWork
from repositories.db.dialect import SqlDialect

T = TypeVar("T")
GROUP_PLACEHOLDER = re.compile(r":group\b")


@dataclass(slots=True)
class _GroupTransaction:
    inner: Transaction
    group_id: str
    outdates_cache: bool = False

    @property
    def dialect(self) -> SqlDialect:
        return self.inner.dialect

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        return await self.inner.fetch(_scoped(sql), group=self.group_id, **params)

    async def execute(self, sql: str, /, **params: object) -> int:
        return await self.inner.execute(_scoped(sql), group=self.group_id, **params)

    async def execute_many(self, sql: str, rows: Sequence[Mapping[str, object]], /) -> None:
        await self.inner.execute_many(_scoped(sql), [{**row, "group": self.group_id} for row in rows])

    async def run_in_thread(self, function: Callable[[], T], /) -> T:
        return await self.inner.run_in_thread(function)


def outdate_cache(tx: Transaction) -> None:
    """Make a group's plain `write` drop its cache as `write_cached` does, where it only rarely has to."""
    if isinstance(tx, _GroupTransaction):
        tx.outdates_cache = True


@functools.lru_cache(256)
def _scoped(sql: str) -> str:
    if not GROUP_PLACEHOLDER.search(sql):
        raise ValueError(f"a statement on group data must use :group: {sql}")
    return sql


class GroupScopedDatabase(Database):
    """One group's view of the database. It supplies `:group` to every statement, and refuses one that lacks it."""

    def __init__(self, database: DatabaseEngine, cache: GroupCache, group_id: str) -> None:
        self._database, self._cache, self.group_id = database, cache, group_id
        self.dialect = database.dialect

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        return await self._database.fetch(_scoped(sql), group=self.group_id, **params)

    async def read(self, work: UnitOfWork[T]) -> T:
        return await self._database.read(lambda tx: work(_GroupTransaction(tx, self.group_id)))

    async def scan(self, work: UnitOfWork[T]) -> T:
        return await self._database.scan(lambda tx: work(_GroupTransaction(tx, self.group_id)))

    async def write(self, work: UnitOfWork[T]) -> T:
        async def run(tx: Transaction) -> tuple[T, bool]:
            result = await work(scoped := _GroupTransaction(tx, self.group_id))
            if scoped.outdates_cache:
                await bump_revision(tx, self.group_id, retracts=False)
            return result, scoped.outdates_cache

        result, is_outdated = await self._database.write(run, [self.group_id])
        if is_outdated:
            self._cache.invalidate(self.group_id)
        return result

    async def cached(self, key: Hashable, load: Callable[[], Awaitable[T]], version: Hashable = None) -> T:
        return await self._cache.get(self.group_id, key, load, version)

    async def cached_by_version(self, version: Hashable, load: Callable[[], Awaitable[T]]) -> T:
        return await self._cache.get_by_version(self.group_id, version, load)

    async def write_cached(self, work: UnitOfWork[T], *, retracts: bool = True) -> T:
        """Write something that `cached` may hold, here or in another process.

        Pass `retracts=False` only if every earlier prompt may still be shown after it.
        """

        async def revise(tx: Transaction) -> T:
            result = await work(_GroupTransaction(tx, self.group_id))
            await bump_revision(tx, self.group_id, retracts=retracts)
            return result

        try:
            return await self._database.write(revise, [self.group_id])
        finally:
            self._cache.invalidate(self.group_id)


@dataclass(frozen=True, slots=True)
class GroupRepository:
    """The base of repositories that hold one group's data, and can reach no other group's."""

    _db: GroupScopedDatabase
