import pytest

from tests.media.services import ComfyUIVideos, NovelAI, Veo
from tests.media.studio import Studio


@pytest.fixture
async def studio():
    await (studio := Studio()).start()
    yield studio
    await studio.runner.cleanup()


@pytest.fixture
async def novelai():
    await (service := NovelAI()).start()
    yield service
    await service.runner.cleanup()


@pytest.fixture
async def veo():
    await (service := Veo()).start()
    yield service
    service.answers.set()
    await service.runner.cleanup()
    await service.storage_runner.cleanup()


@pytest.fixture
async def comfyui():
    await (service := ComfyUIVideos()).start()
    yield service
    await service.runner.cleanup()
