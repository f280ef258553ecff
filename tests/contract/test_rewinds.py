"""Rewinding a scene, and undoing that, on every platform."""

import re

import pytest

from tests.contract.drivers import CloudApi, Discord, LinkedDevice, Matrix, Telegram, Terminal
from tests.support.model import Calls


@pytest.mark.parametrize("kind", [Discord, LinkedDevice, CloudApi, Matrix, Telegram, Terminal])
async def test_a_rewind_hides_what_followed_until_it_is_undone_after_a_restart(on, chat, model, kind):
    model.will("The door is shut.")
    await on.say(chat, "Ben", "@bot I look around")
    [(kept,)] = on.world.query("SELECT platform_id FROM messages WHERE text = 'The door is shut.'")
    model.will(Calls("remember", {"text": "Ben lost his sword."}))
    model.will("A troll attacks.")
    await on.say(chat, "Ben", "@bot I kick it in")
    links = {
        Discord: f"https://discord.com/channels/1/2/{kept}",
        Matrix: f"https://matrix.to/#/!room:example.org/{kept.replace('$', '%24')}?via=example.org",
    }

    if kind in (LinkedDevice, CloudApi):
        await on.say(chat, "Olga", "/scene rewind", reply_to=chat.sent[0])
        assert "2 later messages" in on.replies(chat)[-1]
    else:
        assert "2 later messages" in await on.command(chat, "Olga", "scene rewind", message=links.get(kind, kept))
    prompt = await on.prompt(chat, "I knock")
    assert re.findall("is shut|kick|troll|sword", prompt) == ["is shut"]

    await on.restart()
    assert "gone on for 2 messages" in await on.command(chat, "Olga", "scene undo")
    assert "Rewind 2 now hides" in await on.command(chat, "Olga", "scene undo", later="hide")
    assert re.findall("is shut|kick|troll|sword|knock", await on.prompt(chat)) == ["sword", "is shut", "kick", "troll"]
