"""Replaces an installation's data with a backup, once the backup is verified and nobody uses the data."""

import contextlib
import tempfile
import zipfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.memory.erasure import DataEraser
from bot.memory.name_linking import assign_name
from init.backups.layout import file_timestamp
from init.backups.unpack import unpack
from locales import Refusal, SetupError
from repositories.db.database import StorageError
from repositories.db.engines import DATABASE_FILE, DATABASE_FILES, open_engine
from repositories.db.folder_locks import UNFINISHED_RESTORE, exclusive_lock
from repositories.db.migrations import is_outdated, migrate, require_schema
from repositories.privacy.data_copies import BACKUPS_FOLDER, REPLACED, RESTORING, note_backup
from repositories.privacy.opt_outs import PrivacyRecords, read_privacy_records
from repositories.records import Member
from repositories.storage import Storage, open_storage


@dataclass(frozen=True)
class RestoreResult:
    """What a restore did: how many groups it brought back, and where the old data went."""

    groups: int
    replaced_folder: Path | None = None  # what was replaced
    lost_privacy_choices: bool = False  # the replaced database could not say who has opted out or been erased


async def restore(
    source: Path, data_dir: Path, now: int, *, database_url: str | None = None, dry_run: bool = False
) -> RestoreResult:
    """Make the backup the SQLite database in `data_dir`, and apply the opt-outs and erasures made since.

    A database at `database_url` is only read, for those.
    """
    backups = data_dir / BACKUPS_FOLDER
    for folder in (data_dir, backups):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        contextlib.nullcontext() if dry_run else exclusive_lock(data_dir),
        tempfile.TemporaryDirectory(prefix=RESTORING, dir=backups) as name,
    ):
        parts = unpack(source, staged := Path(name))
        async with _open_checked(staged) as storage:
            if dry_run:
                return RestoreResult(len(await storage.directory.groups()))
            present, in_backup = (
                await _privacy_records_in(data_dir, database_url),
                await _privacy_records_in(staged) or PrivacyRecords(),
            )
            await _reapply(present or PrivacyRecords(), storage, in_backup, now)
            await storage.dashboard_sessions.remove_all()  # some will have signed out since
            groups = len(await storage.directory.groups())
        replaced_folder = _swap_in((*DATABASE_FILES, *parts), staged, data_dir, now)
        if replaced_folder and present and (present.is_unfinished or in_backup.erased_more_than(present)):
            await _erase_from_replaced(replaced_folder, in_backup, now)
    if zipfile.is_zipfile(source):
        note_backup(data_dir, source)
    return RestoreResult(groups, replaced_folder, present is None)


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


async def _privacy_records_in(data_dir: Path, database_url: str | None = None) -> PrivacyRecords | None:
    """Read a database's privacy records without changing it. Return None if it is damaged or unreachable."""
    if not database_url and not (data_dir / DATABASE_FILE).exists():
        return PrivacyRecords()
    try:
        async with open_engine(data_dir, database_url) as database:
            if not await is_outdated(database):
                return await read_privacy_records(database)
            with tempfile.TemporaryDirectory(prefix=RESTORING, dir=data_dir / BACKUPS_FOLDER) as name:
                await database.snapshot((scratch := Path(name)) / DATABASE_FILE)
                async with open_engine(scratch, None) as copy:
                    await migrate(copy, scratch)
                    return await read_privacy_records(copy)
    except (StorageError, SetupError):
        return None


async def _reapply(records: PrivacyRecords, storage: Storage, known: PrivacyRecords, now: int) -> None:
    """Going back in time must not bring back what has since been hidden or deleted. `known` are the storage's own."""
    eraser = DataEraser(storage)
    for group_id, purged_at in records.purges.items():
        if purged_at > known.purges.get(group_id, 0):
            await storage.erasures.request_purge(group_id, purged_at)
    await storage.delete_erased()
    for group in records.groups:  # one that is newer than the backup will be read again from its platform
        await storage.group(group.id).profile.ensure(group.name, group.home_id, now)
    for (group_id, member_id), consent in records.consents.items():
        await storage.group(group_id).members.adopt(Member(member_id, ""), consent)
    group_ids = {group.id for group in await storage.directory.groups()}
    for (group_id, conversation_id), deleted in records.tombstones.items():
        had = known.tombstones.get((group_id, conversation_id), {})
        if group_id in group_ids and (new := {key: sent_at for key, sent_at in deleted.items() if key not in had}):
            await storage.group(group_id).timeline.adopt_tombstones(conversation_id, new)
    for (group_id, name_id), member_id in records.name_links.items():
        await assign_name(eraser, group_id, name_id, Member(member_id, ""), now)
    await eraser.finish()


async def _erase_from_replaced(replaced_folder: Path, records: PrivacyRecords, now: int) -> None:
    """What was replaced may be the older of the two, or in the middle of an erasure."""
    if (replaced_folder / DATABASE_FILE).exists():
        async with open_storage(replaced_folder, None) as storage:
            await _reapply(records, storage, await _privacy_records_in(replaced_folder) or PrivacyRecords(), now)


def _swap_in(names: Sequence[str], staged: Path, data_dir: Path, now: int) -> Path | None:
    """Return the folder of what was replaced, if anything was.

    The renames are undone if one fails. If the process dies instead, the marker keeps Kith from starting.
    """
    replaced_folder = Path(tempfile.mkdtemp(prefix=f"{REPLACED}{file_timestamp(now)}-", dir=data_dir / BACKUPS_FOLDER))
    moves = [
        (old / name, new / name) for old, new in ((data_dir, replaced_folder), (staged, data_dir)) for name in names
    ]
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
    if any(replaced_folder.iterdir()):
        return replaced_folder
    replaced_folder.rmdir()
    return None
