"""Swipes where a reply cannot be changed in place."""

import pytest

from tests.contract.drivers import CloudApi, LinkedDevice, Pigeon
from tests.support.model import Calls, Gate, Refuses


@pytest.mark.parametrize("kind", [LinkedDevice, CloudApi])
async def test_each_version_is_a_new_message_and_any_of_them_names_the_reply(on, chat, model):
    model.will(Calls("remember", {"text": "It rained."}))
    model.will("First.")
    await on.say(chat, "Ben", "@bot a story")
    [first], [first_text] = chat.sent, on.replies(chat)
    assert "whoever asked" in await on.command(chat, "Cleo", "retry")

    model.will("Second.")
    await on.say(chat, "Ben", "/retry")
    assert on.replies(chat) == [first_text, "Second.\n\n_Version 2 of 2_"]
    prompt = await on.prompt(chat)
    assert ("Second." in prompt, "First." in prompt, "It rained." in prompt) == (True, False, False)

    await on.restart()
    await on.say(chat, "Ben", "/swipe previous", reply_to=first)
    assert on.replies(chat)[3:] == [f"{first_text}\n\n_Version 1 of 2_"]
    prompt = await on.prompt(chat)
    assert ("Second." in prompt, prompt.count("First."), "It rained." in prompt) == (False, 1, True)


@pytest.mark.parametrize("kind", [LinkedDevice, CloudApi, Pigeon])
async def test_a_retry_that_fails_only_apologises_and_one_that_a_crash_interrupts_is_sent_once(on, chat, model):
    await on.say(chat, "Ben", "@bot a story")
    model.will(Refuses(401))
    await on.say(chat, "Ben", "/retry")
    [first, apology] = on.replies(chat)
    assert ("⚠️" in apology, first in apology) == (True, False)

    model.will("Sec", gate := Gate())
    await on.interrupt(on.say(chat, "Ben", "/retry"), at=gate)
    model.will("Second.")
    await on.restart()

    *earlier, last = on.replies(chat)
    assert (earlier, last.replace("*", "_")) == ([first, apology], "Second.\n\n_Version 2 of 2_")
