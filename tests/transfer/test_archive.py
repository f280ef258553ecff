"""A group leaves whole, and arrives with its past."""

import asyncio
import contextlib
import json
import sqlite3
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given
from hypothesis import strategies as st

from bot.memory.erasure import DataEraser
from repositories.audience.predicate import Audience
from repositories.db.engines import DATABASE_FILE
from repositories.groups.group import Group
from repositories.groups.identities import MEMBER_COLUMNS
from repositories.memory.facts import NewFact
from repositories.provenance import Provenance
from repositories.records import AdmissionVerdict, Disposition, Member, NewMessage
from repositories.transfer.archive.table import ArchiveSection
from repositories.transfer.archive.tables import BY_NAME, LEFT_OUT, MESSAGES, TABLES
from repositories.transfer.import_journal import ImportJournal
from repositories.transfer.imports import ImportRun
from tests.released.pin import RELEASED
from tests.support.database import copy_installation, only_on_sqlite, open_storage
from tests.support.model import Refuses
from tests.support.process import kith
from tests.support.seeded import seeded
from tests.transfer.archives import contents, entries, export_of, fill, import_archive, lines

NEW = Group("new", "New", None)
ARCHIVE = RELEASED / "archive-1.zip"
OF_THE_INSTALLATION = {
    *("schema_versions", "installation_state", "groups", "group_revisions", "spending_days", "command_receipts"),
    *("seen_chats", "reply_windows", "person_aliases", "last_revision", "discord_webhooks", "absences"),
}
# All that may still name an erased member: none of it holds their name or their words.
OUTLIVES_ERASURE = {"members", "name_ties", "access_rules", "cooldowns"}
PEOPLE = st.sampled_from([Member(f"discord:{number}", name) for number, name in enumerate(("Inês", "", '"\n'))])
STEPS = st.tuples(
    st.sampled_from(["say", "say", "say", "fact", "note", "delete", "window", "erase", "pause"]),
    PEOPLE,
    st.text(max_size=20),
    st.integers(1, 5),
)


@only_on_sqlite
async def test_every_table_and_column_is_archived_or_has_a_reason_not_to_be(tmp_path):
    async with open_storage(tmp_path):
        with contextlib.closing(sqlite3.connect(tmp_path / DATABASE_FILE)) as database:
            schema = database.execute(
                """SELECT t.name, group_concat(c.name) FROM sqlite_master t, pragma_table_info(t.name) c
                   WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'
                   AND t.name NOT LIKE 'message_index%' GROUP BY 1"""
            ).fetchall()
            purged = database.execute(
                """SELECT t.name FROM sqlite_master t, pragma_foreign_key_list(t.name) k
                   WHERE k."table" = 'groups' AND k.on_delete = 'CASCADE'"""
            ).fetchall()
    columns = {name: set(listed.split(",")) for name, listed in schema if name not in OF_THE_INSTALLATION}

    assert columns.keys() == BY_NAME.keys() | LEFT_OUT.keys(), "declare it in repositories/transfer/archive/tables.py"
    assert columns.keys() - {"mappings", "erasures", "purges"} == {name for (name,) in purged}
    for table in TABLES:
        archived = {each.name for each in table.all_columns if each.is_stored}
        assert columns[table.name] == {"group_id", *archived, *table.omitted}, table.name
        assert not any(name.startswith("sealed_") for name in archived)
        assert {(table.name, field) for field in table.member_fields} <= set(MEMBER_COLUMNS)


async def test_a_group_moves_whole_and_its_replies_can_still_be_swiped(world):
    await fill(world)
    path, old = world.data_dir.parent / "harbour.zip", world.data_dir
    await kith(world, "export", path, "--group", "Harbour")
    archive = path.read_bytes()
    assert [table.name for table in TABLES if not lines(archive, table.name)] == [], "add a row to `fill`"
    assert b"sealedword" not in b"".join(entries(archive).values())
    await world.kill()

    world.data_dir = old.with_name("elsewhere")
    report = json.loads((await kith(world, "import", path, "--group", "Harbour", "--json")).out)
    await world.start()
    [group] = await world.storage.directory.groups()
    assert (report["format"], report["facts"], report["warnings"]) == ("kith-archive", 3, [])
    assert contents(await export_of(world.storage, group)) == contents(archive)
    assert not (await import_archive(world.storage, group, archive)).added.keys() - {"provenance", "provenance_sources"}
    assert contents(await export_of(world.storage, group)) == contents(archive)

    await world.command(world.ben, "swipe previous")
    await world.settle()
    assert world.general.replies[-1].text.startswith("First answer.")
    world.model.will("Third answer.")
    await world.command(world.ben, "retry")
    await world.settle()
    assert world.general.replies[-1].text.startswith("Third answer.")
    assert "Petrel" in world.model.requests[-1].text
    prompt = await world.prompt(text="where is the cabin key?")
    assert all(words in prompt for words in ("Ben sails", "paint the hull", "Leixões", "heron"))
    assert not any(words in prompt for words in ("staffword", "stafffact", "a mistake"))


