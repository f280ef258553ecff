"""Opens the engine that holds an installation's data: PostgreSQL if there is a URL, and otherwise SQLite."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from locales import SetupError
from repositories.db.database import DatabaseEngine
from repositories.db.sqlite.engine import SqliteDatabase

if TYPE_CHECKING:
    from repositories.db.postgres.engine import PostgresDatabase

DATABASE_FILE = "kith.sqlite3"
SIDE_FILES = ("-wal", "-shm", "-journal")  # SQLite's, beside a database
DATABASE_FILES = tuple(DATABASE_FILE + suffix for suffix in ("", *SIDE_FILES))
POSTGRES_SCHEMES = ("postgresql://", "postgres://")


def open_engine(data_dir: Path, database_url: str | None) -> contextlib.AbstractAsyncContextManager[DatabaseEngine]:
    """Open the database without migrating it. Raises `StorageError`."""
    return open_postgres(database_url) if database_url else _open_sqlite(data_dir / DATABASE_FILE)


@contextlib.asynccontextmanager
async def _open_sqlite(file: Path) -> AsyncIterator[DatabaseEngine]:
    database = await SqliteDatabase.open(file)
    try:
        yield database
    finally:
        await database.close()


@contextlib.asynccontextmanager
async def open_postgres(url: str) -> AsyncIterator["PostgresDatabase"]:
    try:
        from repositories.db.postgres.engine import PostgresDatabase
    except ModuleNotFoundError as error:
        raise SetupError("operator.database.no_driver") from error
    database = PostgresDatabase(url)
    try:
        await database.verify()
        yield database
    finally:
        await database.close()
