"""Applies the numbered SQL files of this folder in order, and records them in `schema_versions`.

A blank line ends each statement. One that begins with the comment `Only on sqlite.` or `Only on postgresql.` is run on
that engine alone.
"""

import asyncio
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from locales import SetupError
from repositories.db.database import DatabaseEngine, StorageError, Transaction
from repositories.db.dialect import SQLITE, SqlDialect
from repositories.db.migrations.postgres_syntax import for_postgresql

log = logging.getLogger(__name__)
FOLDER = Path(__file__).parent
BEFORE_UPGRADE, UPGRADE_DRAFT = "before-upgrade.db", "before-upgrade.partial"
ONLY_ON = re.compile(r"-- Only on (\w+)\.")


async def migrate(database: DatabaseEngine, backups: Path) -> None:
    """Bring the schema up to date in one transaction. A database that is not new is first copied into `backups`."""
    if not await database.write(_create_if_new):
        return
    from filelock import AsyncFileLock

    try:
        await asyncio.to_thread(backups.mkdir, 0o700, exist_ok=True)
        # Or a second process might overwrite the copy with one of the upgraded database.
        async with AsyncFileLock(backups / "upgrade.lock", run_in_executor=False):
            if await database.write(_pending):
                await _keep_a_copy(database, backups / BEFORE_UPGRADE)
                await database.write(_apply)
    except (OSError, StorageError) as error:
        raise SetupError("backup.upgrade_failed", cause=error) from error


async def require_schema(database: DatabaseEngine) -> None:
    """Raise `StorageError` for a database that is not Kith's, which `migrate` would take for a new one."""
    await database.fetch("SELECT version FROM schema_versions")


async def is_outdated(database: DatabaseEngine) -> bool:
    applied = {version for (version,) in await database.fetch("SELECT version FROM schema_versions")}
    return not applied.issuperset(_scripts())


def statements(version: int, dialect: SqlDialect) -> Iterator[str]:
    for statement in _scripts()[version].read_text("utf-8").split(";\n\n"):
        if not (only := ONLY_ON.match(statement)) or only[1] == dialect.name:
            yield statement if dialect is SQLITE else for_postgresql(statement)


async def _keep_a_copy(database: DatabaseEngine, file: Path) -> None:
    """Copy the database. The copy replaces that of the upgrade before, and lasts until the next erasure."""
    draft = file.with_name(UPGRADE_DRAFT)
    draft.unlink(missing_ok=True)
    try:
        await database.snapshot(draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    log.info("database_copied_before_upgrade", extra={"fields": {"path": file}})


def _scripts() -> dict[int, Path]:
    return {int(path.name.partition("_")[0]): path for path in sorted(FOLDER.glob("*.sql"))}


async def _pending(tx: Transaction) -> dict[int, Path]:
    await tx.execute("CREATE TABLE IF NOT EXISTS schema_versions (version INTEGER PRIMARY KEY)")
    scripts, applied = _scripts(), {version for (version,) in await tx.fetch("SELECT version FROM schema_versions")}
    if applied - scripts.keys():
        raise SetupError("operator.database.newer", found=max(applied), known=max(scripts))
    return {version: script for version, script in scripts.items() if version not in applied}


async def _apply(tx: Transaction) -> None:
    for version in await _pending(tx):
        for statement in statements(version, tx.dialect):
            await tx.execute(statement)
        await tx.execute("INSERT INTO schema_versions (version) VALUES (:version)", version=version)


async def _create_if_new(tx: Transaction) -> dict[int, Path]:
    """Give a new database its whole schema. Return the migrations that are still pending."""
    if await _pending(tx) == _scripts():
        await _apply(tx)
    return await _pending(tx)
