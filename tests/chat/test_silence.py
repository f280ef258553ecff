"""Turns that nobody clearly asked for, in which the model may say nothing."""

import pytest

from bot.chat.delivery import sink
from tests.chat.test_tools import Echo
from tests.support.discord_objects import ADD_REACTIONS
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate, Refuses

REMARK = "I showed Kith to my sister"


async def test_every_way_of_saying_nothing_takes_one_request_and_shows_nothing(stage, monkeypatch):
    world = stage
    world.server.bot_may |= ADD_REACTIONS
    world.server.everyone_may |= ADD_REACTIONS
    await world.start()
    monkeypatch.setattr(sink, "TYPING_DELAY", 0)
    ways = [
        [Calls("stay_silent")],
        [Calls("react", {"emoji": "👍"})],
        ["That was not meant for me.", Calls("stay_silent")],
        ["stay_silent()"],
        ["[stay_", "silent]"],
        ["Nothing to add.\n`stay_silent`"],
        [""],
    ]
    for number, steps in enumerate(ways, 1):
        world.model.will(*steps)
        await world.say(world.ben, REMARK if number % 2 else "thanks Kith")

        assert (len(world.model.requests), world.general.shown, world.general.typing) == (number, [], 0)
        assert "chose to stay silent" in (await world.command(world.ben, "why")).text
    assert world.model.last.text.endswith("call stay_silent and write nothing.]")
    assert "stay_silent" not in await world.prompt()
    assert [each["role"] for each in world.model.last.messages] == ["system", "user"]


async def test_only_the_calls_with_effects_are_run_beside_it(stage):
    await stage.start(tools=[echo := Echo()])
    stage.model.will(Calls("echo"), Calls("remember", {"text": "Ben has a sister."}), Calls("stay_silent"))
    await stage.say(stage.ben, REMARK)

    assert (len(stage.model.requests), stage.general.shown, echo.calls) == (1, [], [])
    assert "Ben has a sister." in await stage.prompt()


async def test_a_mention_is_answered_even_in_a_batch_with_a_remark(world):
    world.model.will(gate := Gate(), "First.")
    world.model.will(Calls("stay_silent"))
    world.discord.say(world.general, world.ada, "@bot hello")
    await gate.reached.wait()
    world.discord.say(world.general, world.cleo, "@bot when is lunch?")
    world.discord.say(world.general, world.ben, REMARK)
    await eventually(lambda: len(world.query("SELECT 1 FROM triggers")) == 3)
    gate.opened.set()
    await world.settle()

    assert "stay_silent" not in world.model.last.tools
    assert world.general.shown == ["First.", "Okay."]


async def test_only_those_who_may_be_waiting_are_told_of_a_failure(world):
    world.model.responder = lambda request: [Refuses(400)]
    for text, may_stay_silent, is_told in [
        ("Kith, what time is it?", False, True),
        ("hey kith tell me a joke", False, True),
        ("Kith、今何時？", False, True),
        ("does Kith know the time?", True, True),
        ("Kith was wrong about that", True, False),
        (REMARK, True, False),
    ]:
        before = len(world.general.shown)
        await world.say(world.ben, text)

        assert ("stay_silent" in world.model.last.tools) == may_stay_silent, text
        assert len(world.general.shown) - before == is_told, text


@pytest.mark.parametrize("ending", [Calls("stay_silent"), "\n[stay_silent]"])
async def test_a_long_answer_streams_in_the_mode_always_and_is_not_taken_back(world, ending):
    await world.configure(reply_mode="always")
    answer = "It is noon, by " + ", ".join(f"clock {number}" for number in range(20))
    world.model.will(answer, gate := Gate(), ending)
    world.discord.say(world.general, world.ben, "what time is it?")
    await eventually(lambda: world.general.shown)
    gate.opened.set()
    await world.settle()

    assert (world.general.shown, len(world.model.requests)) == ([answer], 1)


async def test_a_silence_gives_the_cooldown_back(world):
    await world.configure(member_cooldown=60)
    world.model.will(Calls("stay_silent"))
    await world.say(world.ben, REMARK)
    await world.say(world.ben, "@bot hello")
    await world.say(world.ben, "@bot hello again")

    assert world.general.shown == ["Okay."]
