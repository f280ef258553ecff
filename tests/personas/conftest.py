import pytest

from tests.personas.troupe import PROMPTS
from tests.support.discord_objects import MANAGE_WEBHOOKS


@pytest.fixture
async def world(stage):
    """With three personas, and the permission to manage webhooks."""
    stage.server.bot_may |= MANAGE_WEBHOOKS
    await stage.start()
    for name, prompt in PROMPTS.items():
        assert "has joined" in (await stage.command(stage.ada, "persona create", name=name, prompt=prompt)).text
    return stage
