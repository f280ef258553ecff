"""Puts a backup in the place of an installation's data, once it is known to be sound and nobody uses the data."""

import contextlib
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.memory.erasure import Eraser
from bot.memory.tying import give_name
from init.backups.layout import DATABASE_FILES, stamp
from init.backups.unpacking import unpack
from locales import Refusal
from repositories.database import StorageError
from repositories.engines import DATABASE_FILE, open_engine
from repositories.folder_locks import UNFINISHED_RESTORE, unused
from repositories.migrations import require_schema
from repositories.records import Member
from repositories.storage import BACKUPS_FOLDER, Storage, open_storage
from repositories.wishes import Wish, read_wishes


@dataclass(frozen=True)
class Restored:
    groups: int
    kept: Path | None = None  # what was replaced
    lost_wishes: bool = False  # the replaced database could not say who has opted out or been erased


async def restore(source: Path, data_dir: Path, now: int, *, dry_run: bool = False) -> Restored:
    backups = data_dir / BACKUPS_FOLDER
    for folder in (data_dir, backups):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        contextlib.nullcontext() if dry_run else unused(data_dir),
        tempfile.TemporaryDirectory(prefix="restoring-", dir=backups) as name,
    ):
        parts = unpack(source, staged := Path(name))
        async with _open_checked(staged) as storage:
            groups = len(await storage.directory.groups())
            if dry_run:
                return Restored(groups)
            wishes = await _wishes_in(data_dir)
            await _honour(wishes or (), storage, await _wishes_in(staged) or (), now)
        kept = _exchange((*DATABASE_FILES, *parts), staged, data_dir, now)
    return Restored(groups, kept, wishes is None)


@contextlib.asynccontextmanager
async def _open_checked(staged: Path) -> AsyncIterator[Storage]:
    try:
        async with open_engine(staged, None) as database:
            await database.verify()
            await require_schema(database)
    except StorageError as error:
        raise Refusal("backup.bad.database", cause=error) from error
    async with open_storage(staged, None) as storage:
        yield storage


async def _wishes_in(data_dir: Path) -> list[Wish] | None:
    """None if the database is damaged, which is a common reason to restore."""
    if not (data_dir / DATABASE_FILE).exists():
        return []
    try:
        async with open_engine(data_dir, None) as database:
            return await read_wishes(database)
    except StorageError:
        return None


async def _honour(wishes: Sequence[Wish], storage: Storage, known: Sequence[Wish], now: int) -> None:
    """Going back in time must not bring back someone who has since had themselves erased, or opted out."""
    groups, eraser = {group.id for group in await storage.directory.groups()}, Eraser(storage)
    honoured = {(each.group_id, each.member_id): each.erased_at or 0 for each in known}
    for wish in (each for each in wishes if each.group_id in groups):
        member = Member(wish.member_id, "")
        if wish.erased_at and wish.erased_at > honoured.get((wish.group_id, member.id), 0):
            await eraser.erase(wish.group_id, member, wish.erased_at + 1)
        if wish.opted_out_at is not None:
            await storage.group(wish.group_id).members.opt_out(member, wish.opted_out_at)
        for name_id in wish.name_ids:
            await give_name(eraser, wish.group_id, name_id, member, now)


def _exchange(names: Sequence[str], staged: Path, data_dir: Path, now: int) -> Path | None:
    """Return the folder of what was replaced, if anything was.

    The renames are undone if one fails. If the process dies instead, the marker keeps Kith from starting.
    """
    kept = Path(tempfile.mkdtemp(prefix=f"replaced-{stamp(now)}-", dir=data_dir / BACKUPS_FOLDER))
    moves = [(old / name, new / name) for old, new in ((data_dir, kept), (staged, data_dir)) for name in names]
    marker = data_dir / UNFINISHED_RESTORE
    with contextlib.ExitStack() as undo:
        if not marker.exists():
            marker.touch()
            undo.callback(marker.unlink)
        for old, new in moves:
            if old.exists() or old.is_symlink():
                old.rename(new)
                undo.callback(new.rename, old)
        undo.pop_all()
    marker.unlink()
    if any(kept.iterdir()):
        return kept
    kept.rmdir()
    return None
