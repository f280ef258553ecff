"""/export and /import, where neither the file nor the person is trusted."""

import pytest

from bot.commands.admin import transfer
from bot.platforms.discord import interactions
from bot.services import progress
from repositories.transfer.imports import ImportRun
from tests.support.discord_objects import File
from tests.support.loopback import eventually
from tests.support.model import Gate
from tests.transfer.archives import edited, entries, fill, lines


async def exported(world, user, **options):
    answer = await world.command(user, "export", **options)
    assert answer.is_private
    [data] = answer.files.values()
    return data


async def imported(world, user, data, channel=None, **options):
    return (await world.command(user, "import", channel, file=File("a.zip", data), confirm=True, **options)).text


def has(data, words):
    return words.encode() in b"".join(entries(data).values())


async def test_an_export_holds_what_was_asked_for_and_can_be_read(world, monkeypatch):
    staff = await fill(world)
    await world.command(world.ada, "group audience", staff, audience="restricted")

    everything, mine = await exported(world, world.ada), await exported(world, world.ben)
    config, memories = [await exported(world, world.ada, what=what) for what in ("config", "memories")]

    assert has(everything, "cleoword")
    assert not any(has(everything, words) for words in ("staff", "sealedword"))
    assert all(has(mine, words) for words in ("benword", "Ben sails", "red cap", "check the ropes", "heron"))
    assert not any(has(mine, words) for words in ("cleoword", "Cleo", "First answer", "Leixões", "Lisbon"))
    assert [has(config, "Lisbon"), has(config, "Ben sails"), has(memories, "Ben sails")] == [True, False, True]
    assert not has(memories, "benword")
    assert not (await world.command(world.ben, "export", what="everything")).files
    monkeypatch.setattr(transfer, "LARGEST_EXPORT", 1000)
    assert "kith export archive.zip --group" in (await world.command(world.ada, "export")).text

    await world.command(world.ada, "memory add", text="a later fact")
    assert "replaced" in await imported(world, world.ada, everything, mode="replace")
    kept = {text for (text,) in world.query("SELECT text FROM facts UNION SELECT text FROM schedules")}
    assert kept == {"stafffact", "Ben sails on Sundays", "a mistake", "check the ropes"}
    assert world.query("SELECT 1 FROM messages WHERE text = 'staffword'")


async def test_an_import_into_another_server_is_previewed_and_reaches_nothing_else(world):
    await fill(world)
    archive, rui = await exported(world, world.ada), world.discord.user("Rui")
    deck = world.discord.channel(world.discord.server("Marina", admins=[rui]), "deck")
    await world.start()
    await world.say(world.cleo, "hello", deck)
    [(marina,)] = world.query("SELECT id FROM groups WHERE name = 'Marina'")
    forged = [each | {"name": "Forged", "opted_out": 1} for each in lines(archive, "members") if each["name"] == "Cleo"]
    archive = edited(archive, members=[each for each in lines(archive, "members") if each["name"] != "Cleo"] + forged)

    def ours(sql):
        return world.query(f"SELECT {sql} group_id = '{marina}'")

    assert "staff is restricted and deck is open" in await imported(world, rui, archive, deck, map="staff=here")
    preview = await world.command(rui, "import", deck, file=File("a.zip", archive), map="general=here")
    assert "nothing was changed" in preview.text
    assert ours("text FROM facts WHERE") == []
    done = await world.click(preview, "Import")

    assert "could not have set here yourself: 1" in done.text
    assert ours("1 FROM schedules WHERE") == ours("1 FROM reply_parts WHERE") == []
    assert ours(f"name, opted_out FROM members WHERE id = 'discord:{world.cleo.id}' AND") == [("Cleo", 0)]
    assert {key.partition(":")[0] for (key,) in ours("id FROM conversations WHERE name = 'staff' AND")} == {
        "discord-export"
    }
    assert (
        "imported file"
        in (await world.command(rui, "why", deck, message=lines(archive, "messages")[-1]["platform_id"])).text
    )
    world.model.will("Anew.")
    await world.command(rui, "retry", deck)
    await world.settle()
    assert deck.replies[-1].text.startswith("Anew.")
    prompt = await world.prompt(deck, "staffword or stafffact?", rui)
    assert "Ben sails" in prompt
    assert prompt.count("staffword") == prompt.count("stafffact") == 1
    assert "Added 0 of" in await imported(world, rui, archive, deck, map="general=here")
    assert "no import to confirm" in (await world.click(preview, "Import")).text


async def test_a_member_imports_only_their_own_data_and_within_the_limits(world):
    await fill(world)
    everything, mine = await exported(world, world.ada), await exported(world, world.ben)
    await world.command(world.ada, "group purge", confirm=True)
    await world.configure(fact_limit=1)
    await world.command(world.ada, "memory add", text="full")

    assert "another member's" in await imported(world, world.cleo, mine)
    assert "admin" in await imported(world, world.ben, everything, mode="replace")
    assert "`fact_limit` is 1" in await imported(world, world.ben, everything)
    assert world.query("SELECT text FROM messages") == []
    await world.configure(fact_limit=5)
    assert "not the member's own" in await imported(world, world.ben, everything)

    assert world.query("SELECT DISTINCT author_id FROM messages") == [(f"discord:{world.ben.id}",)]
    assert world.query("SELECT text FROM facts") == [("full",), ("Ben sails on Sundays",)]
    assert world.query("SELECT 1 FROM notes UNION SELECT 1 FROM settings WHERE key = 'timezone'") == []
    assert "check the ropes" in (await world.command(world.ben, "remind list")).text
    assert "Added 0 of" in await imported(world, world.ben, mine)


