"""`/forget` on every platform: by a reply or a menu, and from a private list."""

import re
from dataclasses import replace

import pytest

from bot.core.clock import DAY
from tests.contract.drivers import Discord, Pigeon
from tests.contract.test_conversations import everywhere, on_chat_services
from tests.support.loopback import eventually
from tests.support.model import Calls
from tests.support.process import kith


async def reply(on, chat, who, text, message):
    await on.say(chat, who, text, reply_to=message["id"] if isinstance(on, Pigeon) else message)


async def forget(on, chat, who, message):
    """Point `/forget` at a message, and return the answer."""
    if isinstance(on, Discord):
        return (await on.world.menu(on._people[who], message, "Forget this message")).text
    await reply(on, chat, who, "/forget", message)
    return on.replies(chat)[-1]


@on_chat_services
async def test_a_message_goes_for_good_with_its_answer_and_facts_if_its_author_or_an_admin_asks(on, chat, model):
    model.will(Calls("remember", {"text": "The door code is 4711."}))
    model.will("Noted: 4711.")
    secret = await on.say(chat, "Ben", "@bot the door code is 4711")
    rude = await on.say(chat, "Cleo", "Ben snores")
    await on.say(chat, "Ben", "the ferry leaves at nine")

    assert "no such message of yours" in await forget(on, chat, "Cleo", secret)
    assert (await on.prompt(chat)).count("4711") == 3
    assert "I have forgotten" in await forget(on, chat, "Ben", secret)
    assert "I have forgotten" in await forget(on, chat, "Olga", rude)

    await on.redeliver(secret)
    await on.edit(chat, "Ben", secret, "the door code is 4711, really")
    if isinstance(on, Discord):
        await on.world.say(on.world.cleo, "thanks", chat, reply_to=secret)
    else:
        await reply(on, chat, "Cleo", "thanks", secret)
    await on.restart()
    assert re.findall("4711|snores|ferry", await on.prompt(chat, "what is the door code?")) == ["ferry"]
    assert on.world.query("SELECT text FROM messages WHERE text LIKE '%4711%' UNION SELECT text FROM facts") == []


@everywhere
async def test_an_opted_out_member_picks_a_message_from_a_list_of_their_own(on, chat, kind):
    await on.say(chat, "Ben", "the door code is 4711")
    await on.say(chat, "Ben", "the ferry leaves at nine")
    await on.say(chat, "Cleo", "my door is red")
    await on.command(chat, "Ben", "privacy optout")

    assert re.findall("4711|ferry|is red", await on.command(chat, "Ben", "forget")) == ["ferry", "4711"]
    [code] = re.findall(r"forget (m\w{8})", await on.command(chat, "Ben", "forget", message="Door"))
    assert "no such message of yours" in await on.command(chat, "Cleo", "forget", message=code)
    assert "I have forgotten" in await on.command(chat, "Ben", "forget", message=code)

    await on.command(chat, "Ben", "privacy optin")
    assert re.findall("4711|ferry|is red", await on.prompt(chat)) == ["ferry", "is red"]


@pytest.mark.parametrize("kind", [Pigeon])
async def test_the_list_stays_out_of_the_chat_and_its_command_works_late_and_from_the_direct_chat(on, chat):
    await on.say(chat, "Ben", "the door code is 4711")
    await on.say(chat, "Ben", "/forget")
    [listed] = on.replies("ben")
    assert on.replies(chat) == []

    typed = on.far.message("ben", "Ben", re.findall("/forget m\\w+", listed)[0])
    on.world.clock.advance(2 * DAY)
    await on.far.deliver(typed)

    assert "I have forgotten" in on.replies("ben")[-1]
    assert "4711" not in await on.prompt(chat)


@pytest.mark.parametrize("kind", [Pigeon])
@pytest.mark.parametrize("reports_deletions", [True, False])
async def test_a_chat_is_told_of_the_command_however_it_is_enabled(on, monkeypatch, reports_deletions):
    platform = on.world.supervisor.platforms["pigeon"]
    monkeypatch.setattr(platform, "traits", replace(platform.traits, reports_deletions=reports_deletions))

    created = await on.command("Family", "Olga", "group create", name="Family")
    [code] = re.findall("code:([^`]+)", await on.command("Family", "Olga", "group invite"))
    invited = await on.command("Cousins", "Olga", "group link", code=code)
    await on.say("Office", "Ben", "hello")
    await kith(on.world, "groups", "--map", "Office")
    await eventually(lambda: on.replies("Office"))

    for notice in (created, invited, *on.replies("Office"), await on.command("Family", "Ben", "privacy view")):
        assert ("/forget" in notice, "does not reach me" in notice) == (True, not reports_deletions)
