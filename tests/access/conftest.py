import pytest

from tests.support.world import World


class Club:
    """The world, seen by its admin."""

    def __init__(self, world: World):
        self.world = world

    async def access(self, action, **options):
        return (await self.world.command(self.world.ada, f"access {action}", **options)).text

    async def verdict(self, author, channel=None, text="@bot hi"):
        """Say something, and return the disposition and rule that `/why` gives. Only `RUN` may reach the model."""
        before = len(self.world.model.requests)
        found = await self.why(await self.world.say(author, text, channel))
        assert len(self.world.model.requests) - before == found.startswith("RUN")
        return found

    async def why(self, message):
        return (await self.world.command(self.world.ada, "why", message.channel, message=message.id)).text.split("`")[1]


@pytest.fixture
def club(world):
    return Club(world)
