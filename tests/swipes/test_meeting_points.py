"""Where swipes meet the window, retention, outages and whatever else the bot posts."""

import pytest

from bot.core.clock import DAY, HOUR
from bot.plugins import Plugin
from tests.reminders.conftest import only_pinged
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate
from tests.swipes.test_swipes import ask, held, press


@pytest.mark.parametrize("was_reset", [False, True])
async def test_a_personal_chat_goes_on_from_a_reply_that_had_left_the_window(world, was_reset):
    direct = world.discord.dm(world.ben)
    await world.command(world.ben, "config set", direct, key="history_messages", value="10")
    reply = await ask(world, "Left.", channel=direct, text="which way?")
    for number in range(7):
        await world.prompt(direct, f"walk on {number}")
    if was_reset:
        await world.command(world.ben, "reset", direct)

    await press(world, "↻", "Right.", on=reply)
    expected = [] if was_reset else ["which way?", "Right."]
    assert held(await world.prompt(direct), "which way?", "Right.", "walk on") == expected

    await press(world, "◀", on=reply)
    assert ("walk on 6" in await world.prompt(direct)) is not was_reset


@pytest.mark.parametrize("way", ["retention", "deletion"])
async def test_what_was_swiped_away_does_not_come_back_when_its_messages_go(world, way):
    direct = world.discord.dm(world.ben)
    reply = await ask(world, "Left.", channel=direct, text="which way?")
    world.model.will(
        Calls("remember", {"text": "We met a troll."}),
        Calls("create_reminder", {"when": "in 30 days", "text": "pay the troll"}),
    )
    later = await ask(world, "A troll!", channel=direct, text="walk on")
    await world.command(world.ben, "scene end", direct)
    world.model.will("Of a troll.")
    await world.run_periodic_task("recaps")
    await press(world, "↻", "Right.", on=reply)

    if way == "retention":
        await world.command(world.ben, "config set", direct, key="retention_days", value="1")
        world.clock.advance(2 * DAY)
    else:
        world.discord.delete(later)
        await world.settle()
    await world.run_periodic_task("housekeeping")

    for name in ("memory list", "remind list", "scene show"):
        assert "troll" not in (await world.command(world.ben, name, direct)).text


async def test_a_bare_retry_does_not_reach_past_a_question_that_got_no_words(world):
    reply = await ask(world, "First.")
    world.model.will(gate := Gate())
    world.discord.say(world.general, world.ben, "@bot and then?")
    await gate.reached.wait()
    await world.command(world.ben, "stop")
    await world.settle()

    assert "Ask it again" in (await world.command(world.ben, "retry")).text
    await press(world, "↻", "Second.", on=reply)
    assert world.general.shown == ["Second."]


async def test_an_interrupted_retry_takes_over_nothing_else_that_the_bot_has_posted(world):
    await world.command(world.ben, "remind add", when="in 1 hour", text="tea")
    world.model.will(Calls("roll_dice", {"dice": "d20"}))
    reply = await ask(world, "First.")
    world.clock.advance(HOUR)
    await world.run_periodic_task("schedules")
    await world.settle()
    before = world.general.shown
    world.model.will("Sec", Gate())
    world.discord.click(reply, "↻", world.ben)
    await eventually(lambda: reply.text == "Sec")
    world.model.will("Second.")
    await world.start()

    assert (len(before), only_pinged(world, world.ben)) == (3, True)
    assert world.general.shown == [text.replace("First.", "Second.") for text in before]


async def test_a_surplus_part_that_an_outage_spared_is_removed_later(world):
    await ask(world, "\n\n".join(letter * 1500 for letter in "ab"))
    world.discord.api.fail("delete", 503, times=3)
    await press(world, "↻", "Short.")
    assert len(world.general.shown) == 2

    assert "Short." in await world.prompt()
    assert world.general.shown == ["Short.", "Okay."]


async def test_a_reply_can_be_stopped_while_a_plugin_holds_it_up(stage):
    plugin, gate = Plugin("slow"), Gate()

    @plugin.on("before")
    async def dawdle(event):
        gate.reached.set()
        await gate.opened.wait()

    await stage.start(plugins=[plugin])
    stage.discord.say(stage.general, stage.ben, "@bot a story")
    await gate.reached.wait()
    await stage.command(stage.ben, "stop")
    gate.opened.set()
    await stage.settle()

    assert (stage.model.requests, stage.query("SELECT state FROM turns")) == ([], [("stopped",)])


@pytest.mark.parametrize("is_down", [False, True])
async def test_deleting_any_part_of_a_reply_forgets_it_even_during_downtime(world, is_down):
    await ask(world, "Kept.")
    last_part = await ask(world, "\n\n".join(f"{word} {'x' * 1500}" for word in ("Opening", "Ending")))
    if is_down:
        await world.kill()
    world.discord.delete(last_part)
    await (world.start() if is_down else world.settle())

    assert held(await world.prompt(), "Kept.", "Opening", "Ending") == ["Kept."]
