"""Swipes where a reply cannot be changed in place."""

import pytest

from tests.contract.drivers import CloudApi, LinkedDevice, Pigeon
from tests.support.model import Calls, Finishes, Gate, Refuses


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


@pytest.mark.parametrize("kind", [LinkedDevice, CloudApi])
async def test_a_continuation_posts_only_what_is_new_even_after_a_crash(on, chat, model):
    model.will("Up the stairs of the lighth", Finishes("length"))
    await on.say(chat, "Ben", "@bot a story")
    [first], [first_text] = chat.sent, on.replies(chat)
    assert "swipe continue" in first_text

    model.will("of the", gate := Gate())
    await on.interrupt(on.say(chat, "Ben", "/swipe continue"), at=gate)
    model.will("of the lighthouse he went.")
    await on.restart()
    assert on.replies(chat) == [first_text, "…lighthouse he went.\n\n_Version 2 of 2_"]
    assert (await on.prompt(chat)).count("Up the stairs of the lighthouse he went.") == 1

    await on.command(chat, "Olga", "config set", key="reply_editors", value="askers")
    await on.say(chat, "Ben", '/swipe edit "Down," he said.', reply_to=first)
    assert on.replies(chat)[-1] == '"Down," he said.\n\n✏️ _Edited by Ben_\n\n_Version 3 of 3_'
