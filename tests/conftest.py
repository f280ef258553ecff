import asyncio
import logging
import os
from pathlib import Path

import pytest
import uvloop

from init.environment import Environment
from tests.support import caches, tiers
from tests.support.database import drop_databases
from tests.support.documents import read_short_texts_in_process
from tests.support.world import World

SHARED = Path(__file__).parent.parent.parent / "shared"


@pytest.hookimpl(tryfirst=True)  # so that `-m` sees the marks
def pytest_collection_modifyitems(items):
    tiers.select(items)


def pytest_asyncio_loop_factories(item):
    """The loop that the bot runs on, unless the test moves the loop's clock, which uvloop does not allow."""
    return (
        {"asyncio": asyncio.new_event_loop} if "pass_time" in item.fixturenames else {"uvloop": uvloop.new_event_loop}
    )


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.lower() in Environment.model_fields:
            monkeypatch.delenv(name)
    monkeypatch.setenv("LANGUAGE", "C")
    monkeypatch.setenv("DDGS_PROXY", "http://127.0.0.1:0")  # so that a search left on reaches no real site


@pytest.fixture(autouse=True)
def _no_database_is_left():
    yield
    drop_databases()


@pytest.fixture(autouse=True, scope="session")
def _caches():
    with pytest.MonkeyPatch.context() as patch:
        caches.install(patch)
        yield


@pytest.fixture
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public sample files in ../shared/data are not here")
    return SHARED / "data"


@pytest.fixture
async def stage(tmp_path, caplog):
    """The fake services, with no bot running yet. A test that expects a logged crash clears `caplog`."""
    world = World(tmp_path / "data")
    await world.discord.start()
    await world.model.start()
    with read_short_texts_in_process():
        yield world
    await world.kill()
    await world.discord.runner.cleanup()
    await world.model.runner.cleanup()
    assert world.discord.api.violations == []
    crashes = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR and record.exc_info]
    assert not crashes, logging.Formatter().format(crashes[0])


@pytest.fixture
async def world(stage):
    await stage.start()
    return stage
