"""What two processes must not both do, and what one cannot do without the other's connection."""

import asyncio

import aiohttp

from bot.core.clock import system_clock
from bot.jobs.indexing import SearchIndexWorker
from init.environment import Environment
from init.wiring.recall import open_recall
from tests.recall.support import Chat, FakeEmbeddings
from tests.support.api import ApiClient
from tests.support.database import only_on_postgres, open_storage
from tests.support.loopback import eventually
from tests.support.model import Gate
from tests.support.process import finish, spawn

pytestmark = only_on_postgres


async def test_a_message_is_embedded_by_one_process_only(tmp_path):
    await (endpoint := FakeEmbeddings()).start()
    endpoint.meanwhile = lambda texts: asyncio.sleep(0.3)
    environment = Environment(embeddings="one", embeddings_base_url=endpoint.url)
    async with open_storage(tmp_path) as here, open_storage(tmp_path) as there, open_recall(environment) as recall:
        chat = await Chat(here, "harbour").create()
        await chat.say("Ada", "puppy arrived")
        await chat.store.index.catch_up()
        await asyncio.gather(
            *(SearchIndexWorker(each, recall.semantic, bool, system_clock).embed_while_idle() for each in (here, there))
        )
    await endpoint.runner.cleanup()

    assert sum("puppy" in text for texts in endpoint.requests for text in texts) == 1


async def test_no_bridge_is_offered_where_matrix_only_stands_by(stage):
    async with open_storage(stage.data_dir) as other, other.lease("matrix"):
        await stage.start(MATRIX_HOMESERVER=stage.discord.address, MATRIX_TOKEN="a-token-for-tests")
        answer = await stage.command(stage.ada, "bridge link", room="!a:b")
        await stage.kill()

    assert "different Kith processes" in answer.text


async def test_a_standby_serves_a_web_chat_too_and_waits_for_the_turn_that_runs_elsewhere(stage):
    async with aiohttp.ClientSession() as http:
        first = ApiClient.of_the_owner(stage, http)
        await stage.start()
        await stage.say(stage.ben, "morning")
        second = ApiClient.of_the_owner(stage, http)
        standby = await spawn(stage.data_dir.parent, "run", **stage.variables)
        try:
            while b"standing_by" not in await standby.stderr.readline():
                assert standby.returncode is None
            stage.model.will(gate := Gate(), "The kettle is on.")
            asking = asyncio.create_task(first.say("Ada", "tea?"))
            await gate.reached.wait()
            following = asyncio.create_task(second.say("Ben", "me too"))
            await eventually(lambda: len(stage.query("SELECT 1 FROM triggers")) == 2)
            gate.opened.set()
            streams = await asyncio.gather(asking, following)
        finally:
            standby.kill()
            await finish(standby)

    assert ["The kettle is on." in str(streams[0]), "Okay." in str(streams[1])] == [True, True]
    assert "The kettle is on." in stage.model.last.text
