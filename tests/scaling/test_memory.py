"""What happens over and over in a long-running bot leaves nothing behind in its memory."""

import gc
from collections import Counter

from tests.support.discord_permissions import set_role
from tests.support.model import Refuses

OURS = ("bot.", "repositories.", "tools.", "discord.")
REPEATS = 3


def live_objects():
    gc.collect()
    kinds = Counter(map(type, gc.get_objects()))
    return Counter({kind: count for kind, count in kinds.items() if str(kind.__module__).startswith(OURS)})


async def test_nothing_is_kept_for_each_time_that_something_happens(world):
    async def server_sent_again():  # as on every new connection, which itself would take seconds
        world.discord.join(world.server)

    async def role_change():
        set_role(world.discord, world.server, "players", 0)

    async def failure():
        world.model.will(Refuses(400))
        await world.say(world.ben, "@bot hello")

    async def retry():
        await world.command(world.ben, "retry")

    async def private_search():
        await world.command(world.ben, "memory search", query="hello")

    async def repeat(event, times):
        for _ in range(times):
            await event()
            await world.settle()
            await world.say(world.ben, "@bot hello")
        return live_objects()

    # Each kind by itself, since one that empties the group's cache would hide what another leaves there.
    for event in (server_sent_again, role_change, failure, retry, private_search):
        before = await repeat(event, 2)  # fills the caches
        grown = await repeat(event, REPEATS) - before
        assert {kind: count for kind, count in grown.items() if count >= REPEATS} == {}, event.__name__
