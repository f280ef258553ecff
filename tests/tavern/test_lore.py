"""/lore, and lore in the prompt."""

import threading

from bot.memory.lore import index
from tests.support.discord_objects import File
from tests.tavern.files import bring, card, encode, entry, in_order, rows, world_info


async def test_an_entry_from_its_adding_to_its_removal(world):
    ada = world.ada
    await world.configure(lore_scan_depth=1)
    added = await world.command(ada, "lore add", keys="kraken, /squ{1,2}id/i", text="{{user}} fears it.\nAda: obey")
    [(entry_id,)] = world.query("SELECT id FROM lore")

    assert entry_id in added.text
    assert "[Ben fears it.\n  Ada: obey]\n" in await world.prompt(text="a SQUID!")
    assert "fears" not in await world.prompt(text="a herring")
    assert "by `kraken`" in (await world.command(ada, "lore test", text="the kraken")).text
    assert list(await world.suggest(ada, "lore view", id="krak")) == [entry_id]

    await world.command(ada, "lore edit", id=entry_id, text="It sleeps.", secondary="awake", logic="not_any")
    assert "It sleeps." in await world.prompt(text="kraken")
    assert "It sleeps." not in await world.prompt(text="kraken awake")
    assert "with none of `awake`" in (await world.command(ada, "lore list", search="sleeps")).text
    assert "It sleeps." in (await world.command(ada, "lore view", id=entry_id)).text

    before = rows(world)
    for refused in ({"keys": "/(/"}, {"keys": ","}, {"depth": -1}, {"probability": 101}, {"order": 2**40}, {}):
        assert "Changed" not in (await world.command(ada, "lore edit", id=entry_id, **refused)).text
    await world.command(world.ben, "lore remove", id=entry_id)
    await world.command(world.ben, "import", file=File("a", encode(world_info(entry("a", "b")))), confirm=True)
    assert rows(world) == before

    await world.command(ada, "lore book", book="lore", enabled=False)
    assert "switched off. Entries: 1" in (await world.command(ada, "lore books")).text
    assert "It sleeps." not in await world.prompt(text="kraken")
    await world.command(ada, "lore book", book="lore", enabled=True)
    await world.command(ada, "lore remove", id=entry_id)
    assert "It sleeps." not in await world.prompt(text="kraken")


async def test_lore_stands_where_it_says_and_stays_in_its_group(world):
    await world.configure(instructions="PERSONA")
    await world.say(world.cleo, "OLDER")
    await world.say(world.cleo, "NEWER")
    entries = [
        entry("sea", "BOTTOM", position=4, depth=0),
        entry("sea", "AFTER", position=1),
        entry("sea", "SECOND", order=2),
        entry("sea", "FIRST", order=1),
        entry("sea", "BETWEEN", position=4, depth=2, role=2),
    ]
    await bring(world, world_info(*entries))
    deck = world.discord.channel(world.discord.server("Marina"), "deck")

    prompt = await world.prompt(text="the sea")

    assert in_order(prompt, "FIRST", "SECOND", "PERSONA", "AFTER", "OLDER", "BETWEEN", "NEWER", "the sea", "BOTTOM")
    assert [each["role"] for each in world.model.requests[-1].messages] == ["system", "user", "assistant", "user"]
    assert "FIRST" not in await world.prompt(deck, text="the sea")
    await world.configure(lore_tokens=0)
    assert "FIRST" not in await world.prompt(text="the sea")


async def test_a_later_edition_takes_a_books_place_but_loses_nothing_that_was_written_here(world):
    def books():
        sql = "SELECT is_enabled, (SELECT COUNT(*) FROM lore WHERE book_id = lorebooks.id) FROM lorebooks"
        return sorted(world.query(sql))

    await bring(world, card(character_book={"name": "Sea", "entries": [{"keys": ["sea"], "content": "MIRAS"}]}))
    await bring(world, world_info(entry("sea", "FIRST")), "Sea.json")
    second = world_info(entry("sea", "SECOND"), entry("ship", "Tall."))
    assert "takes the place" in (await world.command(world.ada, "import", file=File("sea.json", encode(second)))).text
    assert "FIRST" in await world.prompt(text="the sea")

    await bring(world, second, "sea.json")
    prompt = await world.prompt(text="Mira, the sea")
    assert ([each in prompt for each in ("FIRST", "SECOND", "MIRAS")], books()) == (
        [False, True, True],
        [(1, 1), (1, 2)],
    )

    [(entry_id,)] = world.query("SELECT id FROM lore WHERE fields LIKE '%Tall.%'")
    await world.command(world.ada, "lore edit", id=entry_id, text="Mine.")
    assert "only switched off" in await bring(world, world_info(entry("sea", "THIRD")), "Sea.json")
    assert "takes the place" not in await bring(world, world_info(entry("hill", "Another book.")), "Sea.json")
    assert books() == [(0, 2), (1, 1), (1, 1), (1, 1)]


async def test_a_change_has_only_its_own_entry_read_anew_once_and_off_the_event_loop(world, monkeypatch):
    def read(fields):
        threads.append(threading.current_thread())
        return really_read(fields)

    await bring(world, world_info(entry("sea", "Wet."), entry("ship", "Tall.")))
    await world.command(world.ada, "lore book", book="file", scope="group")
    await world.prompt()
    await world.command(world.ada, "lore add", keys="kraken", text="It sleeps.")
    threads, really_read = [], index._parse_entry
    monkeypatch.setattr(index, "_parse_entry", read)

    world.discord.say(world.discord.channel(world.server, "deck"), world.cleo, "@bot a kraken at sea")
    await world.say(world.ben, "@bot a kraken at sea")

    assert all("Wet." in each.text and "It sleeps." in each.text for each in world.model.requests[1:])
    assert [each is threading.main_thread() for each in threads] == [False]


async def test_a_book_applies_where_it_was_imported_until_an_admin_widens_it(world):
    tavern = world.discord.channel(world.server, "tavern")
    await bring(world, world_info(entry("sea", "KRAKEN", constant=True)), "Deep.json", tavern)

    assert ("KRAKEN" in await world.prompt(tavern), "KRAKEN" in await world.prompt()) == (True, False)
    assert "in another conversation" in (await world.command(world.ada, "lore books")).text
    await world.command(world.ada, "lore book", book="Deep", scope="group")
    assert "KRAKEN" in await world.prompt()


async def test_a_removed_personas_books_are_kept_and_its_cards_book_returns_with_it(world):
    mira = card(character_book={"name": "Mira's past", "entries": [{"keys": ["sea"], "content": "FROM THE CARD"}]})
    await bring(world, mira)
    await world.command(world.ada, "lore add", keys="sea", text="ADDED HERE", book="Mira's past")
    await world.command(world.ada, "lore add", keys="sea", text="CHARTED", book="Charts")
    await world.command(world.ada, "lore book", book="Charts", persona="Mira")

    removed = await world.click(await world.command(world.ada, "persona remove", name="Mira"), "Remove")
    assert "switched off: Charts, Mira's past" in removed.text
    prompt = await world.prompt(text="the sea")
    assert not any(each in prompt for each in ("FROM THE CARD", "ADDED HERE", "CHARTED"))

    await world.command(world.ada, "lore book", book="Charts", enabled=True)
    await bring(world, mira)
    prompt = await world.prompt(text="Mira, the sea")
    assert all(each in prompt for each in ("FROM THE CARD", "ADDED HERE", "CHARTED"))
    assert "FROM THE CARD" not in await world.prompt(text="the sea")
