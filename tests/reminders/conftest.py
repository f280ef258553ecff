import re

import pytest

from bot.core.clock import DAY, HOUR


@pytest.fixture
async def world(stage):
    """It is noon in UTC. The pings that a test has not looked at still fail it."""
    stage.clock.advance(DAY - stage.clock() % DAY + 12 * HOUR)
    await stage.start()
    return stage


async def wait(world, milliseconds):
    world.clock.advance(milliseconds)
    await world.run_periodic_task("schedules")
    await world.settle()


async def remind(world, when, text="feed the cat", user=None, channel=None):
    return (await world.command(user or world.ben, "remind add", channel, when=when, text=text)).text


async def listed(world, user=None, channel=None):
    return (await world.command(user or world.ben, "remind list", channel)).text


def id_in(answer):
    return re.search(r"`(\w{4})`", answer)[1]


def only_pinged(world, user):
    """The fake Discord objects to any ping. This takes back its objections to those of one user."""
    violations = world.discord.api.violations
    allowed = f"a message could ping: { ({'users': [int(user.id)], 'parse': []}) }"
    seen, violations[:] = set(violations), []
    return seen == {allowed}
