"""A scene with three personas, on every platform."""

import re

import pytest

from tests.contract.drivers import CloudApi, Discord, LinkedDevice, Telegram, Terminal
from tests.personas.troupe import PROMPTS, own_lines, speaker
from tests.support.discord_objects import MANAGE_WEBHOOKS
from tests.support.model import Gate


class WithWebhooks(Discord):
    async def open(self, name):
        channel = await super().open(name)
        channel.server.bot_may |= MANAGE_WEBHOOKS
        self.world.discord.join(channel.server)
        return channel

    def replies(self, chat):
        assert all(message.extra["webhook_id"] for message in chat.replies)
        return [f"{message.author.name}: {message.text}" for message in chat.replies]


@pytest.fixture
async def troupe(on, chat):
    for name, prompt in PROMPTS.items():
        assert "has joined" in await on.command(chat, "Olga", "persona create", name=name, prompt=prompt)


def lines(on, chat):
    return "\n".join(on.replies(chat)).replace("*", "").splitlines()


@pytest.mark.parametrize("kind", [WithWebhooks, Discord, LinkedDevice, CloudApi, Terminal, Telegram])
async def test_three_personas_answer_in_order_and_each_sees_those_before_it(on, chat, troupe, model):
    for words in ("Soup.\nPia: I agree.", "Squawk.", "Rum."):
        model.will(words)

    await on.say(chat, "Ben", "Otto, Pia and Mira: what is for dinner?")

    assert lines(on, chat) == ["Otto: Soup.", "Pia: Squawk.", "Mira: Rum."]
    assert [speaker(request) for request in model.requests] == ["Otto", "Pia", "Mira"]
    assert re.search(r"Ben: Otto, .*dinner\?\s+Otto: Soup\.\s+Pia: Squawk\.", model.last.text)
    assert "Mira is a pirate who teases Ben." in model.last.system
    assert "gloomy" not in model.last.text
    await on.say(chat, "Ben", "Pia, again?")
    assert own_lines(model.last) == ["Squawk."]
    await on.say(chat, "Ben", "@bot and you, Kith?")
    assert (speaker(model.last), own_lines(model.last)) == ("Kith", [])


@pytest.mark.parametrize("kind", [WithWebhooks, LinkedDevice, CloudApi])
async def test_a_round_goes_on_after_a_crash_and_a_reply_finds_its_persona(on, chat, troupe, model):
    model.will("Soup.")
    model.will(gate := Gate())
    await on.interrupt(on.say(chat, "Ben", "Otto, Pia, Mira: dinner?"), gate)
    model.will("Squawk.")
    model.will("Rum.")

    await on.restart()

    assert lines(on, chat) == ["Otto: Soup.", "Pia: Squawk.", "Mira: Rum."]
    await on.reply_to_the_bot(chat, "Cleo", "really?")
    assert [speaker(request) for request in model.requests] == ["Otto", "Pia", "Pia", "Mira", "Mira"]


@pytest.mark.parametrize("kind", [Discord, LinkedDevice, Terminal])
async def test_a_member_plays_a_character(on, chat, model):
    assert "Ben now plays Thorin Oak" in await on.command(
        chat, "Ben", "persona play", name="Thorin Oak", description="A dwarf."
    )

    await on.say(chat, "Ben", "@bot I knock")

    assert "[Thorin Oak, played by Ben: A dwarf.]" in model.last.text
    assert re.search(r"^Thorin Oak: .*I knock", model.last.text, re.MULTILINE)
