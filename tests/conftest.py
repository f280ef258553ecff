import gc
import logging
import os
from pathlib import Path

import pytest

from init.environment import Environment
from tests.support import caches
from tests.support.database import drop_databases
from tests.support.world import World

SHARED = Path(__file__).parent.parent.parent / "shared"


def pytest_collection_finish():
    """Each test builds a bot and drops it, and the collector would walk all modules and tests again for that."""
    gc.freeze()
    gc.set_threshold(20_000)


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
