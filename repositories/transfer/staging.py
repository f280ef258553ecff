"""Holds a file's lines between their checking and their storing, so that an import needs little memory.

It is a private SQLite database that vanishes when closed, whichever engine holds the real data.
"""

import contextlib
import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Iterator

import orjson

from repositories.db.database import StorageError
from repositories.transfer.archive.table import Fields

SCHEMA = "CREATE TABLE staged (shelf, key, rank, lines, UNIQUE (shelf, key))"
INSERT = "INSERT OR IGNORE INTO staged VALUES (?, ?, ?, ?)"
PAGE_BYTES = 1 << 16


class Staging:
    """One thread at a time may use it."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._connection.execute(SCHEMA)
        self._pages = defaultdict[str, bytearray](bytearray)  # by shelf: lines that are yet to be stored

    def add(self, shelf: str, fields: Fields, key: object = None, rank: int = 0) -> bool:
        """Return False for a key that is here already."""
        row = (shelf, orjson.dumps(key) if key else None, rank, orjson.dumps(fields))
        return self._connection.execute(INSERT, row).rowcount == 1

    def append(self, shelf: str, fields: Fields) -> None:
        """Many times quicker than `add`, for a shelf whose lines come in order and are never looked up."""
        page = self._pages[shelf]
        page += orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE)
        if len(page) >= PAGE_BYTES:
            self._connection.execute(INSERT, (shelf, None, 0, self._pages.pop(shelf)))

    def get(self, shelf: str, key: object) -> Fields | None:
        sql = "SELECT lines FROM staged WHERE shelf = ? AND key = ?"
        row = self._connection.execute(sql, [shelf, orjson.dumps(key)]).fetchone()
        return orjson.loads(row[0]) if row else None

    def lines(self, shelf: str) -> Iterator[Fields]:
        """By rank, and then as they were added."""
        try:
            cursor = self._connection.execute("SELECT lines FROM staged WHERE shelf = ? ORDER BY rank, rowid", [shelf])
            for (page,) in itertools.chain(cursor, [[self._pages[shelf]]]):
                yield from map(orjson.loads, page.splitlines())
        except sqlite3.Error as error:
            raise StorageError(str(error)) from error

    def close(self) -> None:
        self._connection.close()


@contextlib.contextmanager
def open_staging() -> Iterator[Staging]:
    try:
        with contextlib.closing(Staging()) as staging:
            yield staging
    except sqlite3.Error as error:
        raise StorageError(str(error)) from error
