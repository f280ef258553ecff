"""Unpacks a backup into a temporary data folder, where it can be checked."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import orjson

from init.backups.layout import ENGINE, FORMAT, MANIFEST, PARTS, is_sqlite
from locales import Refusal
from repositories.db.engines import DATABASE_FILE, DATABASE_FILES

LARGEST_MANIFEST = 1 << 16


def unpack(source: Path, folder: Path) -> Sequence[str]:
    """Unpack into `folder`, and return the parts that the backup replaces, even by lacking them. Raises `Refusal`.

    The source is a zip, a folder that an earlier restore kept, or a database alone.
    """
    parts: Sequence[str] = PARTS
    if source.is_dir():
        for path in filter(Path.exists, (source / name for name in (*DATABASE_FILES, *PARTS))):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
    elif is_sqlite(source):
        parts = ()
        for name in DATABASE_FILES:
            if (path := Path(f"{source}{name.removeprefix(DATABASE_FILE)}")).exists():
                shutil.copyfile(path, folder / name)
    else:
        _unzip(source, folder)
    if not (folder / DATABASE_FILE).is_file() or not is_sqlite(folder / DATABASE_FILE):
        raise Refusal("backup.bad.no_database")
    return parts


def _unzip(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            _check_manifest(archive)
            members = [each for each in archive.infolist() if not each.is_dir() and each.filename != MANIFEST]
            if (size := sum(each.file_size for each in members)) > (free := shutil.disk_usage(folder).free):
                raise Refusal("backup.bad.no_room", size=size, free=free)
            for member in members:
                _extract(archive, member, folder)
    # `zipfile` raises RuntimeError for a member that is encrypted, or packed by a method that it lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise Refusal("backup.bad.damaged", cause=error) from error


def _check_manifest(archive: zipfile.ZipFile) -> None:
    if MANIFEST not in archive.namelist():
        raise Refusal("backup.bad.foreign")
    with archive.open(MANIFEST) as file:
        manifest = orjson.loads(file.read(LARGEST_MANIFEST))
    if not isinstance(manifest, dict):
        raise Refusal("backup.bad.foreign")
    if (manifest.get("format"), manifest.get("engine")) != (FORMAT, ENGINE):
        raise Refusal("backup.bad.newer", format=manifest.get("format"), engine=manifest.get("engine"))


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> None:
    """Write one member, always as a plain file, so that no link can lead a later member elsewhere."""
    steps, target = member.filename.split("/"), folder / member.filename
    if (
        steps[0] not in (DATABASE_FILE, *PARTS)
        or ".." in steps
        or not target.resolve().is_relative_to(folder.resolve())
    ):
        raise Refusal("backup.bad.path", name=member.filename)
    for parent in reversed(target.relative_to(folder).parents):
        (folder / parent).mkdir(mode=0o700, exist_ok=True)
    is_program = member.external_attr >> 16 & 0o100
    target.touch(0o700 if is_program else 0o600)
    with archive.open(member) as packed, target.open("wb") as file:
        shutil.copyfileobj(packed, file)
        file.flush()
        os.fsync(file.fileno())
