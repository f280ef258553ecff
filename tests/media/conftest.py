import pytest

from tests.media.studio import Studio


@pytest.fixture
async def studio():
    await (studio := Studio()).start()
    yield studio
    await studio.runner.cleanup()
