"""Imported WhatsApp chats, and the members whose names they hold."""

import json
from datetime import UTC

import pytest

from bot.core.clock import DAY, to_datetime
from init.backups.restore import restore
from tests.support.database import only_on_sqlite
from tests.support.discord_objects import File
from tests.support.process import kith
from tests.transfer.archives import export_of, import_archive

CHAT = """\
18/03/2022, 14:56 - Benny: the boat is called Marigold
18/03/2022, 14:57 - Aunt C: cleoword
18/03/2022, 14:58 - Mum: adaword
"""


async def import_chat(world, name, text):
    (path := world.data_dir.parent / name).write_text(text, "utf-8")
    return json.loads((await kith(world, "import", path, "--group", "Harbour", "--json")).out)


def said(world):
    sql = "SELECT a.name, m.text FROM messages m JOIN members a ON a.id = m.author_id WHERE m.rule = 'imported'"
    return sorted(world.query(sql))


async def test_tied_names_are_recalled_hidden_and_erased_as_their_members_are(world):
    for person in (world.ada, world.ben, world.cleo):
        await world.say(person, "morning")
    await world.configure(timezone="Asia/Tokyo")
    await world.command(world.cleo, "privacy erase", confirm=True)
    report = await import_chat(world, "WhatsApp Chat with Family.txt", CHAT)
    assert report["first"] == "2022-03-18T05:56:00.000+00:00"

    assert "Benny: 2022-03-18 to 2022-03-18, messages: 1" in (await world.command(world.ada, "names list")).text
    assert len(await world.suggest(world.ada, "names tie", name="ben")) == 1
    assert len(await world.suggest(world.ada, "names tie", name="Benny", member="ben")) == 1
    await world.command(world.ben, "names tie", name="Mum", member="Ben", confirm=True)
    assert "No member is called" in (await world.command(world.ada, "names tie", name="Benny", member="Bne")).text
    preview = await world.command(world.ada, "names tie", name="benny", member=f"<@{world.ben.id}>")
    assert [name for name, _ in said(world)] == ["Aunt C", "Benny", "Mum"]
    await world.click(preview, "Tie")
    assert "Marigold" in (await world.command(world.ben, "privacy view")).text

    preview = await world.command(world.ada, "names tie", name="Aunt C", member=f"discord:{world.cleo.id}")
    assert "will be deleted: 1" in preview.text
    await world.click(preview, "Tie")
    await world.command(world.ada, "privacy optout")
    assert "is now Ada" in (await kith(world, "names", "--group", "Harbour", "--tie", "Mum", "Ada", "--yes")).out
    assert "found nothing" in (await world.command(world.ben, "memory search", query="adaword")).text
    assert "Ben" in (await world.command(world.ben, "memory search", query="Marigold")).text

    tomorrow = f"{to_datetime(world.clock() + DAY, UTC):%d/%m/%Y, %H:%M}"
    report = await import_chat(
        world, "WhatsApp Chat with Family (1).txt", f"{CHAT}{tomorrow} - Benny: sold\n{tomorrow} - Mum: oh"
    )
    assert report["added"] == 1
    assert said(world) == [("Ada", "adaword"), ("Ben", "sold"), ("Ben", "the boat is called Marigold")]
    await world.command(world.ben, "privacy erase", confirm=True)
    assert not any(word in world.stored_bytes() for word in (b"Marigold", b"cleoword", b"Aunt C"))


async def test_a_tie_is_undone_with_its_later_imports_but_never_to_get_round_an_opt_out(world):
    for person in (world.ben, world.cleo):
        await world.say(person, "morning")
    await import_chat(world, "WhatsApp Chat with Family.txt", CHAT)
    for name, member in (("Benny", "Ben"), ("Mum", "Ben"), ("Aunt C", "Cleo")):
        await world.command(world.ada, "names tie", name=name, member=member, confirm=True)
    await import_chat(world, "WhatsApp Chat with Family.txt", f"{CHAT}19/03/2022, 09:00 - Mum: later\n")
    await world.command(world.cleo, "privacy optout")

    assert "can be undone" in (await world.command(world.ada, "names untie", name="Aunt C")).text
    assert "no longer Ben" in (await world.command(world.ada, "names untie", name="mum")).text
    assert "Mum" not in (await world.command(world.ben, "names view")).text
    await world.command(world.ben, "privacy erase", confirm=True)

    assert said(world) == [("Cleo", "cleoword"), ("Mum", "adaword"), ("Mum", "later")]
    assert "Mum" in (await world.command(world.ada, "memory search", query="adaword")).text
    assert world.query("SELECT tied_name FROM messages WHERE tied_name IS NOT NULL") == [("Aunt C",)]


@only_on_sqlite
async def test_neither_an_archive_nor_a_backup_from_before_a_tie_undoes_an_erasure(world):
    await world.say(world.ben, "morning")
    [group] = await world.storage.directory.groups()
    await import_archive(world.storage, group, CHAT.encode())
    archive, backup = await export_of(world.storage, group), world.data_dir.with_name("backup.zip")
    await kith(world, "backup", backup)
    await world.command(world.ada, "names tie", name="Benny", member="Ben", confirm=True)
    await world.command(world.ben, "privacy erase", confirm=True)

    for replaces in (False, True):
        await import_archive(world.storage, group, archive, replaces=replaces)
        assert not any(word in world.stored_bytes() for word in (b"Marigold", b"Benny"))
    await world.kill()
    await restore(backup, world.data_dir, world.clock())
    assert not any(word in world.stored_bytes() for word in (b"Marigold", b"Benny"))
    assert said(world) == [("Aunt C", "cleoword"), ("Mum", "adaword")]


@pytest.mark.parametrize("name", ["WhatsApp Chat with Us.txt", "_chat.txt"])
async def test_a_renamed_chat_is_recognised_by_its_overlap(world, name):
    async def imported(name, text):
        return (await world.command(world.ada, "import", file=File(name, text.encode()), confirm=True)).text

    await imported("WhatsApp Chat with Family.txt", CHAT)
    assert "WhatsApp is open" in await imported("other.txt", CHAT.replace("2022", "2021"))
    summary = await imported(name, CHAT + "19/03/2022, 09:00 - Mum: ok\n" * 2)

    assert "Added 2 of 5" in summary
    assert "Family is open" in summary
