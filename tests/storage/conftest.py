import asyncio
import sys
from pathlib import Path

import pytest

from repositories.db.sqlite.engine import SqliteDatabase


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.sqlite3"


@pytest.fixture
async def database(path):
    database = await SqliteDatabase.open(path)
    await database.execute("CREATE TABLE notes (group_id TEXT, text TEXT UNIQUE)")
    yield database
    await database.close()


@pytest.fixture
async def start_process():
    """Starts a job of `other_process.py`, which then waits for a path on its standard input."""
    processes, pipe = [], asyncio.subprocess.PIPE

    async def start(*arguments):
        script = Path(__file__).with_name("other_process.py")
        process = await asyncio.create_subprocess_exec(sys.executable, script, *arguments, stdin=pipe, stdout=pipe)
        processes.append(process)
        assert (await process.stdout.readline()).strip() == b"ready"
        return process

    yield start
    for process in processes:
        if process.returncode is None:
            process.kill()
            await process.wait()
