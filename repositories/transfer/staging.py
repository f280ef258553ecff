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
from repositories.transfer.archive.table import ArchiveLine

SCHEMA = "CREATE TABLE staged (shelf, key, rank, lines, UNIQUE (shelf, key))"
INSERT = "INSERT OR IGNORE INTO staged VALUES (?, ?, ?, ?)"
PAGE_BYTES = 1 << 16


class ValidatedLineStore:
    """A temporary store of checked lines in named buckets. One thread at a time may use it."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._connection.execute(SCHEMA)
        self._pages = defaultdict[str, bytearray](bytearray)  # by bucket: lines that are yet to be stored

    def add(self, bucket: str, fields: ArchiveLine, key: object = None, rank: int = 0) -> bool:
        """Add a line. Return False if its key is here already."""
        row = (bucket, orjson.dumps(key) if key else None, rank, orjson.dumps(fields))
        return self._connection.execute(INSERT, row).rowcount == 1

    def append(self, bucket: str, fields: ArchiveLine) -> None:
        """Add a line many times quicker than `add`, to a bucket whose lines come in order and are never looked up."""
        page = self._pages[bucket]
        page += orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE)
        if len(page) >= PAGE_BYTES:
            self._connection.execute(INSERT, (bucket, None, 0, self._pages.pop(bucket)))

    def get(self, bucket: str, key: object) -> ArchiveLine | None:
        sql = "SELECT lines FROM staged WHERE shelf = ? AND key = ?"
        row = self._connection.execute(sql, [bucket, orjson.dumps(key)]).fetchone()
        return orjson.loads(row[0]) if row else None

    def lines(self, bucket: str) -> Iterator[ArchiveLine]:
        """Yield a bucket's lines by rank, and then as they were added."""
        try:
            cursor = self._connection.execute("SELECT lines FROM staged WHERE shelf = ? ORDER BY rank, rowid", [bucket])
            for (page,) in itertools.chain(cursor, [[self._pages[bucket]]]):
                yield from map(orjson.loads, page.splitlines())
        except sqlite3.Error as error:
            raise StorageError(str(error)) from error

    def close(self) -> None:
        self._connection.close()


@contextlib.contextmanager
def open_staging() -> Iterator[ValidatedLineStore]:
    try:
        with contextlib.closing(ValidatedLineStore()) as staging:
            yield staging
    except sqlite3.Error as error:
        raise StorageError(str(error)) from error
