"""Polls and reactions, on every platform."""

import pytest

from tests.contract.drivers import Discord, LinkedDevice, Matrix, Telegram
from tests.contract.test_conversations import everywhere, on_built_in_services
from tests.support.model import Calls, Gate

DINNER = Calls("create_poll", {"question": "Dinner on Friday?", "options": ["Pizza", "Curry"]})
COUNTS = "[Reactions and votes"


async def ask_for(poll, on, chat, model):
    on.allow_polls(chat)
    model.will(poll)
    model.will("Vote away.")
    await on.say(chat, "Ben", "@bot ask everyone")


@everywhere
async def test_votes_cost_no_request_keep_the_prefix_and_are_recalled_later(on, chat, model):
    await ask_for(DINNER, on, chat, model)
    requests = len(model.requests)
    await on.vote(chat, "Ben", 1, "Pizza")
    await on.vote(chat, "Olga", 2, "Curry")
    assert (len(on.polls(chat)), len(model.requests)) == (1, requests)
    await on.vote(chat, "Ben", 2, "Curry")

    history, _, counts = (await on.prompt(chat)).partition(COUNTS)
    assert "[poll] Dinner on Friday? (Pizza / Curry)" in history
    assert ("Curry: 2" in history, "votes (Pizza: 0 / Curry: 2)" in counts) == (False, True)

    await on.command(chat, "Olga", "config set", key="history_messages", value="10")
    for line in ("nice weather", "very nice", "see you", "bye") * 2:
        await on.say(chat, "Ben", line)
    await on.prompt(chat)
    recalled = await on.prompt(chat, "what did we vote for?")
    assert ("[votes] Pizza: 0 / Curry: 2" in recalled, COUNTS in recalled) == (True, False)

    await on.command(chat, "Ben", "privacy optout")
    await on.command(chat, "Ben", "privacy optin")
    await on.command(chat, "Olga", "privacy erase", confirm=True)
    assert "[votes] Pizza: 0 / Curry: 1" in await on.prompt(chat, "what did we vote for?")


@on_built_in_services
async def test_each_reaction_counts_once_until_it_is_taken_back_or_its_member_opts_out(on, chat):
    plan = await on.say(chat, "Cleo", "Hike on Sunday")
    assert COUNTS not in await on.prompt(chat)
    for who in ("Ben", "Olga", "Olga"):
        await on.react(chat, who, plan, "👍")
    assert 'On "Hike on Sunday" by Cleo: 👍 ×2' in await on.prompt(chat)

    await on.command(chat, "Olga", "privacy optout")
    assert "👍 ×1" in await on.prompt(chat)
    await on.unreact(chat, "Ben", plan, "👍")
    assert COUNTS not in await on.prompt(chat)


@pytest.mark.parametrize("kind", [Discord, LinkedDevice, Matrix, Telegram])
async def test_neither_a_crash_nor_a_retry_doubles_a_poll(on, chat, model):
    async def retry_with(*calls):
        for each in (*calls, "Again."):
            model.will(each)
        await on.command(chat, "Ben", "retry")
        await on.settle()

    on.allow_polls(chat)
    model.will(DINNER)
    model.will(gate := Gate())
    await on.interrupt(on.say(chat, "Ben", "@bot ask everyone"), at=gate)
    model.will(DINNER)
    model.will("Vote away.")
    await on.restart()
    assert len(on.polls(chat)) == 1

    lunch = Calls("create_poll", {"question": "Lunch?", "options": ["Soup", "Salad"]})
    await retry_with(lunch)
    assert "Dinner on Friday" not in model.last.text
    await retry_with(lunch)
    prompt = await on.prompt(chat)
    assert ("Dinner on Friday" in prompt, prompt.count("[poll] Lunch?")) == (False, 1)
    assert len(on.polls(chat)) == 1
