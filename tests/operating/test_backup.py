import contextlib
import shutil
import sqlite3
import zipfile
from pathlib import Path

import pytest

from init.backups.create import make_backup
from init.backups.layout import MANIFEST, locations
from init.backups.restore import restore
from init.environment import Environment
from locales import Catalog, Refusal, SetupError
from repositories.db import migrations
from repositories.db.engines import DATABASE_FILE
from repositories.db.folder_locks import UNFINISHED_RESTORE, run_lock
from repositories.db.migrations import BEFORE_UPGRADE
from repositories.storage import open_storage
from tests.support.database import only_on_sqlite
from tests.support.discord_objects import File
from tests.support.process import kith

pytestmark = only_on_sqlite  # tests/scaling has those of PostgreSQL

TEXTS = Catalog().default


def files(data_dir):
    paths = [path for path in data_dir.rglob("*") if path.is_file() and path.suffix != ".lock"]
    return {path.relative_to(data_dir): path.read_bytes() for path in paths}


async def put(data_dir, value):
    async with open_storage(data_dir, None) as storage:
        await storage.state.put("key", value)


async def get(data_dir):
    async with open_storage(data_dir, None) as storage:
        return await storage.state.get("key")


@pytest.fixture
async def saved(tmp_path):
    """A data folder that says "new", and a backup of it that says "old"."""
    data_dir, file = tmp_path / "data", tmp_path / "backup.zip"
    await put(data_dir, "old")
    await make_backup(data_dir, None, locations(Environment(data_dir=data_dir)), file, 0)
    await put(data_dir, "new")
    return data_dir, file


async def test_a_backup_of_a_running_bot_comes_back_but_for_those_who_left(world, tmp_path):
    data_dir, file = world.data_dir, tmp_path / "backup.zip"
    for person, word in ((world.ada, "adaword"), (world.ben, "benword"), (world.cleo, "cleoword")):
        await world.say(person, word)
    await world.command(world.ada, "docs add", file=File("rules.txt", b"no shoes"))
    (data_dir / "whatsapp").mkdir()
    (data_dir / "secret.key").write_text("k" * 40)
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "notes.md").write_text("mine")
    with contextlib.closing(sqlite3.connect(data_dir / "whatsapp" / "session.sqlite3")) as session:
        session.executescript("PRAGMA journal_mode = WAL; CREATE TABLE keys AS SELECT 'devicekey'")
        made = await kith(world, "backup", file, PLUGINS_DIR=str(tmp_path / "plugins"))
    assert "holds secrets" in made.out
    assert file.stat().st_mode & 0o077 == 0

    await world.command(world.ben, "privacy erase", confirm=True)
    await world.command(world.cleo, "privacy optout")
    await world.say(world.ada, "laterword")
    with pytest.raises(SetupError, match="in_use"):
        await restore(file, data_dir, 0)
    assert (await restore(file, data_dir, 0, dry_run=True)).groups == 1
    await world.kill()
    for part in ("groups", "whatsapp"):
        shutil.rmtree(data_dir / part)
    restored = await kith(world, "restore", file)

    assert "What it replaced is in" in restored.out
    assert sorted(world.query("SELECT text FROM messages")) == [("adaword",), ("cleoword",)]
    assert all(each in world.stored_bytes() for each in (b"devicekey", b"k" * 40))
    assert [path.read_bytes() for path in data_dir.glob("groups/*/documents/*")] == [b"no shoes"]
    assert (data_dir / "plugins" / "notes.md").read_text() == "mine"
    await world.start()
    prompt = await world.prompt(author=world.ada)
    assert [word in prompt for word in ("adaword", "benword", "cleoword")] == [True, False, False]


async def test_a_restore_can_be_undone_and_mends_a_damaged_database(saved):
    data_dir, file = saved
    kept = (await restore(file, data_dir, 0)).replaced_folder
    assert await get(data_dir) == "old"
    await restore(kept, data_dir, 0)
    assert await get(data_dir) == "new"

    (data_dir / DATABASE_FILE).write_bytes(b"rubbish" * 999)
    (data_dir / UNFINISHED_RESTORE).touch()
    with pytest.raises(SetupError, match="unfinished"):
        await get(data_dir)
    assert (await restore(file, data_dir, 0)).lost_privacy_choices
    assert await get(data_dir) == "old"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members: members.pop(MANIFEST), "not a Kith backup"),
        (lambda members: members.update({MANIFEST: '{"format": 2}'}), "Upgrade Kith"),
        (lambda members: members.update({DATABASE_FILE: b""}), "no database"),
        (lambda members: members.update({DATABASE_FILE: members[DATABASE_FILE][:9000]}), "database is damaged"),
        (lambda members: members.update({"groups/../../../out": "x"}), "does not belong in a data folder"),
    ],
)
async def test_a_bad_backup_changes_nothing(saved, change, cause):
    data_dir, file = saved
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    before = files(data_dir)

    with pytest.raises(Refusal) as refusal:
        await restore(file, data_dir, 0)

    assert cause in refusal.value.explain(TEXTS)
    assert files(data_dir) == before


async def test_a_restore_that_fails_half_way_is_taken_back(saved, monkeypatch):
    (data_dir, file), rename = saved, Path.rename

    def failing(old, new):
        if old.parent.name.startswith("restoring-"):
            raise PermissionError
        return rename(old, new)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(PermissionError):
        await restore(file, data_dir, 0)

    assert await get(data_dir) == "new"


async def test_an_upgrade_is_all_or_nothing_and_leaves_a_copy_to_go_back_to(tmp_path, monkeypatch):
    data_dir, scripts = tmp_path / "data", shutil.copytree(migrations.FOLDER, tmp_path / "scripts")
    await put(data_dir, "old")
    assert not (data_dir / "backups").exists()
    upgrade = "UPDATE installation_state SET value = value || ' upgraded';\n\n"

    with monkeypatch.context() as newer_kith:
        newer_kith.setattr(migrations, "FOLDER", scripts)
        (scripts / "9000_next.sql").write_text(upgrade + "NONSENSE")
        with pytest.raises(SetupError, match="upgrade_failed"):
            await get(data_dir)
        (scripts / "9000_next.sql").write_text(upgrade)
        assert await get(data_dir) == "old upgraded"

    with pytest.raises(SetupError, match="newer"):
        await restore(data_dir / DATABASE_FILE, tmp_path / "other", 0)
    await restore(data_dir / "backups" / BEFORE_UPGRADE, data_dir, 0)
    assert await get(data_dir) == "old"


async def test_a_second_bot_on_one_folder_is_refused(stage):
    async with run_lock(stage.data_dir):
        second = await kith(stage, "run")

    assert second.status == 1
    assert "already running" in second.err
