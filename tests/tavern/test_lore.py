"""/lore, and lore in the prompt."""

from tests.support.discord_objects import File
from tests.tavern.files import bring, encode, entry, in_order, rows, world_info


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
