"""The journal that makes an import all or nothing, although it takes many transactions.

Each batch is committed with the keys of its rows. The last transaction deletes those steps; if it never comes, whoever
next holds the import lock deletes the rows instead.
"""

import asyncio
import contextlib
import sqlite3
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson

from repositories.db.database import Database, StorageError, Transaction
from repositories.db.scope import GroupRepository
from repositories.files import GroupFiles
from repositories.privacy.consent import HAS_PRIVACY_CHOICES
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import BY_NAME, CONVERSATIONS, MEMBERS, TABLES

GROUP = "groups"  # the step of an import that made its group
LOCK_FILE = "import.lock"
MAPPED = "SELECT conversation_id FROM mappings WHERE group_id = :group"
NAMED_MEMBERS = " UNION ".join(
    [
        f"SELECT id FROM members WHERE group_id = :group AND {HAS_PRIVACY_CHOICES}",
        *(
            f"SELECT {field} FROM {each.name} WHERE group_id = :group"
            for each in TABLES
            for field in each.member_fields
        ),
    ]
)


async def note_step(tx: Transaction, table_name: str, keys: Sequence[object], *, of_files: bool = False) -> None:
    await tx.execute(
        "INSERT INTO import_steps (group_id, table_name, of_files, keys) VALUES (:group, :name, :of_files, :keys)",
        name=table_name,
        of_files=int(of_files),
        keys=orjson.dumps(keys).decode(),
    )


@dataclass(frozen=True, slots=True)
class ImportJournal(GroupRepository):
    """Undoes an unfinished import from the steps that it recorded, and removes the files that no row names."""

    _files: GroupFiles

    async def settle(self) -> None:
        """Delete the rows of an import that did not finish, and remove the files that no row names."""
        latest = "SELECT seq, table_name, of_files, keys FROM import_steps WHERE group_id = :group ORDER BY seq DESC"
        while steps := await self._db.fetch(f"{latest} LIMIT 1"):
            [(seq, name, of_files, keys)] = steps
            if of_files:
                await self._remove_strays(BY_NAME[name], orjson.loads(keys))
            await self._take_back(seq, name, [] if of_files else orjson.loads(keys))

    async def _remove_strays(self, table: ArchiveTable, names: Sequence[str]) -> None:
        kept = {name for (name,) in await self._db.fetch(f"SELECT id FROM {table.name} WHERE group_id = :group")}
        for name in set(names) - kept:
            await self._files.remove(table.folder or "", name)

    async def _take_back(self, seq: int, name: str, keys: Sequence[Sequence[object]]) -> None:
        async def work(tx: Transaction) -> None:
            await tx.execute("DELETE FROM import_steps WHERE group_id = :group AND seq = :seq", seq=seq)
            if name == GROUP:
                await tx.execute(f"DELETE FROM groups WHERE id = :group AND NOT EXISTS ({MAPPED})")
                return
            table = BY_NAME[name]
            rows: list[ArchiveLine] = [dict(zip(table.key_fields, key, strict=True)) for key in keys]
            if table in (CONVERSATIONS, MEMBERS):  # the live bot may have come to rely on them
                in_use = {each for (each,) in await tx.fetch(MAPPED if table is CONVERSATIONS else NAMED_MEMBERS)}
                rows = [row for row in rows if row["id"] not in in_use]
            await tx.execute_many(f"DELETE FROM {name} WHERE {table.same_row}", rows)

        await self._db.write_cached(work)


@dataclass(frozen=True)
class InstallationImportRepository:
    """Holds the lock that allows one import at a time, and finds the groups with an unfinished one."""

    _db: Database
    _data_dir: Path

    async def unsettled(self) -> list[str]:
        """The ids of the groups with an import that is running, or has broken off."""
        return [group_id for (group_id,) in await self._db.fetch("SELECT DISTINCT group_id FROM import_steps")]

    @contextlib.asynccontextmanager
    async def lock(self, timeout_seconds: float = 0) -> AsyncIterator[bool]:
        """Try to take the import lock, and yield whether it was free.

        It is SQLite's lock on an empty file, which always ends with its process.
        """
        try:
            connection = sqlite3.connect(self._data_dir / LOCK_FILE, timeout_seconds, check_same_thread=False)
        except sqlite3.Error as error:
            raise StorageError(str(error)) from error
        with contextlib.closing(connection):
            yield await asyncio.to_thread(_try_to_lock, connection)


def _try_to_lock(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise StorageError(str(error)) from error
        return False
    return True
