"""Moves an installation's database to the other engine, or to another server."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from locales import SetupError
from repositories.db.database import DatabaseEngine
from repositories.db.engines import DATABASE_FILE, DATABASE_FILES, open_engine, open_postgres
from repositories.db.folder_locks import exclusive_lock
from repositories.db.migrations import migrate
from repositories.privacy.data_copies import BACKUPS_FOLDER, BEFORE_MOVE, MOVING
from repositories.storage import Storage

TOTALS = "SELECT (SELECT COUNT(*) FROM groups), (SELECT COUNT(*) FROM messages)"


async def move_database(data_dir: Path, source_url: str | None, target_url: str | None) -> tuple[int, int]:
    """Move the data, and return how many groups and messages there are once all are searchable. No URL means SQLite."""
    with exclusive_lock(data_dir), tempfile.TemporaryDirectory(prefix=MOVING, dir=data_dir) as scratch:
        copy = Path(scratch, DATABASE_FILE)
        async with _opened(data_dir, source_url) as source:
            await source.snapshot(copy)
        if target_url:
            await _load(copy, target_url, data_dir)
        else:
            await asyncio.to_thread(copy.rename, data_dir / DATABASE_FILE)
        async with _opened(data_dir, target_url) as target:
            await _index(Storage(target, data_dir))
            [(groups, messages)] = await target.fetch(TOTALS)
        if not source_url:
            await asyncio.to_thread(_keep_as_backup, copy, data_dir)
    return groups, messages


def _keep_as_backup(copy: Path, data_dir: Path) -> None:
    """Keep the old SQLite database where an erasure finds it."""
    (backups := data_dir / BACKUPS_FOLDER).mkdir(mode=0o700, exist_ok=True)
    copy.replace(backups / BEFORE_MOVE)
    for name in DATABASE_FILES:
        (data_dir / name).unlink(missing_ok=True)


@contextlib.asynccontextmanager
async def _opened(data_dir: Path, url: str | None) -> AsyncIterator[DatabaseEngine]:
    async with open_engine(data_dir, url) as database:
        await migrate(database, data_dir / BACKUPS_FOLDER)
        yield database


async def _load(file: Path, url: str, data_dir: Path) -> None:
    async with open_postgres(url) as target:
        await migrate(target, data_dir / BACKUPS_FOLDER)
        if await target.fetch("SELECT 1 FROM groups UNION SELECT 1 FROM mappings"):
            raise SetupError("moving.not_empty")
        await target.load(file)


async def _index(storage: Storage) -> None:
    for group_id in await storage.search_index.groups_to_index():
        await storage.group(group_id).index.catch_up()
    await storage.search_index.dequeue_embedded()
