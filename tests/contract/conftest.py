import contextlib

import pytest


@pytest.fixture
async def start(stage, monkeypatch):
    """Starts the bot on these platforms and no others, and returns their drivers."""

    async def start_on(*kinds, tools=()):
        stage.more_variables["DISCORD_TOKEN"] = ""
        drivers = [kind(stage) for kind in kinds]
        for driver in drivers:
            await driver.set_up(monkeypatch)
            endings.push_async_callback(driver.tear_down)
        await stage.start(tools=tools)
        for driver in drivers:
            await driver.settle()
        return drivers

    async with contextlib.AsyncExitStack() as endings:
        yield start_on
        await stage.kill()


@pytest.fixture
async def on(start, kind):
    [driver] = await start(kind)
    return driver


@pytest.fixture
async def chat(on):
    return await on.open("Family")


@pytest.fixture
def model(stage):
    return stage.model
