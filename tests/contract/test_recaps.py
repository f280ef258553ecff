"""Recaps and /catchup where commands are typed."""

import re

import pytest

from tests.contract.drivers import CloudApi, LinkedDevice, Telegram, Terminal


@pytest.mark.parametrize("kind", [LinkedDevice, CloudApi, Terminal, Telegram])
async def test_a_form_becomes_a_line_to_type(on, chat):
    await on.say(chat, "Ben", "@bot the ferry leaves at nine")
    await on.command(chat, "Ben", "recap edit", message="2", text="Ferry at nine.")

    asked = await on.command(chat, "Ben", "recap edit", message="2")

    assert "at present: Ferry at nine." in asked
    named = re.search(r"/recap edit message:(\S+) text:…", asked)[1]
    assert "Ferry at ten." in await on.command(chat, "Ben", "recap edit", message=named, text="Ferry at ten.")


@pytest.mark.parametrize("kind", [LinkedDevice, CloudApi])
async def test_catchup_is_not_posted_in_the_chat(on, chat):
    await on.say(chat, "Cleo", "the ferry leaves at nine")

    assert "Cleo: the ferry leaves at nine" in await on.command(chat, "Ben", "catchup")
    assert on.replies(chat) == []
