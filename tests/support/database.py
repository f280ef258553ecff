"""The tests' databases. They are PostgreSQL's if TEST_POSTGRES_URL names a server: one for each data folder."""

import asyncio
import contextlib
import hashlib
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import asyncpg
import pytest

from repositories import storage
from repositories.db.engines import DATABASE_FILE
from repositories.db.sqlite.connections import PRAGMAS

SERVER = os.environ.get("TEST_POSTGRES_URL")
only_on_sqlite = pytest.mark.skipif(bool(SERVER), reason="it is about SQLite alone")
only_on_postgres = pytest.mark.skipif(not SERVER, reason="TEST_POSTGRES_URL is not set; `make test-postgres` sets it")
_made = {}  # names, by data folder
_blank = []  # the bytes of a new SQLite database or the name of a PostgreSQL one, once one has been made


def database_url(data_dir, template="template1"):
    """None on SQLite."""
    if not SERVER:
        return None
    if data_dir not in _made:
        _made[data_dir] = f"kith_{hashlib.md5(bytes(data_dir)).hexdigest()}"
        on_server(SERVER, f"CREATE DATABASE {_made[data_dir]} TEMPLATE {template}")
    return urlsplit(SERVER)._replace(path=_made[data_dir]).geturl()


def copy_installation(data_dir, target):
    database_url(target, template=_made.get(data_dir))
    return shutil.copytree(data_dir, target)


def drop_databases():
    while _made:
        on_server(SERVER, f"DROP DATABASE {_made.popitem()[1]} WITH (FORCE)")


async def skip_migrating(data_dir):
    """Give a folder without a database a copy of a new one."""
    if (data_dir / DATABASE_FILE).exists() or data_dir in _made:
        return
    if not _blank:
        async with storage.open_storage(data_dir, database_url(data_dir)):
            pass
        if SERVER:
            on_server(SERVER, f"CREATE DATABASE blank_{os.getpid()} TEMPLATE {_made[data_dir]}")
        _blank.append(f"blank_{os.getpid()}" if SERVER else (data_dir / DATABASE_FILE).read_bytes())
    elif SERVER:
        database_url(data_dir, template=_blank[0])
    else:
        data_dir.mkdir(0o700, parents=True, exist_ok=True)
        (data_dir / DATABASE_FILE).touch(0o600)
        (data_dir / DATABASE_FILE).write_bytes(_blank[0])


@contextlib.asynccontextmanager
async def open_storage(data_dir):
    await skip_migrating(data_dir)
    async with storage.open_storage(data_dir, database_url(data_dir)) as opened:
        yield opened


def query(data_dir, sql):
    if url := database_url(data_dir):
        return on_server(url, sql)
    with contextlib.closing(sqlite3.connect(data_dir / DATABASE_FILE)) as connection, connection:
        for pragma in PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection.execute(sql).fetchall()


def columns(data_dir):
    """Pairs of a table and a column."""
    if SERVER:
        return query(
            data_dir,
            """SELECT table_name, column_name FROM pg_tables, information_schema.columns
               WHERE schemaname = 'public' AND table_schema = schemaname AND table_name = tablename""",
        )
    return query(
        data_dir, "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    )


def stored_bytes(data_dir):
    """All that the installation keeps. Of PostgreSQL that is its rows, since its files are its own business."""
    stored = [path.read_bytes() for path in data_dir.rglob("*") if path.is_file()]
    if SERVER:
        tables = [name for (name,) in query(data_dir, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        rows = query(data_dir, " UNION ALL ".join(f"SELECT CAST(t AS TEXT) FROM {name} t" for name in tables))
        stored += [row.encode() for (row,) in rows]
    return b"".join(stored)


def on_server(url, sql):
    async def run():
        connection = await asyncpg.connect(url)
        try:
            return list(map(tuple, await connection.fetch(sql)))
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as elsewhere:  # the test's own loop is running
        return elsewhere.submit(asyncio.run, run()).result()
