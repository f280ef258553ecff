import pytest

from init.environment import Environment
from init.platforms.discord import check
from locales import Catalog
from tests.support.database import columns
from tests.support.discord_objects import DM, Channel, Server


def all_rows(world):
    tables = {table for table, _ in columns(world.data_dir)}
    return {table: world.query(f"SELECT * FROM {table}") for table in tables}


@pytest.mark.parametrize("is_public", [True, False])
async def test_the_check_warns_of_a_public_bot(stage, is_public):
    stage.discord.api.is_public = is_public
    environment = Environment(**{name.lower(): value for name, value in stage.variables.items() if value})

    finding = await check(environment, Catalog().default)

    assert "oauth2/authorize" in finding
    assert ("switch off Public Bot" in finding) == is_public


async def test_commands_cannot_be_installed_to_a_user(world):
    assert all((each["integration_types"], each["contexts"]) == ([0], [0, 1]) for each in world.discord.api.commands)


@pytest.mark.parametrize("where", ["never joined", "removed", "unavailable", "a DM of others"])
async def test_no_interaction_writes_anything_where_the_bot_is_not(world, where):
    discord, channel = world.discord, world.general
    form = await world.command(world.ada, "setup")
    warning = await world.command(world.ada, "group purge")
    message = await world.say(world.ben, "hello")
    await world.run_periodic_task("indexing")  # or it might write meanwhile
    if where == "never joined":
        server = Server(discord.snowflake(), "Elsewhere", discord.bot, world.server.roles, {world.ada})
        channel = Channel(discord.snowflake(), "general", server=server)
    elif where == "removed":
        discord.kick_bot(world.server)
    elif where == "unavailable":
        discord.emit("GUILD_DELETE", {"id": world.server.id, "unavailable": True})
    else:
        channel = Channel(discord.snowflake(), "Ben", DM, recipient=world.ben)
    form.channel = warning.channel = message.channel = channel
    await world.settle()
    before = all_rows(world)

    answers = [
        await world.command(world.ada, "status", channel),
        await world.command(world.ada, "memory add", channel, text="the boat is called Marigold"),
        await world.submit(form),
        await world.click(warning, next(iter(warning.buttons))),
        await world.menu(world.ada, message, next(each["name"] for each in discord.api.commands if each["type"] == 3)),
    ]

    assert all(each.is_private and "only work in servers" in each.text for each in answers)
    assert await world.suggest(world.ada, "config set", channel, key="") == {}
    assert all_rows(world) == before
