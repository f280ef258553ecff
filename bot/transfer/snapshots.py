"""Backs a group up as an archive before an import replaces anything, and writes exports to disk."""

import asyncio
import os
from datetime import UTC
from pathlib import Path

from bot.core.clock import to_datetime
from bot.transfer.archive.exporter import ArchiveExporter, ExportResult
from bot.transfer.sillytavern_chat.exporter import SillyTavernChatExporter
from repositories.db.database import StorageError
from repositories.files import SNAPSHOTS_FOLDER
from repositories.groups.group import Group
from repositories.storage import GroupStore
from repositories.transfer.archive.selection import ArchiveSelection

KEPT = 5


async def take_snapshot(store: GroupStore, group: Group, now: int) -> Path:
    folder = store.files.path(SNAPSHOTS_FOLDER)
    path = folder / f"{to_datetime(now, UTC):%Y%m%d-%H%M%S}-{now % 1000:03}.zip"
    try:
        await export_atomically(ArchiveExporter(store, group, ArchiveSelection()), path, now, make_folders=True)
        for old in sorted(folder.glob("*.zip"))[:-KEPT]:
            old.unlink()
    except OSError as error:
        raise StorageError(str(error)) from error
    return path


async def export_atomically(
    exporter: ArchiveExporter | SillyTavernChatExporter, path: Path, now: int, *, make_folders: bool = False
) -> ExportResult:
    """Write an export to a file that appears complete or not at all, and that only its owner can read."""
    for folder in reversed(path.parents[:3]) if make_folders else ():
        folder.mkdir(mode=0o700, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            written = await exporter.write(file, now)
            file.flush()
            await asyncio.to_thread(os.fsync, file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return written
