import contextlib
import sqlite3

import pytest

from locales import Catalog, SetupError
from repositories.db.engines import DATABASE_FILE
from repositories.storage import open_storage

PAGE = 4096


@pytest.fixture
async def file(tmp_path):
    async with open_storage(tmp_path, None) as storage:
        await storage.state.put("key", "value")
    return tmp_path / DATABASE_FILE


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def refusal_of(data_dir):
    before = contents(data_dir)
    with pytest.raises(SetupError) as refusal:
        async with open_storage(data_dir, None) as storage:
            await storage.verify()
    assert contents(data_dir) == before
    return refusal.value.explain(Catalog().default)


async def test_a_database_opens_again_with_its_data(file):
    async with open_storage(file.parent, None) as storage:
        await storage.verify()
        assert await storage.state.get("key") == "value"


async def test_a_newer_schema_is_refused_with_nothing_changed(file):
    with contextlib.closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("INSERT INTO schema_versions (version) VALUES (9999)")

    assert "newer Kith (schema 9999" in await refusal_of(file.parent)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"Dear diary, " * 500,
        lambda content: content[: len(content) // 2],
        lambda content: content[:100] + b"\xff" * (len(content) - 100),
        lambda content: content[:-PAGE] + b"\xff" * PAGE,
    ],
    ids=["another kind of file", "truncated", "overwritten", "one bad page"],
)
async def test_a_corrupt_file_is_refused_with_nothing_changed(file, damage):
    file.write_bytes(damage(file.read_bytes()))

    assert "restore it from a backup" in await refusal_of(file.parent)


async def test_a_data_dir_that_cannot_be_created_is_explained(file):
    with pytest.raises(SetupError, match=r"data_dir\.unwritable"):
        async with open_storage(file / "data", None):
            pass


@pytest.mark.slow
async def test_two_processes_can_create_the_database_at_the_same_moment(tmp_path, start_process):
    processes = [await start_process("open") for _ in range(2)]

    for attempt in range(15):  # a race is not lost every time
        data_dir = tmp_path / str(attempt)
        for process in processes:
            process.stdin.write(f"{data_dir}\n".encode())
        assert [(await process.stdout.readline()).strip() for process in processes] == [b"ready"] * 2

        with contextlib.closing(sqlite3.connect(data_dir / DATABASE_FILE)) as connection:
            signatures = connection.execute("SELECT COUNT(*) FROM installation_state WHERE key LIKE 'opened by %'")
            assert signatures.fetchone() == (2,)
