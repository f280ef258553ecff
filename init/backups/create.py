"""Writes a backup, while the bot may be running."""

import contextlib
import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import orjson

from init.backups.layout import ENGINE, FORMAT, MANIFEST, is_sqlite
from locales import SetupError
from repositories.db.engines import DATABASE_FILE, SIDE_FILES, open_engine
from repositories.db.folder_locks import shared_lock
from repositories.db.sqlite.engine import copy_database
from repositories.privacy.data_copies import BACKING_UP, note_backup


async def make_backup(
    data_dir: Path, database_url: str | None, parts: Mapping[str, Path], target: Path, now: int
) -> None:
    """Write a zip that only its owner can read, whole or not at all. The database in it is always SQLite."""
    _prepare(target, parts)
    with shared_lock(data_dir), tempfile.TemporaryDirectory(prefix=BACKING_UP, dir=target.parent) as folder:
        scratch = Path(folder)
        (draft := scratch / "draft").touch(0o600)
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                archive.writestr(MANIFEST, orjson.dumps({"format": FORMAT, "engine": ENGINE, "created_at": now}))
                # Twice, because a file that the snapshot names may be added just before it, or removed just after.
                _add_new_files(archive, parts, scratch)
                async with open_engine(data_dir, database_url) as database:  # unmigrated, for the Kith that wrote it
                    await database.snapshot(scratch / DATABASE_FILE)
                _add_new_files(archive, parts, scratch)
                archive.write(scratch / DATABASE_FILE, DATABASE_FILE)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    note_backup(data_dir, target)


def _prepare(target: Path, parts: Mapping[str, Path]) -> None:
    if target.exists():
        raise SetupError("backup.exists", path=target)
    if any(target.resolve().is_relative_to(path.resolve()) for path in parts.values()):
        raise SetupError("backup.inside", path=target)
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)


def _add_new_files(archive: zipfile.ZipFile, parts: Mapping[str, Path], scratch: Path) -> None:
    added = set(archive.namelist())
    for part, root in parts.items():
        for path in _files(root):
            if (name := Path(part, path.relative_to(root)).as_posix()) in added:
                continue
            with contextlib.suppress(FileNotFoundError):
                # A session or a plugin's database may be in use. What members upload is only ever copied.
                if part != "groups" and is_sqlite(path):
                    copy_database(path, copy := scratch / "copy")
                    archive.write(copy, name)
                    copy.unlink()
                else:
                    archive.write(path, name)


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        if not _is_side_file(path):
            yield path
    elif path.is_dir() and path.name != "__pycache__":
        with contextlib.suppress(FileNotFoundError):
            for child in sorted(path.iterdir()):
                yield from _files(child)


def _is_side_file(path: Path) -> bool:
    return path.name.endswith(SIDE_FILES) and Path(str(path).rpartition("-")[0]).is_file()
