"""An admin's export and import, and edits of what was saved, on every platform."""

import json

import pytest

from tests.contract.drivers import CloudApi, Discord, LinkedDevice, Matrix, Telegram
from tests.support.discord_objects import File
from tests.support.model import Calls
from tests.transfer.archives import entries, lines


@pytest.mark.parametrize("kind", [Discord, LinkedDevice, CloudApi, Matrix, Telegram])
async def test_an_admins_export_has_everything_and_brings_it_back(on, chat):
    await on.say(chat, "Cleo", "@bot the ferry leaves at nine")
    await on.command(chat, "Cleo", "memory add", text="Tickets cost five")
    await on.command(chat, "Olga", "scene end")
    await on.command(chat, "Olga", "scene edit", scene="1", text="They chose the early ferry.")
    await on.say(chat, "Ben", "leave me out")
    await on.command(chat, "Ben", "privacy optout")

    await on.command(chat, "Olga", "export")
    [archive] = on.private_files("Olga")
    assert "They chose the early ferry." in [each["text"] for each in lines(archive, "recaps")]
    assert json.loads(entries(archive)["manifest.json"])["left_out"] == {"withheld": {"messages": 1}}

    await on.command(chat, "Olga", "group purge", confirm=True)
    await on.send_with_command(chat, "Olga", "import", File("family.zip", archive), confirm=True)
    assert "Tickets cost five" in await on.prompt(chat)
    assert "They chose the early ferry." in await on.command(chat, "Olga", "scene show")


@pytest.mark.parametrize("kind", [Discord, LinkedDevice, Matrix, Telegram])
async def test_a_typo_mended_keeps_a_fact_and_a_changed_date_removes_it_with_a_word(on, chat, model):
    model.will(Calls("remember", {"text": "Dad's birthday is 14 March"}))
    message = await on.say(chat, "Ben", "Kith, remeber that Dad's birthday is 14 March")

    await on.edit(chat, "Ben", message, "Kith, remember that Dad's birthday is 14 March")
    assert "14 March" in await on.command(chat, "Ben", "memory list")
    assert len(on.replies(chat)) == 1

    await on.edit(chat, "Ben", message, "Kith, remember that Dad's birthday is 15 March")
    assert "March" not in await on.command(chat, "Ben", "memory list")
    assert "I removed what I had saved from it: a fact" in on.replies(chat)[1]
