"""Stores a group's files under `DATA_DIR/groups/<group id>/<subfolder>/<name>`."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from repositories.db.database import StorageError

T = TypeVar("T")
MEGABYTE = 1 << 20
GROUPS_FOLDER = "groups"
SNAPSHOTS_FOLDER = "snapshots"  # the subfolder for the archives that are made before a replacing import


class GroupFiles:
    """Reads, writes and removes the files in one group's folder.

    Folders are made when they are needed, so one that went missing is simply empty.
    """

    def __init__(self, data_dir: Path, group_id: str) -> None:
        self._data_dir, self._group_id = data_dir, group_id

    async def write(self, subfolder: str, name: str, data: bytes) -> None:
        def work(path: Path) -> None:
            for folder in reversed(path.parents[:3]):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())

        await self._at([subfolder, name], work)

    async def read(self, subfolder: str, name: str) -> bytes | None:
        return await self._at([subfolder, name], lambda path: path.read_bytes() if path.exists() else None)

    async def remove(self, subfolder: str, name: str) -> None:
        def work(path: Path) -> None:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()

        await self._at([subfolder, name], work)

    async def remove_all(self, *subfolder: str) -> None:
        await self._at([*subfolder], remove_path)

    def path(self, *names: str) -> Path:
        return self._data_dir.joinpath(GROUPS_FOLDER, *map(_path_step, [self._group_id, *names]))

    async def _at(self, names: list[str], work: Callable[[Path], T]) -> T:
        path = self.path(*names)
        try:
            return await asyncio.to_thread(work, path)
        except OSError as error:
            raise StorageError(str(error)) from error


def remove_path(path: Path) -> None:
    """Remove a file or a folder, even if another process is removing it too."""
    while path.exists():
        with contextlib.suppress(FileNotFoundError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _path_step(name: str) -> str:
    """Escape an id for use as one path segment, so that it cannot lead to another folder."""
    if not name:
        raise ValueError("a file or folder needs a name")
    return quote(name, safe="").replace(".", "%2E")
