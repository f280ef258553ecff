import base64
import io
import wave

import pytest
from aiohttp import web

from bot.memory.recall.service import RecallRequest
from init.environment import Environment
from init.wiring.recall import open_recall
from tests.contract.conftest import start  # noqa: F401
from tests.media.studio import opened
from tests.support.loopback import json_response, start_server

DESCRIPTION = "A heron on a jetty."


def recording(seconds=1):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 100, 0, "NONE", ""))
        sound.writeframes(bytes(100 * seconds))
    return file.getvalue()


def pictures_in(request):
    return [opened(base64.b64decode(url.partition(",")[2])) for url in request.images]


def is_describing(request):
    return request.system.startswith("You describe a picture")


def turns(world):
    return [request for request in world.model.requests if not is_describing(request)]


def descriptions(world):
    return list(filter(is_describing, world.model.requests))


async def recalled(world, query, channel=None):
    """The best match, by the ranking that `kith recall` and `search_memory` use."""
    room = await world.bot.intake.rooms.find(f"discord:{(channel or world.general).id}")
    async with open_recall(Environment(embeddings="off")) as recall:
        found = await recall.search(
            room.store, room.audience, RecallRequest(query, world.clock(), room.zone), limit=1, only_relevant=True
        )
    return [message.text for message in found]


class Scribe:
    """A transcription server."""

    def __init__(self):
        self.hears, self.status, self.files = "The ferry leaves at nine.", 200, []
        self.usage = None

    async def transcribe(self, request):
        form = await request.post()
        assert (form["model"], request.headers["Authorization"]) == ("whisper-1", "Bearer a-key-for-speech")
        self.files.append((form["file"].filename, form["file"].file.read()))
        return json_response({"text": self.hears, "usage": self.usage}, self.status)


@pytest.fixture
async def scribe(stage):
    scribe = Scribe()
    runner, address = await start_server([web.post("/v1/audio/transcriptions", scribe.transcribe)])
    stage.more_variables |= {
        "TRANSCRIPTION_BASE_URL": f"{address}/v1",
        "TRANSCRIPTION_MODEL": "whisper-1",
        "TRANSCRIPTION_API_KEY": "a-key-for-speech",
    }
    yield scribe
    await runner.cleanup()


@pytest.fixture(autouse=True)
def _pictures_are_described(stage):
    stage.model.responder = lambda request: [DESCRIPTION if is_describing(request) else "Okay."]


@pytest.fixture
async def sighted(stage):
    await stage.start(LLM_SEES_IMAGES="true")
    return stage


@pytest.fixture
async def guided(stage):
    """The model that replies does not see, and another describes for it."""
    await stage.start(LLM_VISION_MODEL="eyes")
    return stage