async def test_the_bot_answers_and_shows_progress_during_an_import(world, monkeypatch):
    gate, finish = Gate(), ImportRun.finish

    async def held_up(*arguments):
        gate.reached.set()
        await gate.opened.wait()
        return await finish(*arguments)

    monkeypatch.setattr(ImportRun, "finish", held_up)
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(interactions, "DEFER_AFTER_SECONDS", 0.01)
    chat = File("chat.txt", b"18/03/2022, 09:00 - Mum: the boat is called Marigold\n")
    importing = world.discord.slash(world.general, world.ada, "import", {"file": chat, "confirm": True})
    await gate.reached.wait()
    world.discord.say(world.general, world.ben, "@bot hello")
    asking = world.discord.slash(world.general, world.ada, "import", {})
    await eventually(lambda: world.general.replies and asking.responses and "1 of 1" in importing.text)
    gate.opened.set()
    await world.settle()

    assert "1 of 1" in asking.text
    assert importing.is_private
    assert len(importing.responses) == 1
    assert "Added 1 of 1" in importing.text
    assert "Marigold" in await world.prompt(text="what is the boat called?")


async def test_a_whatsapp_export_asks_for_its_date_order(world):
    chat = File("WhatsApp Chat with Family.txt", b"01/02/2022, 09:00 - Mum: the boat is called Marigold\n")

    assert "order" in (await world.command(world.ada, "import", file=chat, confirm=True)).text
    assert "2022-02-01" in (await world.command(world.ada, "import", file=chat, date_order="dmy", confirm=True)).text
    assert "Marigold" in await world.prompt(text="what is the boat called?")


@pytest.mark.parametrize("kind", ["WhatsApp", "SillyTavern"])
async def test_a_chat_imported_in_a_private_channel_has_that_channels_readers(world, kind):
    story = b"""{"user_name": "Ada", "character_name": "Pia", "chat_metadata": {}}
{"name": "Ada", "is_user": true, "send_date": 1647594000000, "mes": "the boat is called Marigold"}"""
    chat = b"18/03/2022, 09:00 - Mum: the boat is called Marigold\n"
    file = File("WhatsApp Chat with Family.txt", chat) if kind == "WhatsApp" else File("story.jsonl", story)
    staff, question = world.discord.channel(world.server, "staff", is_hidden=True), "what is the boat called?"
    await world.say(world.ada, "morning", staff)

    assert "readers of the channel" in (await world.command(world.ada, "import", staff, file=file, confirm=True)).text
    assert "Marigold" not in await world.prompt(text=question)
    assert "Marigold" in await world.prompt(staff, question, world.ada)

    assert "Added 0 of 1" in (await world.command(world.ada, "import", staff, file=file, confirm=True)).text
    await world.start()
    assert "Marigold" not in await world.prompt(text=question)
    assert "Marigold" in await world.prompt(staff, question, world.ada)


@pytest.mark.parametrize(("name", "count"), [("WhatsApp Chat with Family.txt", 5), ("chat.txt", 5), ("chat.txt", 1)])
async def test_a_whatsapp_chat_that_was_mapped_is_known_again_without_the_map(world, name, count):
    said = [f"18/03/2022, 09:0{number} - Mum: word{number}\n" for number in range(count)]
    chat, title = File(name, "".join(said).encode()), "Family" if "Family" in name else "WhatsApp"
    await world.say(world.ben, "morning")
    await world.command(world.ada, "import", file=chat, confirm=True, map=f"{title}=here")

    assert f"Added 0 of {count}" in (await world.command(world.ada, "import", file=chat, confirm=True)).text
    other = File("WhatsApp Chat with Work.txt", f"{said[0]}18/03/2022, 10:00 - Boss: noted\n".encode())
    assert "Added 2 of 2" in (await world.command(world.ada, "import", file=other, confirm=True)).text


async def test_an_export_counts_and_names_what_it_leaves_out(world):
    staff = world.discord.channel(world.server, "backstage", is_hidden=True)
    await world.say(world.ben, "alpha", staff)
    await world.command(world.ben, "memory add", staff, text="bravo")
    await world.say(world.cleo, "charlie")
    await world.command(world.cleo, "privacy optout")
    await world.command(world.ada, "docs add", file=File("rules.txt", b"Mooring costs nine crowns."))
    next(world.data_dir.glob("groups/*/documents/*")).unlink()

    said = (await world.command(world.ada, "export")).text

    assert "cannot read them from here: conversations: 1, messages: 1, facts: 1." in said
    assert "opted out or their reply was swiped away: messages: 1." in said
    assert "missing from the data folder: documents: 1." in said
    assert "backstage" not in said


async def test_an_import_keeps_whom_a_reminder_is_for_but_does_not_get_round_the_limit_on_pestering(world):
    await world.say(world.cleo, "hello")
    for hours in range(1, 7):
        await world.command(world.ada, "remind add", when=f"{hours}h", text="bins", who="Cleo" * (hours > 1))
    archive, cleo = await exported(world, world.ada), f"discord:{world.cleo.id}"
    all_for_cleo = edited(archive, schedules=[each | {"recipient_id": cleo} for each in lines(archive, "schedules")])
    for each in lines(archive, "schedules"):
        await world.command(world.ada, "remind cancel", id=each["id"])

    assert "the limit is 5" in await imported(world, world.ada, all_for_cleo)
    await imported(world, world.ada, archive)
    assert world.query("SELECT recipient_id FROM schedules WHERE recipient_id IS NOT NULL") == [(cleo,)] * 5
