"""What users stored with a release opens, whole, in every later one."""

import contextlib
import gzip
import json
import sqlite3

import pytest

from repositories.db import migrations
from repositories.db.engines import DATABASE_FILE, open_postgres
from repositories.groups.group import Group
from repositories.storage import open_storage as open_storage_at
from tests.released.pin import RELEASED, add_new, checksum, pinned
from tests.support.database import database_url, only_on_postgres, only_on_sqlite, open_storage, query
from tests.support.process import kith
from tests.transfer.archives import contents, entries, export_of, import_archive, lines


def samples(kind):
    return pytest.mark.parametrize("sample", sorted(RELEASED.glob(f"{kind}-*")), ids=lambda path: path.name)


def said(data_dir):
    with contextlib.closing(sqlite3.connect(data_dir / DATABASE_FILE)) as database:
        return [database.execute(f"SELECT text FROM {name} ORDER BY 1").fetchall() for name in ("messages", "facts")]


def expected_lines(archive):
    """By table. The choice of a preset has become a setting since the first format."""
    manifest = json.loads(entries(archive)["manifest.json"])
    return manifest["tables"] | {"settings": manifest["tables"]["settings"] + (manifest["version"] == 1)}


def test_no_released_migration_or_sample_has_changed():
    assert {path: checksum(path) for path in pinned()} == pinned(), "write a new migration, or add a new sample"


def test_a_new_migration_comes_after_the_released_ones():
    scripts = sorted(migrations.FOLDER.glob("*.sql"))
    released = [path for path in scripts if path in pinned()]

    assert len(released) >= 24
    assert scripts[: len(released)] == released


def test_pinning_never_replaces_a_sample(tmp_path):
    add_new({"archive-1.zip": b"released"}, tmp_path)
    add_new({"archive-1.zip": b"today's", "archive-2.zip": b"today's"}, tmp_path)

    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == [b"released", b"today's"]


@samples("archive")
async def test_a_released_archive_imports_whole(tmp_path, sample):
    archive, group = sample.read_bytes(), Group("new", "New", None)
    async with open_storage(tmp_path) as storage:
        await import_archive(storage, group, archive)
        imported = await export_of(storage, group)

    tables = expected_lines(archive)
    assert {table: len(lines(imported, table)) for table in tables} == tables
    assert [line["text"] for line in lines(imported, "messages")] == [
        each["text"] for each in lines(archive, "messages")
    ]


@only_on_sqlite
@samples("schema")
async def test_a_released_database_upgrades_whole(tmp_path, sample):
    (tmp_path / DATABASE_FILE).write_bytes(gzip.decompress(sample.read_bytes()))
    before = said(tmp_path)
    its_tables = {name for (name,) in query(tmp_path, "SELECT name FROM sqlite_master WHERE type = 'table'")}
    async with open_storage(tmp_path) as storage:
        await storage.verify()
        [group] = await storage.directory.groups()
        upgraded = await export_of(storage, group)

    assert said(tmp_path) == before
    counts = json.loads(entries(upgraded)["manifest.json"])["tables"]
    assert [table for table, count in counts.items() if not count and table in its_tables] == []


@only_on_postgres
@samples("schema")
async def test_a_released_database_upgrades_on_postgresql_as_on_sqlite(tmp_path, sample, monkeypatch):
    (on_sqlite := tmp_path / "on_sqlite").mkdir()
    (file := on_sqlite / DATABASE_FILE).write_bytes(gzip.decompress(sample.read_bytes()))
    schema = int(sample.name.removeprefix("schema-").partition(".")[0])
    released = {number: path for number, path in migrations._scripts().items() if number <= schema}
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "_scripts", lambda: released)
        async with open_postgres(database_url(tmp_path)) as database:
            await migrations.migrate(database, tmp_path)
            await database.load(file)

    async with open_storage(tmp_path) as upgraded, open_storage_at(on_sqlite, None) as expected:
        [group] = await upgraded.directory.groups()
        assert contents(await export_of(upgraded, group)) == contents(await export_of(expected, group))


@only_on_sqlite
async def test_the_first_database_and_archive_hold_the_same_group(tmp_path):
    archive, new = (RELEASED / "archive-1.zip").read_bytes(), Group("new", "New", None)
    (tmp_path / DATABASE_FILE).write_bytes(gzip.decompress((RELEASED / "schema-25.sqlite3.gz").read_bytes()))
    async with open_storage(tmp_path) as storage, open_storage(tmp_path / "elsewhere") as elsewhere:
        [group] = await storage.directory.groups()
        await import_archive(elsewhere, new, archive)
        upgraded, imported = await export_of(storage, group), await export_of(elsewhere, new)

    tables = expected_lines(archive)
    assert {table: len(lines(upgraded, table)) for table in tables} == tables
    assert lines(upgraded, "messages") == lines(imported, "messages")
    assert lines(upgraded, "settings") == lines(imported, "settings")


@only_on_sqlite
@samples("backup")
async def test_a_released_backup_is_restored(stage, sample):
    assert (await kith(stage, "restore", sample)).status == 0

    found = await kith(stage, "recall", "boat", "--group", "Harbour", "--json")
    assert "Petrel" in json.loads(found.out)[0]["text"]
    assert any(b"under the heron" in path.read_bytes() for path in stage.data_dir.glob("groups/**/*") if path.is_file())
