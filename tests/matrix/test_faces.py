"""Personas over a bridge, and Matrix users under their own names on Discord."""

import pytest

from bot.platforms.discord import webhook_sender
from tests.contract.drivers import LinkedDevice
from tests.personas.troupe import PROMPTS, posts, speaker
from tests.support.discord_objects import MANAGE_WEBHOOKS
from tests.support.homeserver import CLEO


@pytest.fixture
def stage(stage):
    stage.server.bot_may |= MANAGE_WEBHOOKS
    return stage


async def create_personas(bridge):
    for name, prompt in PROMPTS.items():
        await bridge.near.command(bridge.chat, "Olga", "persona create", name=name, prompt=prompt)


def names(bridge):
    return [name for name, _ in posts(bridge.chat)[1:]]


async def test_the_room_talks_to_the_same_personas(bridge, stage):
    await create_personas(bridge)
    for words in ("Soup.", "Rum.", "Squawk.", "Stew."):
        stage.model.will(words)
    await bridge.say_there("Cleo", "Otto, Mira and Pia: dinner?")
    assert names(bridge) == ["Cleo (Matrix)", "Otto", "Mira", "Pia"]
    assert bridge.there == ["**Otto**: Soup.", "**Mira**: Rum.", "**Pia**: Squawk."]

    await stage.click(bridge.chat.replies[2], "↻", stage.ada)
    await bridge.settle()
    await bridge.say_there("Cleo", "really?", reply_to=bridge.room.sent[-2])
    await bridge.restart()

    assert bridge.there == ["**Otto**: Stew.", "**Mira**: Rum.", "**Pia**: Squawk.", "**Mira**: Okay."]
    assert [speaker(each) for each in stage.model.requests] == ["Otto", "Mira", "Pia", "Otto", "Mira"]
    assert stage.query("SELECT COUNT(*) FROM messages") == [(6,)]


@pytest.mark.parametrize("near_kind", [LinkedDevice])
async def test_a_persona_is_named_once_on_each_side_of_a_bridge_to_whatsapp(bridge):
    await create_personas(bridge)

    await bridge.say_there("Cleo", "Otto?")
    await bridge.settle()

    assert (bridge.here[1:], bridge.there) == (["*Otto:* Okay."], ["**Otto**: Okay."])


async def test_a_copy_under_its_authors_name_is_edited_answered_and_deleted_like_any_other(bridge, stage):
    first = await bridge.say_there("Cleo", "nine")
    await bridge.near.reply_to_the_bot(bridge.chat, "Ben", "when?")
    await bridge.settle()
    reply = await bridge.say_there("Cleo", "soon", reply_to=bridge.room.sent[-1])
    await bridge.restart()
    await bridge.matrix.edit(bridge.room, "Cleo", first, "```\nten\n```")
    await bridge.matrix.edit(bridge.room, "Cleo", reply, "later")

    assert (names(bridge), stage.model.requests) == (["Cleo (Matrix)", "kithbot"], [])
    assert bridge.here == ["```\nten\n```", "**Cleo** (Matrix): later"]
    await bridge.matrix.command(bridge.room, "Cleo", "privacy erase", confirm=True)
    assert bridge.here == []


async def test_a_copy_shows_once_whatever_becomes_of_its_post(bridge, stage, monkeypatch):
    monkeypatch.setattr(webhook_sender, "UNCONFIRMED_WAIT_SECONDS", 0)
    api = stage.discord.api
    for text, takes_effect in (("one", False), ("two", True)):
        api.fail("execute_webhook", 502, takes_effect=takes_effect)
        api.fail("history", 503)  # so that the voice cannot tell
        await bridge.say_there("Cleo", text)
        api.mend()
        await bridge.restart()
    bridge.matrix.far.set_member(bridge.room, CLEO, "join", name="Discord Cleo")
    await bridge.say_there("Cleo", "three")

    assert bridge.here == ["one", "two", "**Discord Cleo** (Matrix): three"]
    assert stage.query("SELECT text FROM messages ORDER BY seq") == [("one",), ("two",), ("three",)]
