"""Finds and removes the copies of the data that Kith made by itself, and keeps track of the operator's backups."""

import contextlib
from pathlib import Path

from repositories.db.database import StorageError
from repositories.db.engines import DATABASE_FILES, SIDE_FILES
from repositories.db.migrations import BEFORE_UPGRADE, UPGRADE_DRAFT
from repositories.files import GROUPS_FOLDER, remove_path

BACKUPS_FOLDER = "backups"
BEFORE_MOVE = "before-move.db"
REPLACED = "replaced-"  # begins the name of the folder in which a restore keeps what it replaced
RESTORING, BACKING_UP, MOVING = "restoring-", ".kith-backup-", "moving-"  # scratch folders, which a kill leaves behind
BACKUPS_ELSEWHERE = "elsewhere.txt"  # lists the backups that were written outside this folder
RANDOM = "?" * 8  # what `tempfile` adds to a name
# Narrow, because the operator keeps files of their own here. Their plugins, keys and sessions in `replaced-` stay too.
UNASKED = (
    *(
        f"{BACKUPS_FOLDER}/{name}{side}"
        for name in (BEFORE_UPGRADE, UPGRADE_DRAFT, BEFORE_MOVE)
        for side in ("", *SIDE_FILES)
    ),
    *(f"{BACKUPS_FOLDER}/{REPLACED}*-{RANDOM}/{name}" for name in (*DATABASE_FILES, GROUPS_FOLDER)),
    f"{BACKUPS_FOLDER}/{RESTORING}{RANDOM}/",
    f"{BACKUPS_FOLDER}/{BACKING_UP}{RANDOM}/",
    f"{MOVING}{RANDOM}/",
)


def remove_unasked_copies(data_dir: Path) -> None:
    """Remove the copies that upgrades, moves and restores left behind.

    They are removed and not cleaned, since one may be damaged, or have a schema that this release cannot write.
    """
    try:
        for path in [path for pattern in UNASKED for path in data_dir.glob(pattern)]:
            remove_path(path)
    except OSError as error:
        raise StorageError(str(error)) from error
    for folder in list(data_dir.glob(f"{BACKUPS_FOLDER}/{REPLACED}*")):
        with contextlib.suppress(OSError):
            folder.rmdir()


def note_backup(data_dir: Path, backup: Path) -> None:
    """Record a backup outside the backups folder, for `has_backups`. A full data folder does not fail the backup."""
    folder = data_dir / BACKUPS_FOLDER
    if backup.resolve().parent != folder.resolve() or backup.suffix != ".zip":
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            with (folder / BACKUPS_ELSEWHERE).open("a", encoding="utf-8", errors="replace") as listing:
                print(backup.resolve(), file=listing)


def has_backups(data_dir: Path) -> bool:
    folder = data_dir / BACKUPS_FOLDER
    return (folder / BACKUPS_ELSEWHERE).exists() or any(folder.glob("*.zip"))
