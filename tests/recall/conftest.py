import pytest

from tests.recall.support import Chat, FakeEmbeddings
from tests.support.database import open_storage


@pytest.fixture
async def storage(tmp_path):
    async with open_storage(tmp_path / "data") as opened:
        yield opened


@pytest.fixture
async def chat(storage):
    return await Chat(storage, "harbour").create()


@pytest.fixture
async def endpoint():
    fake = FakeEmbeddings()
    await fake.start()
    yield fake
    await fake.runner.cleanup()
