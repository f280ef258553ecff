"""What a question about the past puts in the prompt, and what the model can search for."""

import re
from datetime import UTC

import orjson
import pytest

from bot.core.clock import DAY, HOUR, MINUTE, to_datetime
from bot.core.prompt import estimate_tokens
from bot.memory.recall.service import RecallRequest
from repositories.audience.predicate import Audience
from tests.support.model import Calls

OPENING, MORE = "[Older messages", "This is a selection"
CHATTER = ["is it far?", "I'd need the Friday off", "can the dog come", "prices look steep", "let me ask Sam", "hmm"]


@pytest.fixture
def plans(world):
    return world.discord.channel(world.server, "plans")


async def talk(world, channel, lines, pause=MINUTE):
    for number, line in enumerate(lines):
        world.clock.advance(pause)
        await world.say((world.ada, world.ben, world.cleo)[number % 3], line, channel)


def chatter(count):
    return [f"{CHATTER[number % len(CHATTER)]} ({number}, {'so ' * 12}there)" for number in range(count)]


def recalled(prompt):
    return re.findall(r"\[m\d+\] \w+: (.*)", prompt)


@pytest.mark.parametrize(
    ("between", "pause", "ending"),
    [(25, 0, "Fine, Ludlow then. I'll ring them"), (140, 0, "Ludlow. Done"), (10, 9 * HOUR, "Right, booked Ludlow")],
)
async def test_a_discussion_comes_in_order_and_to_its_end(world, plans, between, pause, ending):
    opening = ["where shall we go for the reunion?", "Whitby for the reunion, surely", "Whitby gets my vote"]
    await talk(world, plans, [*opening, *chatter(between)], pause=MINUTE // 4)
    world.clock.advance(pause)
    await talk(world, plans, [ending])
    world.clock.advance(30 * DAY)
    await talk(world, plans, ["the bins are out"])
    world.clock.advance(DAY)
    prompt = await world.prompt(text="where did we decide to hold the reunion?")

    lines = recalled(prompt)
    assert (lines[:3], lines[-1]) == (opening, ending)
    assert lines[3:13] == chatter(10)
    assert "[In plans, " in prompt
    assert ("[…]" in prompt) == (between == 140)


async def test_this_years_thread_is_not_crowded_out_by_what_was_said_every_other_year(world, plans):
    dishes = ["parsnips from me", "I'll roast the goose", "mince pies, two dozen"]
    old = [f"I am bringing my pavlova for Christmas, as in {1950 + year}" for year in range(65)]
    await talk(world, plans, old, pause=3 * DAY)
    world.clock.advance(300 * DAY)
    await talk(world, plans, ["Christmas lunch is at ours. Food, anyone?", *dishes], pause=20 * MINUTE)
    await talk(world, plans, ["bringing the ladder back tonight", "the Christmas tree is up"], pause=2 * DAY)
    world.clock.advance(DAY)

    prompt = await world.prompt(text="who is bringing what this Christmas?")
    assert set(dishes) <= set(recalled(prompt))
    assert len([line for line in recalled(prompt) if "pavlova" in line]) < 25
    assert MORE in prompt

    await world.configure(recalled_messages=3)
    assert len(recalled(await world.prompt(text="who is bringing what this Christmas?"))) == 3


async def test_the_tokens_follow_the_question_and_the_context(world, plans):
    said = [
        f"good morning, the allotment has {number} beds of crop{number} " + "and so on " * 30 for number in range(45)
    ]
    await talk(world, plans, said, pause=DAY)
    world.clock.advance(DAY)

    async def spent(text):
        await world.command(world.ada, "reset")
        return len((await world.prompt(text=text)).partition(OPENING)[2].partition("[End of the older")[0])

    assert 9000 < await spent("what did we say about the allotment?") < 11_000
    assert 0 < await spent("what did we say about the allotment's quokka, wombat and numbat?") < 4500
    for chat in (
        "I think the allotment is fine",
        "do you like allotments?",
        "Dug beds, sowed beans, got soaked. Crop?",
    ):
        assert await spent(chat) < 4500
    for small_talk in ("good morning!", "how was your morning?", "thanks, you are so good"):
        assert await spent(small_talk) == 0
    await world.configure(context_tokens=2000)
    assert 0 < await spent("what did we say about the allotment beds?") < 1300


async def test_looking_back_pushes_nothing_out_of_the_history(world, plans):
    await talk(world, plans, [f"allotment crop{number} " + "and so on " * 30 for number in range(40)], pause=DAY)
    await talk(world, world.general, [f"line{number} " + "and so forth " * 150 for number in range(11)])

    assert "line0" in await world.prompt()
    prompt = await world.prompt(text="what did we say about the allotment?")
    assert ("line0" in prompt, len(recalled(prompt)) > 25) == (True, True)


async def search(world, **arguments):
    world.model.will(Calls("search_memory", {"query": "boiler", **arguments}))
    await world.say(world.ben, "@bot look it up")
    return world.model.last.results[-1]


async def test_a_search_can_be_limited_to_a_person_a_channel_and_a_period(world, plans):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    await talk(world, plans, ["the boiler leaks", "the boiler is old"])
    world.clock.advance(10 * DAY)
    day = to_datetime(world.clock(), UTC).date().isoformat()
    await talk(world, world.discord.channel(world.server, "house"), ["the boiler is mended"], pause=0)
    await talk(world, staff, ["the boiler cost a fortune"])
    leaks, old, mended = (f"the boiler {what}" for what in ("leaks", "is old", "is mended"))

    assert recalled(await search(world, person="null", after="")) == [leaks, old, mended]
    assert recalled(await search(world, person="ada")) == [leaks, mended]
    assert recalled(await search(world, channel="#plans")) == [leaks, old]
    assert recalled(await search(world, after=day)) == [mended]
    assert recalled(await search(world, person="Ada", before=day)) == [leaks]
    assert recalled(await search(world, query="", person="Ada", after=day)) == [mended]
    assert recalled(await search(world, query="", person="Ben"))[0] == old
    for wrong, advice in (({"channel": "staff"}, "No channel"), ({"person": "Zed"}, "Nobody"), ({"after": "x"}, "ISO")):
        assert advice in await search(world, **wrong)


async def test_the_default_tools_take_less_than_1500_tokens(stage):
    await stage.start(SEARCH_ENGINES="", FETCH_ENGINES="")
    await stage.prompt()

    tools = stage.model.last.body["tools"]
    assert {"web_search", "fetch_url", "read_history", "create_reminder"} <= {t["function"]["name"] for t in tools}
    assert estimate_tokens(orjson.dumps(tools).decode()) < 1500


async def test_a_question_in_everyday_words_is_no_small_talk(world, plans):
    await talk(world, plans, ["we are going to Ludlow", "Sam is my best friend"], pause=5 * DAY)

    assert "Ludlow" in await world.prompt(text="where are we going?")
    assert "Sam is" in await world.prompt(text="who is my best friend?")


async def test_a_slow_discussion_comes_to_its_end(world, plans):
    lines = ["what shall we get Grandma?", "a tablet", "she'd never use it", "photo album?", "I'll collect pictures"]
    await talk(world, plans, lines, pause=9 * HOUR)
    world.clock.advance(DAY)
    await talk(world, plans, chatter(6))  # a talk of its own

    assert recalled(await world.prompt(text="what are we getting Grandma?")) == lines


async def test_a_choice_that_is_undone_later_in_other_words_comes_too_unless_that_is_hidden(world, plans):
    await talk(world, plans, ["wedding venue ideas?", "Oakwell Hall is lovely", "or the pub", "Oakwell it is"])
    world.clock.advance(21 * DAY)
    await talk(world, plans, ["Oakwell has flooded", "oh no", "Ripley Barn has our date", "Deposit paid"])
    await talk(world, world.discord.channel(world.server, "staff", is_hidden=True), ["Oakwell owes us"], pause=9 * DAY)

    lines = recalled(await world.prompt(text="where is the wedding?"))
    assert lines[3:] == ["Oakwell it is", "Oakwell has flooded", "oh no", "Ripley Barn has our date", "Deposit paid"]


async def test_a_change_to_an_announcement_that_nobody_repeated_comes_too(chat):
    changes = ["The library is shut, so the makerspace instead", "Rescheduled: February, not January"]
    await chat.say("Ada", "The install party is in January, at the library")
    await chat.answer("Ben", "I can bring sticks")
    for line in (changes[0], "my library book is overdue", "I had tea instead", changes[1]):
        await chat.say("Ada", line, after=3 * DAY)

    request = RecallRequest("where is the install party?", chat.now + DAY)
    found = await chat.recall.passages(chat.store, Audience("general"), request, 1500)
    assert {each.text for each in found.messages[1:]} == {"I can bring sticks", *changes}


async def test_in_a_crowd_a_discussion_is_followed_by_those_who_take_part(chat):
    async def others(count):
        for number, line in enumerate(chatter(count)):
            await chat.answer(f"Guest{number % 20}", line)

    await chat.say("Ada", "where should the meetup be?")
    await chat.answer("Ben", "the meetup could be at the Crown")
    await others(80)
    await chat.answer("Cleo", "Ben: it has steps, but the library has a room")
    await others(30)
    await chat.answer("Ada", "the library works for me")
    await others(80)

    found = await chat.recall.passages(
        chat.store, Audience("general"), RecallRequest("where is the meetup?", chat.now), 1500
    )
    assert sum("library" in each.text for each in found.messages) == 2


async def test_a_remark_or_a_task_on_a_new_subject_recalls_little(world, plans):
    await talk(world, plans, [f"I can help to write part{number} " + "and so on " * 30 for number in range(30)], DAY)
    await talk(world, plans, chatter(30), DAY)

    assert len(recalled(await world.prompt(text="can you help me write my CV?"))) <= 15
