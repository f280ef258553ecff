import pytest

from repositories.db.cache import GroupCache
from repositories.db.scope import GroupScopedDatabase
from repositories.groups.settings import WHOLE_GROUP
from tests.support.database import open_storage

INSERT = "INSERT INTO notes (group_id, text) VALUES (:group, :text)"
SELECT = "SELECT text FROM notes WHERE group_id = :group"


@pytest.fixture
def family(database):
    return GroupScopedDatabase(database, GroupCache(), "family")


@pytest.fixture
async def two_storages(tmp_path):
    async with open_storage(tmp_path) as here, open_storage(tmp_path) as there:
        yield here, there


async def test_a_scope_sees_only_its_own_group(database, family):
    office = GroupScopedDatabase(database, GroupCache(), "office")
    await family.execute(INSERT, text="job hunting")
    await office.execute(INSERT, text="deadline")

    assert await family.fetch(SELECT) == [("job hunting",)]
    assert await office.fetch(SELECT) == [("deadline",)]


@pytest.mark.parametrize("sql", ["DELETE FROM notes", "DELETE FROM notes WHERE text <> :group_name"])
@pytest.mark.parametrize(
    "run",
    [
        lambda tx, sql: tx.fetch(sql, group_name=""),
        lambda tx, sql: tx.execute(sql, group_name=""),
        lambda tx, sql: tx.execute_many(sql, [{"group_name": ""}]),
    ],
    ids=["fetch", "execute", "execute_many"],
)
async def test_a_statement_without_the_group_is_refused(family, run, sql):
    await family.execute(INSERT, text="kept")

    for enter in (family.read, family.write):
        with pytest.raises(ValueError, match="must use :group"):
            await enter(lambda tx: run(tx, sql))
    assert await family.fetch(SELECT) == [("kept",)]


async def test_a_caller_cannot_name_another_group(database, family):
    with pytest.raises(TypeError):
        await family.execute(INSERT, group="office", text="one")
    await family.write(lambda tx: tx.execute_many(INSERT, [{"group": "office", "text": "many"}]))

    assert await database.fetch("SELECT group_id, text FROM notes") == [("family", "many")]


async def test_a_write_shows_at_once_here_and_after_a_refresh_elsewhere(two_storages):
    here, there = two_storages
    await here.group("family").profile.ensure("Family", None, now=1)
    ours, theirs = (storage.group("family").settings for storage in two_storages)

    for zone in ("Europe/Lisbon", "Asia/Tokyo"):
        before = await ours.all()
        assert await theirs.all() == before
        await ours.put(WHOLE_GROUP, "timezone", zone)
        assert await ours.all() == {WHOLE_GROUP: {"timezone": zone}}
        assert await theirs.all() == before

        await there.directory.refresh()
        assert await theirs.all() == {WHOLE_GROUP: {"timezone": zone}}


async def test_a_refresh_keeps_the_cache_of_groups_that_did_not_change(two_storages):
    here, there = two_storages
    await here.group("office").profile.ensure("Office", None, now=1)
    await there.directory.refresh()
    cached = await there.group("office").settings.all()

    await here.group("family").profile.ensure("Family", None, now=2)
    await there.directory.refresh()

    assert await there.group("office").settings.all() is cached


async def test_a_refresh_takes_in_moved_conversations_and_new_names(two_storages):
    here, there = two_storages
    family, office = [await here.group(name).profile.ensure(name, None, now=1) for name in ("family", "office")]
    await here.directory.map("discord:1", family, now=2)
    await there.directory.refresh()
    assert there.directory.conversations("family") == ["discord:1"]
    assert await there.group("office").profile.get() == office

    await here.directory.map("discord:1", office, now=3)
    await here.directory.rename("office", "Work")
    await there.directory.refresh()

    assert there.directory.conversations("family") == []
    assert there.directory.mapping("discord:1").group_name == "Work"
    assert (await there.group("office").profile.get()).name == "Work"
