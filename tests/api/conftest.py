import aiohttp
import pytest

from tests.support.api import ApiClient


@pytest.fixture
async def client(stage):
    """The owner's, with no bot running yet."""
    async with aiohttp.ClientSession() as http:
        yield ApiClient.of_the_owner(stage, http)


@pytest.fixture
async def owner(stage, client):
    """In the group of the server Harbour."""
    await stage.start()
    await stage.say(stage.ben, "We settled on the lighthouse for the picnic")
    return client


@pytest.fixture
def general(stage):
    return f"discord:{stage.general.id}"
