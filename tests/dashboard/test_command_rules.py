"""An action that does what a chat command does obeys that command's `/access` rules, and needs the same input."""

import pytest

from tests.story.conftest import Tale

COMMANDS_BY_ACTION = {
    "documents/approve": "docs approve",
    "documents/remove": "docs remove",
    "lore/remove": "lore remove",
    "lore/book": "lore book",
    "lore/test": "lore test",
    "personas/default": "persona default",
    "personas/remove": "persona remove",
    "facts/note": "notes set",
    "facts/remove-note": "notes remove",
    "scenes/end": "scene end",
    "scenes/redo": "scene redo",
    "scenes/edit": "scene edit",
    "scenes/use": "scene use",
    "scenes/rename": "scene rename",
    "sharing/tie": "names tie",
    "sharing/untie": "names untie",
    "sharing/nickname/add": "names add",
    "sharing/nickname/remove": "names remove",
}
NOT_HERE = "This group's access rules do not allow that here."
RULES = ("rules.txt", b"Mooring costs nine crowns.")


@pytest.fixture
async def post(stage, admin):
    """Sends an action's form and returns the notice. There is one ended scene."""
    tale = Tale(stage)
    await tale.tell("@bot we sail to ORKNEY")
    await tale.command("scene end", name="Voyage")
    csrf = await admin.csrf()

    async def send(action, **fields):
        return (await admin.request("POST", action, data={"csrf": csrf, "scene": "1", **fields})).notice

    return send


async def test_a_command_that_is_kept_to_another_channel_is_refused(stage, admin, post):
    await admin.press(await admin.open("documents"), "Upload", file=RULES)
    [(document,)] = stage.query("SELECT id FROM documents")
    galley = stage.discord.channel(stage.server, "galley")

    for action, command in COMMANDS_BY_ACTION.items():
        assert NOT_HERE not in await post(action, id="none"), action
        await stage.command(stage.ada, "access allow", channel=galley, command=command)
        assert await post(action, id=document) == NOT_HERE, action
    await stage.command(stage.ada, "access allow", channel=galley, command="docs")
    assert NOT_HERE in (await admin.press(await admin.open("documents"), "Upload", file=RULES)).notice


async def test_blank_or_malformed_input_is_refused_as_the_command_refuses_it(post):
    blanks = {"scenes/edit": "text", "scenes/rename": "name", "lore/test": "text", "personas/remove": "id"}
    for action, name in blanks.items():
        assert "is empty" in await post(action, **{name: " \n "}), action
    assert "whole number" in await post("scenes/use", version="first")
