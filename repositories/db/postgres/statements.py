"""Translates the repositories' SQL and parameters for asyncpg, and runs them."""

import functools
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import asyncpg

from repositories.db.database import Row, finish_in_thread, storable
from repositories.db.dialect import POSTGRESQL

T = TypeVar("T")
LITERAL_OR_PLACEHOLDER = re.compile(r"'[^']*'|--[^\n]*|:(\w+)")
SQL_TYPES = ((str, "TEXT"), (int, "BIGINT"), (float, "FLOAT8"), (bytes, "BYTEA"))


@dataclass(frozen=True, slots=True)
class PostgresTransaction:
    """Runs statements with `:name` placeholders on an asyncpg connection."""

    connection: "asyncpg.Connection[Any]"
    dialect = POSTGRESQL

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        statement, values = bind(sql, params)
        return list(map(tuple, await self.connection.fetch(statement, *values)))

    async def execute(self, sql: str, /, **params: object) -> int:
        statement, values = bind(sql, params)
        count = (await self.connection.execute(statement, *values)).rpartition(" ")[2]  # as in "UPDATE 3"
        return int(count) if count.isdigit() else 0

    async def execute_many(self, sql: str, rows: Sequence[Mapping[str, object]], /) -> None:
        for statement, alike in itertools.groupby((bind(sql, row) for row in rows), key=lambda bound: bound[0]):
            await self.connection.executemany(statement, [values for _, values in alike])

    async def run_in_thread(self, function: Callable[[], T], /) -> T:
        return await finish_in_thread(function)


def bind(sql: str, params: Mapping[str, object]) -> tuple[str, list[object]]:
    """Number the placeholders, and cast each to its value's type, which the server cannot infer in `:a IS NULL`."""
    given = [params[name] for name in _names(sql)]
    values = [storable(value) if isinstance(value, str) else value for value in given if value is not None]
    return _numbered(sql, tuple(map(type, given))), values


@functools.lru_cache(2048)
def _names(sql: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, LITERAL_OR_PLACEHOLDER.findall(sql))))


@functools.lru_cache(2048)
def _numbered(sql: str, types: tuple[type, ...]) -> str:
    numbers = itertools.count(1)
    spelled = {
        name: "NULL" if kind is type(None) else f"${next(numbers)}::{_sql_type(kind)}"
        for name, kind in zip(_names(sql), types, strict=True)
    }
    return LITERAL_OR_PLACEHOLDER.sub(lambda found: spelled[found[1]] if found[1] else found[0], sql)


def _sql_type(kind: type) -> str:
    for base, name in SQL_TYPES:
        if issubclass(kind, base):
            return name
    raise TypeError(f"a {kind.__name__} cannot be stored")
