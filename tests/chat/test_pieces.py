"""Questions that come as several messages."""

import asyncio

from bot.chat.admission.pieces import MOST_PIECES
from tests.chat.test_tools import Echo
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate


async def stored(world, author, text, **more):
    message = world.discord.say(world.general, author, text, **more)
    await eventually(lambda: world.query(f"SELECT 1 FROM messages WHERE platform_id = '{message.id}'"))
    return message


async def held(world, author, text, *steps):
    """Say something, and wait until the model has played these steps of its answer."""
    world.model.will(*steps, gate := Gate(), "Held.")
    world.discord.say(world.general, author, text)
    await gate.reached.wait()
    return gate


async def test_a_piece_starts_the_reply_over_within_the_first_cooldown(world):
    await world.configure(member_cooldown=60, reply_mode="mentions")
    await held(world, world.ben, "@bot how warm is it?")
    await stored(world, world.cleo, "nice day")
    await world.say(world.ben, "in Oslo")

    first, second = world.model.requests
    assert second.text.endswith("Ben: @Kith how warm is it?\nCleo: nice day\nBen: in Oslo")
    assert (world.general.shown, "stay_silent" in second.tools) == (["Okay."], False)
    assert "adds to a question" in (await world.command(world.ben, "why")).text
    await eventually(lambda: first.was_abandoned)
    await world.say(world.ben, "a warm one")
    assert len(world.model.requests) == 2


async def test_chatter_and_talk_to_others_restart_nothing(world):
    gate = await held(world, world.ben, "@bot how warm is it?")
    await stored(world, world.ben, "lol")
    remark = await stored(world, world.cleo, "nice day")
    await stored(world, world.ben, "it is", reply_to=remark)
    await stored(world, world.ben, "Cleo, bring a hat")
    gate.opened.set()
    await world.settle()

    assert (world.general.shown, len(world.model.requests)) == (["Held."], 1)


async def test_a_reply_that_has_begun_to_show_goes_on(world):
    gate = await held(world, world.ben, "@bot how warm is it?", "Warm. ")
    await eventually(lambda: world.general.shown)
    await stored(world, world.ben, "a fine day")
    gate.opened.set()
    await world.settle()

    assert (world.general.shown, len(world.model.requests)) == (["Warm. Held."], 1)


async def test_a_reply_cannot_be_put_off_for_ever(world):
    for text in ["@bot list these", *(f"item {number}" for number in range(MOST_PIECES))]:
        gate = await held(world, world.ben, text)
    await stored(world, world.ben, "item 99")
    gate.opened.set()
    await world.settle()

    assert (world.general.shown, len(world.model.requests)) == (["Held."], MOST_PIECES + 1)


async def test_a_running_tool_finishes_and_is_not_repeated_even_across_a_crash(stage):
    class Slow(Echo):
        has_effects, may_end = True, asyncio.Event()

        async def run(self, turn, arguments):
            result = await super().run(turn, arguments)
            await self.may_end.wait()
            return result

    await stage.start(tools=[tool := Slow()])
    stage.model.will(call := Calls("echo", {"word": "tide"}))
    stage.model.will(call)
    stage.model.will(gate := Gate())
    stage.discord.say(stage.general, stage.ben, "@bot book a table")
    await eventually(lambda: tool.calls)
    await stored(stage, stage.ben, "for four")
    tool.may_end.set()
    await gate.reached.wait()
    assert "echo: Ben said tide" in stage.model.requests[1].text
    await stage.start(tools=[tool])

    assert (stage.general.shown, len(tool.calls)) == (["Okay."], 1)
    assert stage.model.last.text.endswith("book a table\nBen: for four")


async def test_only_an_incomplete_question_waits_for_the_rest(stage):
    stage.piece_wait_seconds = 3600
    await stage.start()
    openings = ["@bot", "@bot quick question", "Kith, translate this:", "@bot compare tea and"]
    for number, opening in enumerate(openings, 1):
        await stored(stage, stage.ben, opening)
        await stage.say(stage.ben, "coffee")
        assert (len(stage.model.requests), stage.model.last.text[-11:]) == (number, "Ben: coffee")

    await stage.say(stage.ben, "@bot nice :wave:")
    await stored(stage, stage.ben, "@bot")
    await stage.say(stage.cleo, "@bot what time is it?")
    assert len(stage.general.shown) == len(openings) + 2
