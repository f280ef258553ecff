import functools
import logging
import os
import ssl
from pathlib import Path

import pytest

from init.environment import Environment
from locales import catalog
from tests.support.database import drop_databases
from tests.support.world import World

SHARED = Path(__file__).parent.parent.parent / "shared"


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.lower() in Environment.model_fields:
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _no_database_is_left():
    yield
    drop_databases()


@pytest.fixture(autouse=True, scope="session")
def _files_are_read_once():
    """Reading the texts and the root certificates is most of what starting a bot costs."""
    with pytest.MonkeyPatch.context() as patch:
        read = functools.cache(catalog.load_templates)
        patch.setattr(catalog, "load_templates", lambda language: dict(read(language)))
        patch.setattr(ssl, "create_default_context", _once_for_each_bundle(ssl.create_default_context))
        yield


def _once_for_each_bundle(create):
    cached = functools.cache(create)
    return lambda *purpose, **files: (
        cached(**files) if files.get("cafile") and not purpose else create(*purpose, **files)
    )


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
