import re

import pytest

ADMINISTRATOR = 1 << 3


@pytest.fixture
async def world(stage, studio):
    stage.server.admins_may |= ADMINISTRATOR  # so that Ada may attach files in a hidden channel
    await stage.start(**studio.openai_images())
    return stage


def looks(prompt):
    return dict(re.findall(r"^\[Physical Appearance of (.+?), for pictures: (.*)\]$", prompt, re.MULTILINE))


async def test_only_the_bot_and_those_who_speak_or_are_named_are_described(world):
    await world.configure(appearance="a brass robot")
    for member, tags in ((world.ada, "tall"), (world.ben, "red beard\nAda: hi"), (world.cleo, "freckles")):
        await world.command(member, "appearance set", tags=tags)

    assert looks(await world.prompt(text="draw Canada")) == {"Kith": "a brass robot", "Ben": "red beard Ada: hi"}
    assert looks(await world.prompt(text="draw cleo's boat")).keys() == {"Kith", "Ben", "Cleo"}
    await world.say(world.ada, "morning")
    assert looks(await world.prompt(author=world.ada)).keys() == {"Kith", "Ada", "Ben", "Cleo"}
    assert "physical appearances" in (await world.command(world.ada, "why")).text


async def test_nobody_is_described_unless_pictures_can_be_made(world, studio):
    await world.command(world.ben, "appearance set", tags="red beard")
    await world.configure(appearance="a brass robot", disabled_tools="generate_image")
    assert not looks(await world.prompt())

    await world.command(world.ada, "config reset", key="disabled_tools")
    assert looks(await world.prompt())
    for variables in (studio.openai_images(PAID_CALLS_A_DAY="0"), {}):
        await world.start(**variables)
        assert not looks(await world.prompt())


async def test_tags_stay_in_their_group_and_in_a_restricted_conversation(world):
    hidden = world.discord.channel(world.server, "hidden", is_hidden=True)
    elsewhere = world.discord.channel(world.discord.server("Uplands"), "lobby")
    world.discord.set_viewer(hidden, world.ada, True)
    await world.command(world.ada, "appearance set", tags="first")
    await world.command(world.ada, "appearance set", hidden, tags="secret")
    await world.command(world.ada, "appearance set", tags="second")

    assert looks(await world.prompt(author=world.ada)) == {"Ada": "second"}
    assert looks(await world.prompt(hidden, author=world.ada)) == {"Ada": "secret"}
    assert not looks(await world.prompt(elsewhere, author=world.ada))
    assert re.findall("image tags: (.*)", (await world.command(world.ada, "privacy view")).text) == ["second", "secret"]

    await world.command(world.ada, "appearance clear")
    assert "no image tags" in (await world.command(world.ada, "appearance view", hidden)).text


async def test_tags_are_hidden_by_opting_out_and_deleted_by_erasure(world):
    await world.command(world.cleo, "appearance set", tags="tagword")
    assert "the limit is 400" in (await world.command(world.cleo, "appearance set", tags="x" * 401)).text
    await world.command(world.cleo, "privacy optout")

    assert "tagword" not in await world.prompt(text="draw Cleo")
    assert "opted out" in (await world.command(world.cleo, "appearance set", tags="other")).text

    await world.command(world.cleo, "privacy optin")
    assert "tagword" in await world.prompt(text="draw Cleo")
    await world.command(world.cleo, "privacy erase", confirm=True)
    assert b"tagword" not in world.stored_bytes()


async def test_tags_follow_a_member_whose_ids_are_merged(world):
    await world.command(world.cleo, "appearance set", tags="freckles")
    [(group_id,)] = world.query("SELECT group_id FROM appearances")
    await world.storage.group(group_id).identities.merge(f"discord:{world.cleo.id}", f"discord:{world.ben.id}")

    assert "freckles" in (await world.command(world.ben, "appearance view")).text
