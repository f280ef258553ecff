"""Real processes that share a PostgreSQL database."""

import asyncio
import signal

import pytest

from tests.support.database import only_on_postgres
from tests.support.loopback import eventually
from tests.support.model import Gate
from tests.support.process import finish, spawn

pytestmark = only_on_postgres


@pytest.fixture
async def run_shard(stage):
    """There are two shards, each with a server: `stage.channels` has their channels."""
    processes, discord = [], stage.discord
    discord.shard_count = 2
    channels = {discord.shard_of(stage.server.id): stage.general}
    while len(channels) < 2:
        stage.clock.advance(1)
        server = discord.server("Marina", admins=[stage.ada])
        channels.setdefault(discord.shard_of(server.id), discord.channel(server, "deck"))
        stage.clock()
    stage.channels = channels

    async def run(shard, *, wait=True, **more):
        variables = stage.variables | {"SHARD_COUNT": "2", "SHARD_IDS": str(shard)} | more
        processes.append(await spawn(stage.data_dir.parent, "run", **variables))
        await eventually(lambda: not wait or (shard in discord.sessions and (shard or discord.api.commands)))
        return processes[-1]

    yield run
    for process in processes:
        if process.returncode is None:
            process.kill()
        assert "Traceback" not in (await finish(process)).err


async def command(stage, channel, user, name, **options):
    interaction = stage.discord.slash(channel, user, name, options)
    await eventually(lambda: interaction.responses and interaction.text)
    return interaction


async def prompt(stage, channel, author, text):
    replies = len(channel.shown)
    stage.discord.say(channel, author, f"@bot {text}")
    await eventually(lambda: len(channel.shown) > replies)
    return stage.model.last.text


async def test_one_is_killed_in_mid_turn_and_nothing_is_lost_or_doubled(stage, run_shard):
    await run_shard(0)
    victim, (calm, struck) = await run_shard(1), (stage.channels[0], stage.channels[1])
    stage.model.will("Half", Gate())
    stage.discord.say(struck, stage.ben, "@bot first")
    await eventually(lambda: struck.shown)
    victim.kill()
    await eventually(lambda: 1 not in stage.discord.sessions)
    stage.discord.say(struck, stage.cleo, "@bot second")
    await prompt(stage, calm, stage.ben, "still there?")
    assert (calm.shown, struck.shown) == (["Okay."], ["Half"])

    await run_shard(1)
    await eventually(lambda: stage.query("SELECT COUNT(*) FROM turns WHERE state = 'done'") == [(3,)])
    assert (calm.shown, struck.shown) == (["Okay."], ["Okay.", "Okay."])


async def test_a_second_process_for_a_shard_stands_by_and_takes_over(stage, run_shard):
    first, channel = await run_shard(1), stage.channels[1]
    second, session = await run_shard(1, wait=False), stage.discord.sessions[1]
    while b"standing_by" not in await second.stderr.readline():
        pass
    stage.model.will("Half", Gate())
    stage.discord.say(channel, stage.ben, "@bot hi")
    await eventually(lambda: channel.shown)
    assert stage.discord.sessions[1] is session

    first.send_signal(signal.SIGKILL)
    await eventually(lambda: channel.shown == ["Okay."])


async def test_one_that_is_cut_off_and_replaced_ends_with_a_clear_message(stage, run_shard, wire):
    first = await run_shard(1, DATABASE_URL=wire.url(stage.variables["DATABASE_URL"]))
    second, session = await run_shard(1, wait=False), stage.discord.sessions[1]
    while b"standing_by" not in await second.stderr.readline():
        pass
    wire.is_down = True
    wire.cut()
    await eventually(lambda: stage.discord.sessions[1] is not session)
    wire.is_down = False

    ended = await finish(first)
    assert (ended.status, "Another process has taken over discord" in ended.err) == (1, True)
    await prompt(stage, stage.channels[1], stage.ben, "still there?")


async def test_a_setting_and_an_erasure_made_in_one_show_in_the_other(stage, run_shard):
    await run_shard(0)
    await run_shard(1)
    channel, direct = stage.channels[1], stage.discord.dm(stage.ada)  # direct messages come to shard 0
    await prompt(stage, channel, stage.ada, "my locker code is zanzibar")
    invite = await command(stage, channel, stage.ada, "group invite")
    code = invite.text.partition("code:")[2].split()[0].strip("`.")
    await command(stage, direct, stage.ada, "group link", code=code)
    assert "zanzibar" in await prompt(stage, direct, stage.ada, "what is my locker code?")

    await command(stage, channel, stage.ada, "config set", key="instructions", value="Speak like a pirate.")
    await asyncio.sleep(0.5)  # a tenth of the pause between two looks, so only a notification can have told
    assert "like a pirate" in await prompt(stage, direct, stage.ada, "hello")

    await command(stage, direct, stage.ada, "privacy erase", confirm=True)
    assert "zanzibar" not in await prompt(stage, channel, stage.ben, "what is Ada's locker code?")
