import pytest

from tests.support.discord_objects import PUBLIC_THREAD


async def test_a_setting_resolves_from_conversation_to_group_to_default(world):
    other = world.discord.channel(world.server, "other")
    thread = world.discord.channel(world.server, "topic", PUBLIC_THREAD, world.general)

    async def temperatures():
        for channel in (world.general, thread, other):
            await world.prompt(channel)
        return [request.body.get("temperature") for request in world.model.requests[-3:]]

    await world.command(world.ada, "config set", key="temperature", value="0,5")
    await world.command(world.ada, "config set", key="temperature", value="1.5", scope="conversation")
    assert await temperatures() == [1.5, 1.5, 0.5]
    assert "`temperature`: 1.5 (set for this conversation)" in (await world.command(world.ben, "config view")).text

    await world.command(world.ada, "config reset", key="temperature", scope="conversation")
    await world.start()
    assert await temperatures() == [0.5, 0.5, 0.5]

    await world.command(world.ada, "config reset", key="temperature")
    assert await temperatures() == [None, None, None]


async def test_settings_belong_to_one_group(world):
    await world.configure(instructions="Speak like a pirate.")

    assert "pirate" not in await world.prompt(world.discord.channel(world.discord.server("Other"), "general"))


async def test_the_role_is_checked_whatever_discord_lets_through(stage):
    await stage.start(OWNER_IDS=stage.cleo.id)
    answers = {
        user.name: (await stage.command(user, "config set", key="streaming", value="off")).text
        for user in (stage.ben, stage.ada, stage.cleo, stage.discord.owner)
    }

    assert [name for name, answer in answers.items() if "Only an admin" in answer] == ["Ben"]


async def test_everyone_is_the_admin_of_their_own_dm(world):
    answer = await world.command(world.ben, "config set", world.discord.dm(world.ben), key="timezone", value="utc")

    assert "is now UTC" in answer.text


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"key": "timezon", "value": "UTC"}, "Did you mean `timezone`?"),
        ({"key": "zzz", "value": "1"}, "no such setting"),
        ({"key": "timezone", "value": "../../etc/passwd"}, "IANA time zone"),
        ({"key": "timezone", "value": "UTC", "scope": "conversation"}, "whole group"),
        ({"key": "reply_tokens", "value": "-1"}, "from 50 to 32000"),
        ({"key": "temperature", "value": "nan"}, "from 0 to 2"),
        ({"key": "streaming", "value": "maybe"}, "on or off"),
        ({"key": "language", "value": "xx"}, "en-US"),
        ({"key": "instructions", "value": "x" * 4001}, "4000"),
    ],
)
async def test_a_bad_value_is_refused_with_what_is_expected(world, options, complaint):
    answer = await world.command(world.ada, "config set", **options)

    assert complaint in answer.text
    assert answer.is_private
    assert world.query("SELECT * FROM settings") == []


async def test_keys_and_values_autocomplete(world):
    assert list(await world.suggest(world.ada, "config set", key="zone")) == ["timezone"]
    assert list(await world.suggest(world.ada, "config set", key="timezone", value="lisb")) == ["Europe/Lisbon"]
    assert len(await world.suggest(world.ada, "config set", key="timezone", value="")) == 25
    assert await world.suggest(world.ada, "config set", key="nonsense", value="") == {}


async def test_one_setting_is_explained_in_full(world):
    await world.configure(instructions="word " * 790)
    answer = await world.command(world.ben, "config view", key="instructions")

    assert answer.text.count("word") == 790
    assert "system prompt" in answer.text
