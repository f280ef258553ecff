import asyncio
import math
from datetime import date

import pytest

from bot.plugins import MISSING, Namespace, Refusal, rename_keys
from repositories.db import write_buffer
from repositories.messages.message_data import LARGEST_ENTRIES
from tests.recaps.story import redo
from tests.support.model import Gate

DICE = Namespace("dice")


async def store_of(world):
    return (await world.bot.intake.rooms.find(f"discord:{world.general.id}")).store


async def values(world, posted, namespace=DICE, **which):
    store = await store_of(world)
    message = await store.timeline.find(f"discord:{world.general.id}", posted.id)
    return store.message_data.of(message, namespace, **which)


async def test_missing_is_not_null_and_nothing_is_shared(world):
    posted = await world.say(world.ben, "hello")
    dice, rolls = await values(world, posted), [3, {"six": 6}]
    await dice.set("rolls", rolls)
    await dice.set("bonus", None)
    rolls.append("mine")
    (await dice.get("rolls"))[1].clear()

    assert await dice.all() == {"rolls": [3, {"six": 6}], "bonus": None}
    assert (await dice.get("bonus", 1), await dice.get("other"), await dice.get("other", 1)) == (None, MISSING, 1)
    assert await (await values(world, posted, Namespace("cards"))).all() == {}
    await dice.delete("bonus")
    await world.run_periodic_task("message_data")
    assert await dice.get("bonus") is MISSING


async def test_each_swipe_has_its_own_and_the_active_one_is_followed(world):
    await world.prompt()
    [reply] = world.general.replies
    await (await values(world, reply)).set("roll", 1)
    await redo(world, "retry")
    assert await (await values(world, reply)).get("roll") is MISSING
    await (await values(world, reply)).set("roll", 20)

    await redo(world, "swipe previous")

    assert await (await values(world, reply)).get("roll") == 1
    assert await (await values(world, reply, swipe=1)).get("roll") == 20


async def test_a_version_inherits_nothing_from_a_retry_that_came_to_nothing(world):
    await world.prompt()
    [reply], store = world.general.replies, await store_of(world)
    for _ in range(2):
        world.model.will(gate := Gate())
        world.discord.click(reply, "↻", world.ben)
        await gate.reached.wait()
        unwritten = await store.timeline.find(f"discord:{world.general.id}", reply.id, even_hidden=True)
        assert await store.message_data.of(unwritten, DICE).all() == {}
        await store.message_data.of(unwritten, DICE).set("roll", 1)
        gate.opened.set()
        await world.settle()

    await redo(world, "retry")
    assert await (await values(world, reply)).all() == {}


async def test_writes_wait_for_one_commit_which_shutdown_makes(stage):
    await stage.start()
    posted = await stage.say(stage.ben, "hello")
    async with stage.storage.data_buffer._flushing:  # as between two runs of the periodic task
        dice = await values(stage, posted)
        await asyncio.gather(*(dice.set(f"key{number}", number) for number in range(20)))
        assert stage.query("SELECT * FROM message_data") == []

    await stage.start()
    assert len(await (await values(stage, posted)).all()) == 20


async def test_no_write_is_lost_to_a_flush_that_overtakes_it(world, monkeypatch):
    monkeypatch.setattr(write_buffer, "MAX_BUFFERED_ROWS", 1)
    dice = await values(world, await world.say(world.ben, "hello"))

    async def count_up(key):
        for number in range(15):
            assert await dice.get(key, 0) == number
            await dice.set(key, number + 1)

    await asyncio.gather(*map(count_up, "abcd"))
    assert await dice.all() == dict.fromkeys("abcd", 15)


@pytest.mark.parametrize("way", ["deletion", "erasure", "purge"])
async def test_a_late_flush_brings_nothing_back(world, way):
    posted = await world.say(world.ben, "hello")
    dice = await values(world, posted)
    await dice.set("flushed", "alphaword")
    await world.run_periodic_task("message_data")
    assert "alphaword" in (await world.command(world.ben, "privacy view")).text
    async with world.storage.data_buffer._flushing:
        await dice.set("waiting", "bravoword")
        if way == "deletion":
            world.discord.delete(posted)
            await world.settle()
        elif way == "erasure":
            await world.command(world.ben, "privacy erase", confirm=True)
        else:
            await world.command(world.ada, "group purge", confirm=True)
        assert await dice.all() == {}
        await world.say(world.cleo, "the next message")

    await dice.set("later", "charlieword")
    await world.run_periodic_task("message_data")
    assert world.query("SELECT * FROM message_data") == []


async def test_another_group_and_an_opted_out_author_have_none(world):
    posted = await world.say(world.ben, "hello")
    dice = await values(world, posted)
    await dice.set("roll", 4)
    message = await (await store_of(world)).timeline.find(f"discord:{world.general.id}", posted.id)
    assert await world.storage.group("another").message_data.of(message, DICE).all() == {}

    await world.run_periodic_task("message_data")
    await world.command(world.ben, "privacy optout")
    await dice.set("roll", 5)
    assert await dice.all() == {}
    await world.command(world.ben, "privacy optin")
    assert await dice.all() == {"roll": 4}


async def test_a_namespace_migrates_each_entry_once(world):
    posted = await world.say(world.ben, "hello")
    await (await values(world, posted)).set("roll", 4)
    newer = Namespace("dice", [rename_keys(roll="total"), lambda entries: entries | {"total": entries["total"] * 10}])
    dice = await values(world, posted, newer)

    assert await dice.all() == {"total": 40}
    await dice.set("roll", "again")
    assert await dice.all() == {"total": 40, "roll": "again"}
    with pytest.raises(Refusal, match="newer"):
        await (await values(world, posted)).set("roll", 1)


async def test_what_cannot_be_kept_is_refused_and_changes_nothing(world):
    dice = await values(world, await world.say(world.ben, "hello"))
    await dice.set("half", half := "x" * (LARGEST_ENTRIES // 2))
    await dice.set("odd", "nul \0")

    with pytest.raises(Refusal, match="too_large"):
        await dice.set("more", half)
    for value in (math.nan, {1: 2}, date.min, {3}, 1 << 70, "\ud800"):
        with pytest.raises(TypeError):
            await dice.set("odd", value)
    with pytest.raises(ValueError, match="1 to 64"):
        await dice.set("", 1)
    await world.run_periodic_task("message_data")
    assert await dice.all() == {"half": half, "odd": "nul \0"}
