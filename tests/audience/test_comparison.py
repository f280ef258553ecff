"""The comparison of two channels, against discord.py's `permissions_for` over every member and set of roles."""

import itertools
import random

import pytest

from bot.core.clock import system_clock
from bot.platforms.discord.identity import qualified
from bot.platforms.discord.permissions import DiscordPermissionSnapshot, to_reader
from bot.plugins.testing.clock import ManualClock
from repositories.audience.permissions import load_permissions
from tests.audience.support import everybody, guild_of, viewers_and_readers
from tests.support.discord import FakeDiscord
from tests.support.discord_objects import ADMINISTRATOR, READ_HISTORY, VIEW_CHANNEL
from tests.support.discord_permissions import EVERYONE, add_role, set_access, set_role
from tests.support.tiers import first_is_quick

ROLES = ("red", "green", "blue", "grey")
BITS = (0, VIEW_CHANNEL, READ_HISTORY, VIEW_CHANNEL | READ_HISTORY)


def random_server(chance):
    fake = FakeDiscord(ManualClock(system_clock()))
    server, people = fake.server("Harbour"), [fake.user("Ben"), fake.user("Cleo")]
    set_role(fake, server, EVERYONE, chance.choices([*BITS, ADMINISTRATOR], [6, 3, 6, 12, 1])[0])
    for name in ROLES:
        add_role(fake, server, name, chance.choices([*BITS, ADMINISTRATOR], [6, 3, 2, 3, 1])[0])
    for number in range(7):
        channel = fake.channel(server, f"room{number}")
        for bit, often in ((VIEW_CHANNEL, 0.22), (READ_HISTORY, 0.08)):
            allow, deny = ([each for each in (EVERYONE, *ROLES, *people) if chance.random() < often] for _ in "ad")
            set_access(fake, channel, allow, deny, bit)
    return server, people


@pytest.mark.parametrize("seed", first_is_quick(range(4)))
def test_one_channel_may_show_in_another_exactly_when_all_who_view_that_can_read_it(seed):
    chance, verdicts = random.Random(seed), []
    for _ in range(25):
        server, people = random_server(chance)
        guild = guild_of(server)
        ours = DiscordPermissionSnapshot(guild).of_channels(None)
        candidates = everybody(server, people, ROLES)
        theirs = {each: viewers_and_readers(server, each, candidates, guild) for each in server.channels}
        for members_role in (
            None,
            chance.choice([each for each in ROLES if server.roles_may[each] != ADMINISTRATOR] or [None]),
        ):
            possible = set(everybody(server, people, ROLES, members_role))
            role_id = members_role and qualified(server.roles[members_role])
            for origin, destination in itertools.product(server.channels, repeat=2):
                outsider = ours[qualified(origin.id)].find_outsider(ours[qualified(destination.id)], role_id)
                verdicts.append(outsider is None)
                assert verdicts[-1] == (theirs[destination][0] & possible <= theirs[origin][1])
                if outsider is not None:
                    assert ours[qualified(destination.id)].view.holds_for(outsider)
                    assert not ours[qualified(origin.id)].lets_read(outsider)

    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8, "the servers are too alike to prove much"


@pytest.mark.parametrize("seed", first_is_quick(range(2)))
def test_a_member_reads_what_discord_lets_them_also_after_the_permissions_were_stored(seed):
    chance = random.Random(seed)
    for _ in range(20):
        server, people = random_server(chance)
        guild, candidates = guild_of(server), everybody(server, people, ROLES)
        for channel in server.channels:
            permissions = DiscordPermissionSnapshot(guild).of(guild.get_channel(int(channel.id)))
            assert load_permissions(permissions.dump()) == permissions
            readers = {
                (user_id, roles)
                for user_id, roles in candidates
                if permissions.lets_read(
                    to_reader(guild, user_id, frozenset(qualified(server.roles[name]) for name in roles))
                )
            }
            assert readers == viewers_and_readers(server, channel, candidates, guild)[1]
