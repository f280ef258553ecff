"""Lore's sticky, cooldown and delay, in whole conversations."""

from tests.tavern.files import bring, card, card_in, entry, exported, world_info


async def has_lore(world, text, channel=None):
    return "LORE" in await world.prompt(channel, text)


async def test_an_entry_is_delayed_then_sticky_then_on_cooldown(world):
    await world.configure(lore_scan_depth=1)
    timed = entry("kraken", "LORE", sticky=3, cooldown=2, delay=2)
    assert "no effect" not in await bring(world, world_info(timed))
    deck = world.discord.channel(world.server, "deck")

    assert not await has_lore(world, "kraken")  # message 1
    assert await has_lore(world, "kraken")  # 3
    assert not await has_lore(world, "kraken", deck)
    assert "sticky, so it needs no key" in (await world.command(world.ada, "lore test", text="calm")).text
    await world.kill()
    await world.start()
    assert await has_lore(world, "calm")  # 5
    assert not await has_lore(world, "kraken")  # 7
    assert "on cooldown. Messages left: 2" in (await world.command(world.ada, "why")).text
    assert "cooldown" not in (await world.command(world.ben, "why")).text
    assert await has_lore(world, "kraken")  # 9
    assert await has_lore(world, "kraken")  # 11, which does not renew it
    assert not await has_lore(world, "kraken")

    await world.command(world.ada, "reset")
    assert "delayed" in (await world.command(world.ada, "lore test", text="kraken")).text
    await world.say(world.cleo, "Anew.")
    assert await has_lore(world, "kraken")


async def test_a_redo_a_deletion_and_an_edit(world):
    await world.configure(lore_scan_depth=1)
    coins = [entry("coin", f"COIN{number}.", probability=50, sticky=2) for number in range(24)]
    await bring(world, world_info(*coins))
    await world.command(world.ada, "lore add", keys="kraken", text="LORE", cooldown=50)
    [(entry_id,)] = world.query("SELECT id FROM lore WHERE fields LIKE '%kraken%'")

    def tossed():
        return [each["content"] for each in coins if each["content"] in world.model.requests[-1].text]

    question = await world.say(world.ben, "@bot kraken coin")
    first = tossed()
    for requests, line in enumerate(("/retry", "/retry shorter", "/swipe continue"), 2):
        await world.typed(world.ada, line)
        await world.settle()
        assert len(world.model.requests) == requests
        assert "LORE" in world.model.requests[-1].text
        assert tossed() == first != []
    assert not await has_lore(world, "kraken")
    assert tossed() == first  # sticky, with no new roll

    world.discord.delete(question)
    await world.settle()
    assert await has_lore(world, "kraken")
    assert not await has_lore(world, "kraken")
    assert "from 0 to" in (await world.command(world.ada, "lore edit", id=entry_id, cooldown=-1)).text
    assert "cooldown 40" in (await world.command(world.ada, "lore edit", id=entry_id, cooldown=40)).text
    assert await has_lore(world, "kraken")


async def test_a_cards_timings_go_out_again_and_its_copy_does_not_stand_in(world):
    timings = {"sticky": 0, "cooldown": 9, "delay": 1}
    book = {"entries": [{"keys": ["kraken"], "content": "LORE", "extensions": timings}]}
    await bring(world, card(character_book=book))
    await bring(world, world_info(entry("kraken", "LORE", **timings)))
    await world.configure(default_persona="Mira")

    assert [await has_lore(world, "kraken") for _ in range(2)] == [True, False]
    assert card_in(await exported(world, "Mira"))["data"]["character_book"]["entries"][0]["extensions"] == timings


async def test_rewound_messages_neither_count_nor_activate(world):
    await world.configure(lore_scan_depth=1)
    await world.command(world.ada, "lore add", keys="kraken", text="LORE", sticky=2)
    start = await world.say(world.ben, "We sail.")
    assert await has_lore(world, "kraken")
    answer = world.general.replies[-1]
    assert [await has_lore(world, "calm") for _ in range(2)] == [True, False]

    await world.command(world.ada, "scene rewind", message=answer.id, confirm=True)
    assert await has_lore(world, "calm")
    await world.command(world.ada, "scene rewind", message=start.id, confirm=True)
    assert not await has_lore(world, "calm")
