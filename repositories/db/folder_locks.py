"""Locks that decide which processes may use a data folder at the same time.

Each lock is an empty SQLite file: its locks can be shared, work on every system, and end with their process.
"""

import contextlib
import sqlite3
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from locales import SetupError

USE_LOCK, RUN_LOCK = "use.lock", "run.lock"
UNFINISHED_RESTORE = "restore-unfinished"  # exists only while files are being exchanged
TIMEOUT_SECONDS = 0.2


@contextlib.contextmanager
def shared_lock(data_dir: Path) -> Iterator[None]:
    """Take the lock that every process holds while it has the database open."""
    with _hold(data_dir, USE_LOCK, "BEGIN", "backup.lock.restoring"):
        if (data_dir / UNFINISHED_RESTORE).exists():
            raise SetupError("backup.lock.unfinished", path=data_dir.absolute())
        yield


def exclusive_lock(data_dir: Path) -> contextlib.AbstractContextManager[None]:
    """Take the folder for this process alone. Fails if another has the database open, and keeps others out."""
    return _hold(data_dir, USE_LOCK, "BEGIN EXCLUSIVE", "backup.lock.in_use")


@contextlib.asynccontextmanager
async def run_lock(data_dir: Path) -> AsyncIterator[None]:
    """Let only one bot run on the folder, since two would both answer every message."""
    with _hold(data_dir, RUN_LOCK, "BEGIN EXCLUSIVE", "backup.lock.running"):
        yield


@contextlib.contextmanager
def _hold(data_dir: Path, name: str, begin: str, refusal: str) -> Iterator[None]:
    path = data_dir.absolute()
    with contextlib.ExitStack() as held:
        try:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            connection = sqlite3.connect(path / name, timeout=TIMEOUT_SECONDS, isolation_level=None)
            held.callback(connection.close)
            for sql in ("PRAGMA journal_mode = OFF", begin, "SELECT 1 FROM sqlite_master"):
                connection.execute(sql)
        except (OSError, sqlite3.Error) as error:
            is_busy = isinstance(error, sqlite3.Error) and error.sqlite_errorname.startswith("SQLITE_BUSY")
            raise SetupError(refusal if is_busy else "operator.data_dir.unwritable", path=path, cause=error) from error
        yield
