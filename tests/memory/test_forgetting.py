"""`/forget` in a server: whose messages go, what goes with them, and what an answer gives away."""

import re

from bot.core.clock import DAY
from tests.actions.support import PNG, Share
from tests.history.support import backfill
from tests.support.discord_objects import PRIVATE_THREAD
from tests.support.model import Calls, Gate

MENU_ENTRY = "Forget this message"


def stored(world):
    return [text for (text,) in world.query("SELECT text FROM messages ORDER BY seq")]


def link(message):
    return f"https://discord.com/channels/{message.channel.server.id}/{message.channel.id}/{message.id}"


async def test_a_link_reaches_ones_own_anywhere_and_an_admins_only_what_they_can_read(world):
    ada, ben, cleo, discord = world.ada, world.ben, world.cleo, world.discord
    other = discord.channel(world.server, "other")
    hidden = discord.channel(world.server, "mods", is_hidden=True)
    dan = discord.user("Dan")
    bens, cleos, dans = [await world.say(each, each.name, other) for each in (ben, cleo, dan)]
    unreadable = await world.say(cleo, "for mods", hidden)
    await world.command(dan, "privacy optout")
    await world.command(ada, "access block", member=ben)
    await world.configure(budget="1 tokens/day")

    async def forget(who, message):
        answer = await world.command(who, "forget", message=message)
        assert answer.is_private
        return answer.text

    never_there = await forget(ben, f"{link(bens)}0")
    for who, message in [(ben, cleos), (ben, unreadable), (ada, unreadable), (ada, dans)]:
        assert await forget(who, link(message)) == never_there
    assert stored(world) == ["Ben", "Cleo", "Dan", "for mods"]

    for who, message in [(ben, link(bens)), (ada, cleos.id), (dan, link(dans))]:
        assert "I have forgotten" in await forget(who, message)
    assert stored(world) == ["for mods"]


async def test_every_part_and_picture_of_an_answer_goes_and_a_member_may_forget_the_answer_alone(world):
    await world.start(tools=[Share()])
    world.model.will(Calls("share", {"caption": "4711"}))
    world.model.will("4711 " * 500)
    question = await world.say(world.ben, "@bot draw 4711", files={"code.png": PNG})
    last_part = world.general.replies[-1]
    await world.say(world.ben, "@bot hello")

    assert "no such message" in (await world.menu(world.cleo, world.general.replies[-1], MENU_ENTRY)).text
    await world.menu(world.ben, world.general.replies[-1], MENU_ENTRY)
    await world.menu(world.ben, question, MENU_ENTRY)
    await world.start()
    await world.say(world.cleo, "nice", reply_to=last_part)

    assert stored(world)[:1] == ["@Kith hello"]
    assert "4711" not in str(stored(world))
    assert world.query("SELECT id FROM media") == []


async def test_an_answer_that_is_being_written_is_not_kept(world):
    world.model.will("So it is ", gate := Gate(), "4711.")
    question = world.discord.say(world.general, world.ben, "@bot the door code is 4711")
    await gate.reached.wait()

    assert "I have forgotten" in (await world.menu(world.ben, question, MENU_ENTRY)).text
    gate.opened.set()
    await world.settle()

    assert stored(world) == []


async def test_only_its_author_keeps_out_a_message_that_is_not_stored_yet(world):
    old = [await world.say(world.ben, text) for text in ("one", "two")]
    await world.execute("DELETE FROM messages")  # as if they were from before the bot came

    await world.menu(world.ben, old[0], MENU_ENTRY)
    await world.menu(world.cleo, old[1], MENU_ENTRY)
    for message in old:
        await world.say(world.cleo, "yes", reply_to=message)

    assert stored(world) == ["yes", "two", "yes"]


async def test_a_backfill_brings_back_neither_the_message_nor_its_answer(world):
    world.discord.said(world.general, world.cleo, "from before", world.clock() - DAY)
    world.model.will("Noted: 4711.")
    await world.menu(world.ben, await world.say(world.ben, "@bot the code is 4711"), MENU_ENTRY)

    await backfill(world)

    assert [text for text in stored(world) if re.search("4711|from before", text)] == ["from before"]


async def test_the_list_turns_its_pages_and_leaves_out_what_was_said_in_a_private_thread(world, monkeypatch):
    monkeypatch.setattr("repositories.messages.forgetting.READ_AT_ONCE", 3)
    await world.say(world.ben, "note 99", world.discord.thread(world.general, "secret", world.ben, PRIVATE_THREAD))
    for number in range(10):
        world.discord.say(world.general, world.ben, f"note {number}")
    await world.say(world.ben, "something else")

    first = await world.command(world.ben, "forget", message="note")
    second = await world.click(first, "Older")

    assert ["".join(re.findall(r"note (\d+)", each.text)) for each in (first, second)] == ["98765432", "10"]
    assert not second.buttons
