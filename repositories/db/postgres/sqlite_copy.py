"""Copies a whole database between PostgreSQL and an SQLite file.

The file's own schema says which tables there are, and in which order. Search's index is not copied: the trigger on
`messages` queues every message for it again.
"""

import contextlib
import graphlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from repositories.db.database import StorageError
from repositories.db.dialect import SQLITE
from repositories.db.migrations import statements
from repositories.db.postgres.statements import PostgresTransaction

BATCH = 2000
REBUILT = ("message_index", "unindexed_messages", "unembedded_messages")
IDENTITIES = """SELECT table_name, pg_get_serial_sequence(table_name, column_name) FROM information_schema.columns
                WHERE table_schema = current_schema() AND is_identity = 'YES'"""
NOTHING_IS_INDEXED = "UPDATE search_groups SET indexed = 0"


async def dump(tx: PostgresTransaction, file: Path) -> None:
    """Copy the database to a new file, at its present schema version, as the copy before an upgrade must be."""
    with _opened(_created(file)) as target:
        target.execute("CREATE TABLE schema_versions (version INTEGER PRIMARY KEY)")
        for (version,) in await tx.fetch("SELECT version FROM schema_versions ORDER BY version"):
            for statement in statements(version, SQLITE):
                target.execute(statement)
        for table, columns in _tables(target).items():
            target.execute(f"DELETE FROM {table}")
            cursor = await tx.connection.cursor(f"SELECT {', '.join(columns)} FROM {table}")
            while rows := await cursor.fetch(BATCH):
                marks = ", ".join("?" * len(columns))
                target.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", map(tuple, rows))
            await _require_same_count(tx, target, table)
        target.execute(NOTHING_IS_INDEXED)
        target.execute("DELETE FROM sqlite_sequence")
        for table, sequence in await tx.fetch(IDENTITIES):
            [(last,)] = await tx.fetch(f"SELECT last_value FROM {sequence}")
            target.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [table, last])


async def load(file: Path, tx: PostgresTransaction) -> None:
    with _opened(file) as source:
        source.execute("BEGIN")
        for table, columns in _tables(source).items():
            await tx.execute(f"DELETE FROM {table}")
            rows = source.execute(f"SELECT {', '.join(columns)} FROM {table}")
            await tx.connection.copy_records_to_table(table, records=rows, columns=columns)
            await _require_same_count(tx, source, table)
        await tx.execute(NOTHING_IS_INDEXED)
        # Not the highest that is left: windows and jobs may point past that.
        given_out = dict(source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0"))
        for table, sequence in await tx.fetch(IDENTITIES):
            await tx.fetch("SELECT setval(:sequence, :last)", sequence=sequence, last=given_out.get(table, 1))
        await tx.execute("ANALYZE")


def _created(file: Path) -> Path:
    file.touch(0o600, exist_ok=False)
    return file


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(sqlite3.connect(file)) as connection, connection:
            yield connection
    except sqlite3.Error as error:
        raise StorageError(str(error)) from error


def _tables(file: sqlite3.Connection) -> Mapping[str, Sequence[str]]:
    """Return the tables with their columns, each after those that it refers to."""
    names = file.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    parents = {
        name: {parent for (parent,) in file.execute('SELECT "table" FROM pragma_foreign_key_list(?)', [name])} - {name}
        for (name,) in names.fetchall()
        if not name.startswith(("sqlite_", *REBUILT))
    }
    return {
        name: [column for (column,) in file.execute("SELECT name FROM pragma_table_info(?)", [name])]
        for name in graphlib.TopologicalSorter(parents).static_order()
    }


async def _require_same_count(tx: PostgresTransaction, file: sqlite3.Connection, table: str) -> None:
    sql = f"SELECT COUNT(*) FROM {table}"
    if (on_the_server := await tx.fetch(sql)) != (in_the_file := file.execute(sql).fetchall()):
        raise StorageError(f"{table} has {on_the_server[0][0]} rows in PostgreSQL and {in_the_file[0][0]} in SQLite")
