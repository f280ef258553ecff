"""Restores, backups, and the copies that Kith makes unasked."""

import gzip
import shutil

import pytest

from init.backups.restore import restore
from repositories.db.engines import DATABASE_FILE
from repositories.privacy.data_copies import BACKUPS_ELSEWHERE, BACKUPS_FOLDER
from tests.erasure.support import WORD, confide, files_with, is_gone
from tests.released.pin import RELEASED
from tests.support.database import only_on_sqlite, query
from tests.support.process import kith

pytestmark = only_on_sqlite  # tests/scaling restores PostgreSQL


@pytest.fixture
def backup(world, tmp_path):
    async def make(name="backup.zip"):
        assert (await kith(world, "backup", tmp_path / name)).status == 0
        return tmp_path / name

    return make


async def go_back(world, source):
    await world.kill()
    restored = await restore(source, world.data_dir, world.clock())
    await world.start()
    return restored


async def test_a_restore_keeps_an_erasure_whatever_the_member_did_next(world, backup):
    await confide(world, world.cleo)
    file = await backup()
    await world.command(world.cleo, "privacy erase", confirm=True)
    await world.say(world.cleo, "afreshword")
    await world.command(world.cleo, "privacy optout")
    await world.say(world.cleo, "meanwhileword")
    await world.command(world.cleo, "privacy optin")

    await go_back(world, file)
    assert "Cleo: @Kith back again" in await world.prompt(text="back again", author=world.cleo)
    assert is_gone(world)
    assert is_gone(world, "meanwhileword")


async def test_opting_out_and_in_erases_nothing_in_a_restore(world, backup):
    await confide(world, world.cleo)
    await world.command(world.cleo, "privacy optout")
    file = await backup()
    await world.command(world.cleo, "privacy optin")

    await go_back(world, file)
    assert (await world.prompt()).count(WORD) == 2


async def test_a_restore_keeps_a_purge(world, backup):
    await confide(world, world.cleo)
    file = await backup()
    await world.command(world.ada, "group purge", confirm=True)

    await go_back(world, file)
    await world.prompt()
    assert is_gone(world)


async def test_a_restore_keeps_the_deletion_of_a_message(world, backup):
    regretted = await world.say(world.cleo, WORD)
    file = await backup()
    world.discord.delete(regretted)
    await world.settle()
    await world.kill()

    await restore(file, world.data_dir, world.clock())
    assert world.query("SELECT text FROM messages") == []


async def test_a_restore_keeps_the_wishes_of_a_group_that_is_newer_than_the_backup(world, backup):
    file = await backup()
    await confide(world, world.cleo)
    await world.command(world.cleo, "privacy erase", confirm=True)
    await world.command(world.ada, "privacy optout")

    await go_back(world, file)
    await world.say(world.ada, "adaword")
    await world.prompt()
    assert is_gone(world)
    assert is_gone(world, "adaword")


async def test_a_restore_reads_the_wishes_in_a_database_of_the_first_release(tmp_path):
    (tmp_path / DATABASE_FILE).write_bytes(gzip.decompress((RELEASED / "schema-25.sqlite3.gz").read_bytes()))
    query(tmp_path, "UPDATE members SET opted_out = 1 WHERE name = 'Cleo'")
    cleo = query(tmp_path, "SELECT id FROM members WHERE name = 'Cleo'")

    assert not (await restore(RELEASED / "backup-1.zip", tmp_path, 0)).lost_privacy_choices
    assert query(tmp_path, "SELECT id FROM members WHERE opted_out = 1") == cleo


async def test_what_a_newer_backup_replaces_is_cleaned(world, backup, tmp_path):
    await world.say(world.ben, "benword")
    await confide(world, world.cleo)
    await world.kill()
    old = shutil.copytree(world.data_dir, tmp_path / "old")
    await world.start()
    await world.command(world.cleo, "privacy erase", confirm=True)

    kept = (await restore(await backup(), old, world.clock())).replaced_folder
    assert not files_with(WORD, old)
    assert files_with("benword", kept)


async def test_an_erasure_spares_the_operators_own_files_and_says_that_there_are_backups(world, backup):
    async def is_told(command):
        return "has made backups" in (await world.command(world.ada, command, confirm=True)).text

    assert not await is_told("privacy erase")
    await confide(world, world.ada)
    file, backups = await backup(), world.data_dir / BACKUPS_FOLDER
    (world.data_dir / "mcp.json").write_text("{}")
    kept = (await go_back(world, file)).replaced_folder
    (killed := backups / ".kith-backup-abcdefgh").mkdir()
    (killed / "draft").write_text(WORD)

    assert await is_told("privacy erase")
    await world.kill()
    assert is_gone(world)
    assert [path.name for path in kept.iterdir()] == ["mcp.json"]

    (backups / BACKUPS_ELSEWHERE).unlink()
    await world.start()
    assert not await is_told("privacy erase")
    assert (await kith(world, "backup", own := backups / "before-upgrade.zip")).status == 0
    assert await is_told("group purge")
    assert own.exists()
