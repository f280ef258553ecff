"""`kith migrate`, and backups of PostgreSQL."""

import contextlib
import gzip
import json
import sqlite3

import pytest

from repositories.db.engines import DATABASE_FILE
from repositories.privacy.data_copies import BACKUPS_FOLDER, BEFORE_MOVE
from tests.released.pin import RELEASED
from tests.support.database import database_url, only_on_postgres
from tests.support.process import kith

FULL_DATABASE = RELEASED / "schema-25.sqlite3.gz"
DERIVED = ("message_index", "sqlite_", "unindexed_messages", "unembedded_messages", "search_groups")


def contents(file):
    with contextlib.closing(sqlite3.connect(file)) as database:
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        kept = (name for (name,) in names if not name.startswith(DERIVED))
        return {name: sorted(map(repr, database.execute(f"SELECT * FROM {name}"))) for name in kept}


@only_on_postgres
async def test_an_installation_moves_to_postgresql_and_back_unchanged(stage):
    stage.data_dir.mkdir()
    (file := stage.data_dir / DATABASE_FILE).write_bytes(gzip.decompress(FULL_DATABASE.read_bytes()))
    url = database_url(stage.data_dir)

    assert (await kith(stage, "migrate", "--to", url, DATABASE_URL="")).status == 0
    assert not file.exists()
    (stage.data_dir / BACKUPS_FOLDER / BEFORE_MOVE).rename(file)
    assert "already contains a Kith installation" in (await kith(stage, "migrate", "--to", url, DATABASE_URL="")).err
    assert "exists already" in (await kith(stage, "migrate", "--to", "sqlite")).err
    before = file.rename(file.with_name("before"))
    assert (await kith(stage, "migrate", "--to", "sqlite")).status == 0
    assert contents(file) == contents(before)


@only_on_postgres
async def test_a_backup_of_postgresql_is_restored_moved_and_goes_on(world, tmp_path):
    await world.say(world.ben, "the spare key is under the gnome")
    await world.say(world.cleo, "cleoword")
    await world.prompt()
    assert (await kith(world, "backup", backup := tmp_path / "backup.zip")).status == 0
    await world.command(world.cleo, "privacy erase", confirm=True)
    await world.kill()
    old_url, world.data_dir = database_url(world.data_dir), tmp_path / "elsewhere"

    assert "kith migrate" in (await kith(world, "restore", backup, DATABASE_URL=old_url)).out
    assert (await kith(world, "migrate", "--to", database_url(world.data_dir), DATABASE_URL="")).status == 0
    found = json.loads((await kith(world, "recall", "spare key", "--group", "Harbour", "--json")).out)
    assert "gnome" in found[0]["text"]
    await world.start()
    assert "gnome" in await world.prompt()
    assert world.general.shown == ["Okay.", "Okay."]
    assert not world.query("SELECT 1 FROM messages WHERE text = 'cleoword'")


@pytest.mark.parametrize(("target", "advice"), [("mysql://kith:hunter2@db", "postgresql://"), ("sqlite", "nothing")])
async def test_a_wrong_move_is_explained(stage, target, advice):
    result = await kith(stage, "migrate", "--to", target, DATABASE_URL="")

    assert (result.status, advice in result.err, "hunter2" in result.err) == (1, True, False)
