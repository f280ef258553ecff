import pytest

from repositories.audience.predicate import AccessLevel
from tests.support.discord_objects import ADMINISTRATOR, PUBLIC_THREAD


@pytest.fixture
async def lounge(world):
    channel = world.discord.channel(world.server, "lounge")
    await world.say(world.cleo, "the boat is called Marigold", channel)
    return channel


async def let_bot_view(world, channel, may_view):
    world.discord.set_viewer(channel, world.discord.bot, may_view)
    await world.settle()


async def is_recalled(world):
    return "Marigold" in await world.prompt(text="what is the boat called?")


def stored(world, channel):
    """Its name, and whether it is known who reads it."""
    return world.query(
        f"SELECT name, access <> {AccessLevel.UNKNOWN:d} FROM conversations WHERE id = 'discord:{channel.id}'"
    )[0]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(("audience", "is_open"), [("auto", True), ("open", True), ("restricted", False)])
async def test_a_masked_channel_is_restricted_and_then_returns_as_it_was(world, audience, is_open, restarts):
    lounge = world.discord.channel(world.server, "lounge", is_hidden=audience == "open")
    thread = world.discord.channel(world.server, "boats", PUBLIC_THREAD, lounge)
    await world.command(world.ada, "group audience", lounge, audience=audience)
    await world.say(world.cleo, "the boat is called Marigold", thread)

    await let_bot_view(world, lounge, False)
    if restarts:
        await world.start()
    for channel in (lounge, thread):
        await world.command(world.ada, "status", channel)
    assert [stored(world, each) for each in (lounge, thread)] == [("lounge", False), ("boats", False)]
    assert not await is_recalled(world)

    await let_bot_view(world, lounge, True)
    assert [stored(world, each) for each in (lounge, thread)] == [("lounge", True), ("boats", True)]
    assert await is_recalled(world) == is_open


async def test_what_happened_in_a_masked_channel_is_read_when_it_returns(world, lounge):
    thread = world.discord.channel(world.server, "boats", PUBLIC_THREAD, lounge)
    await world.say(world.cleo, "before", thread)
    await world.say(world.cleo, "kept", lounge)
    await let_bot_view(world, lounge, False)
    world.discord.delete(lounge.messages[0])
    await world.say(world.ben, "meanwhile", thread)
    lounge.name = "parlour"

    await let_bot_view(world, lounge, True)

    assert world.query("SELECT text FROM messages WHERE rule <> 'title' ORDER BY seq") == [
        ("before",),
        ("kept",),
        ("meanwhile",),
    ]
    assert stored(world, lounge) == ("parlour", True)


async def test_what_a_command_stores_in_a_masked_channel_stays_there(world):
    staff = world.discord.channel(world.server, "staff")
    await let_bot_view(world, staff, False)

    await world.command(world.ada, "memory add", staff, text="the boat is called Marigold")
    assert stored(world, staff) == (staff.id, False)
    assert "Marigold" in (await world.command(world.ada, "memory list", staff)).text

    await let_bot_view(world, staff, True)
    assert stored(world, staff) == ("staff", True)
    assert not await is_recalled(world)


async def test_a_masked_channel_is_in_no_members_briefing(world, lounge):
    assert "Marigold" in (await world.command(world.ben, "catchup")).text

    await let_bot_view(world, lounge, False)

    assert "Marigold" not in (await world.command(world.ben, "catchup")).text


async def test_placeholders_are_not_believed_while_the_real_channel_is_on_its_way(world, lounge):
    discord, server = world.discord, world.server
    await let_bot_view(world, lounge, False)
    server.bot_may |= ADMINISTRATOR
    discord.emit("GUILD_ROLE_UPDATE", {"guild_id": server.id, "role": server.role_json("bot")})

    await world.command(world.ada, "status", lounge)
    assert stored(world, lounge) == ("lounge", False)

    discord.emit("CHANNEL_UPDATE", lounge.gateway_json())
    await world.settle()
    assert await is_recalled(world)


async def test_a_channel_may_really_have_the_placeholders_name(world):
    channel = world.discord.channel(world.server, "___hidden___")

    await world.say(world.cleo, "hello", channel)

    assert stored(world, channel) == ("___hidden___", True)
