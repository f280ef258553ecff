"""Tells whether a write was committed, if the answer to its COMMIT was lost.

The transaction's id cannot: after a crash the server hands out again the ids that had not reached its disk.
"""

import contextlib
import itertools
import secrets
from collections.abc import Iterator
from typing import NamedTuple

from repositories.db.postgres.connections import Connection
from repositories.db.postgres.control import lock_key

# In a schema of its own, since it is no part of the data that is migrated, moved and backed up.
PREPARE = f"""
    SELECT pg_advisory_xact_lock({lock_key("engine", "receipts")});
    CREATE SCHEMA IF NOT EXISTS kith_engine;
    CREATE TABLE IF NOT EXISTS kith_engine.receipts (slot TEXT PRIMARY KEY, number BIGINT, at TIMESTAMPTZ);
    DELETE FROM kith_engine.receipts WHERE at < now() - INTERVAL '1 day'"""


class CommitReceipt(NamedTuple):
    """A row that a write saves in its own transaction, so that finding it later proves the commit."""

    slot: str
    number: int

    async def save(self, connection: Connection) -> None:
        await connection.execute(
            """INSERT INTO kith_engine.receipts VALUES ($1, $2, now())
               ON CONFLICT (slot) DO UPDATE SET number = $2, at = now()""",
            *self,
        )

    async def exists(self, connection: Connection) -> bool:
        sql = "SELECT true FROM kith_engine.receipts WHERE slot = $1 AND number = $2"
        return bool(await connection.fetchval(sql, *self))


class CommitReceiptIssuer:
    """Gives each write a receipt. Slots are reused, so the table has only as many rows as there were writes at once."""

    def __init__(self) -> None:
        self._free: list[str] = []
        self._numbers, self._is_prepared = itertools.count(), False

    async def prepare(self, connection: Connection) -> None:
        if not self._is_prepared:
            await connection.execute(PREPARE)
            self._is_prepared = True

    @contextlib.contextmanager
    def issue(self) -> Iterator[CommitReceipt]:
        slot = self._free.pop() if self._free else secrets.token_hex(8)
        try:
            yield CommitReceipt(slot, next(self._numbers))
        finally:
            self._free.append(slot)
