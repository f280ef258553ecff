import json
import re

import jsonschema

from bot.platforms.discord import interactions
from tests.support.loopback import eventually
from tests.support.model import Gate


def all_levels(options):
    for option in options:
        yield option
        yield from all_levels(option.get("options", []))


async def test_commands_are_synced_only_when_they_have_changed(world):
    await world.start()
    assert world.discord.api.calls.count("set_commands") == 1

    await world.execute("UPDATE installation_state SET value = 'of another version'")
    await world.start()
    assert world.discord.api.calls.count("set_commands") == 2


async def test_a_sync_that_failed_is_made_up_for(stage):
    stage.discord.api.fail("set_commands", 503)
    await stage.start()
    await stage.start()

    assert stage.discord.api.commands


async def test_declarations_keep_to_discords_limits(world):
    menu = [each["name"] for each in world.discord.api.commands if each["type"] == 3]
    assert 0 < len(menu) <= 15
    assert max(map(len, menu)) <= 32
    for item in all_levels(each for each in world.discord.api.commands if each["type"] == 1):
        required = [option.get("required", False) for option in item.get("options", [])]
        assert re.fullmatch(r"[a-z_]{1,32}", item["name"])
        assert 1 <= len(item["description"]) <= 100, item["name"]
        assert required == sorted(required, reverse=True)


async def test_declarations_fit_discords_own_specification(world, shared_data):
    specification = json.loads((shared_data / "discord-openapi" / "openapi.json").read_bytes())
    operation = specification["paths"]["/applications/{application_id}/commands"]["put"]
    schema = operation["requestBody"]["content"]["application/json"]["schema"]

    validator = jsonschema.Draft202012Validator(schema | {"components": specification["components"]})
    assert list(validator.iter_errors(world.discord.api.commands)) == []


async def test_a_command_that_has_to_wait_is_deferred(world, monkeypatch):
    monkeypatch.setattr(interactions, "DEFER_AFTER_SECONDS", 0.01)
    world.model.will(gate := Gate(), "regrettable")
    world.discord.say(world.general, world.ben, "@bot hi")
    await gate.reached.wait()
    reset = world.discord.slash(world.general, world.ben, "reset", {})
    await eventually(lambda: reset.was_deferred)
    assert not reset.text

    gate.opened.set()
    await world.settle()
    assert "afresh" in reset.text
    assert "regrettable" not in await world.prompt()