async def test_erasure_reaches_every_table_and_no_import_undoes_it(world):
    await fill(world)
    [group] = await world.storage.directory.groups()
    archive, ben = await export_of(world.storage, group), world.ben.id
    await import_archive(world.storage, group, archive, replaces=True)
    assert contents(await export_of(world.storage, group)) == contents(archive)

    world.clock.advance(60_000)
    await world.command(world.ben, "privacy erase", confirm=True)
    await world.command(world.cleo, "privacy optout")
    assert not list(world.data_dir.rglob("*.zip"))
    for replaces in (None, False, True):
        if replaces is not None:
            await import_archive(world.storage, group, archive, replaces=replaces)
        left = entries(await export_of(world.storage, group))
        assert {name for name in (*BY_NAME, *LEFT_OUT) if ben in str(world.query(f"SELECT * FROM {name}"))} <= (
            OUTLIVES_ERASURE
        )
        gone = (b"Petrel", b"heron", b"red cap", b"cleoword", b"Second answer", b"Launch")
        assert not any(words in b"".join(left.values()) for words in gone)
        assert b"a picture" not in world.stored_bytes()
    await import_archive(world.storage, NEW, await export_of(world.storage, group))
    wishes = "SELECT id, opted_out, erased_at FROM members WHERE group_id = '{}' ORDER BY id"
    assert world.query(wishes.format(NEW.id)) == world.query(wishes.format(group.id))


async def test_a_gap_in_the_swipes_is_kept_and_its_number_is_not_used_again(world):
    async def retry(*script):
        world.model.will(*script)
        await world.command(world.ben, "retry")
        await world.settle()

    await world.say(world.ben, "@bot hello")
    await retry(Refuses(400))
    await retry("Second.")
    await retry(Refuses(400))
    [group] = await world.storage.directory.groups()
    archive = await export_of(world.storage, group)
    await retry("Third.")
    positions = world.query("SELECT position, text FROM swipes ORDER BY 1")
    assert positions[-1][0] > len(positions)

    await world.kill()
    world.data_dir = world.data_dir.with_name("elsewhere")
    async with open_storage(world.data_dir) as storage:
        await import_archive(storage, group, archive)
    await world.start()
    await retry("Third.")
    assert world.query("SELECT position, text FROM swipes ORDER BY 1") == positions


async def _live(storage, steps):
    [group] = await storage.directory.groups()
    store = storage.group(group.id)
    here = (await store.conversations.all())[0].id
    for number, (step, person, text, at) in enumerate(steps):
        now, said = 1000 + number, await store.timeline.find(here, str(number - 1))
        by = Provenance(here, person, now, (said,) if said else ())
        if step == "say":
            await store.timeline.append(
                NewMessage(here, str(number), person, text, now + at, AdmissionVerdict(Disposition.RUN, ""))
            )
        elif step == "fact":
            await store.facts.add(NewFact(text, None, by), 100)
        elif step == "note":
            await store.notes.put(str(at), {text.replace("\0", ""): at}, by, 8000)
        elif step == "delete":
            await store.timeline.delete(here, [str(number - at)])
        elif step == "window" and said:
            await store.conversations.move_window(here, said.position)
        elif step == "erase":
            await DataEraser(storage).erase(group.id, person, now)
        elif step == "pause":
            await store.members.opt_out(person, now)
            await store.members.opt_in(person, now)
    return await export_of(storage, group)


async def test_export_import_export_gives_the_same(world):
    await fill(world)
    await world.kill()

    async def round_trip(folder, steps):
        async with open_storage(copy_installation(world.data_dir, folder / "a")) as storage:
            first = await _live(storage, steps)
        async with open_storage(folder / "b") as storage:
            await import_archive(storage, NEW, first)
            assert contents(await export_of(storage, NEW)) == contents(first)

    @seeded(10, phases=[Phase.generate])
    @given(st.lists(STEPS, min_size=5, max_size=25))
    def holds(steps):
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(round_trip(Path(folder), steps))

    await asyncio.to_thread(holds)


async def test_the_next_start_takes_back_an_import_whose_process_ended(tmp_path, monkeypatch):
    async def crash(*_):
        raise InterruptedError

    async with open_storage(tmp_path) as storage:
        with monkeypatch.context() as patched:
            patched.setattr(ImportRun, "finish", crash)
            patched.setattr(ImportJournal, "settle", lambda _: asyncio.sleep(0))
            with pytest.raises(InterruptedError):
                await import_archive(storage, NEW, ARCHIVE.read_bytes())
        assert lines(await export_of(storage, NEW), "swipes")

    async with open_storage(tmp_path) as storage:
        assert await storage.directory.groups() == []
    assert not [path for path in (tmp_path / "groups").rglob("*") if path.is_file()]


async def test_a_replace_undoes_changes_to_the_parts_that_the_archive_has_and_keeps_a_snapshot(tmp_path):
    archive = ARCHIVE.read_bytes()
    said = lines(archive, "messages")[-1]
    here, person = said["conversation_id"], Member("discord:1", "Rui")
    async with open_storage(tmp_path) as storage:
        store = storage.group(NEW.id)
        await import_archive(storage, NEW, archive)
        whole, memories = (
            await export_of(storage, NEW),
            await export_of(storage, NEW, parts=frozenset({ArchiveSection.MEMORIES})),
        )
        await store.facts.add(NewFact("a later fact", None, Provenance(here, person, 5)), 100)
        await store.timeline.append(NewMessage(here, "1", person, "later", 5, AdmissionVerdict(Disposition.RUN, "")))
        await store.timeline.edit(here, said["platform_id"], "changed", said["sent_at"] + 1)

        imported = await import_archive(storage, NEW, memories, replaces=True)
        assert "a later fact" not in [fact.text for fact in await store.facts.current(Audience(None))]
        assert await store.timeline.find(here, "1")
        assert b"a later fact" in entries(imported.snapshot.read_bytes())["facts.jsonl"]

        await import_archive(storage, NEW, whole, replaces=True)
        assert lines(await export_of(storage, NEW), MESSAGES.name) == lines(whole, MESSAGES.name)
