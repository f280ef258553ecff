"""A command may end at any moment while the local embedding model is being made ready."""

import asyncio
import threading

import pytest
from aiohttp import web

from bot.core.clock import HOUR
from bot.providers.embeddings import download
from bot.providers.embeddings.local import LocalEmbeddingBackend
from bot.providers.errors import ModelError
from tests.support.loopback import HANG_TIMEOUT, eventually, start_server
from tests.support.process import finish, spawn

onnxruntime = pytest.importorskip("onnxruntime")


def test_no_thread_is_left_in_the_runtime_when_the_program_ends(monkeypatch):
    inside, ending = [], threading.Event()

    def open_session(*_):
        inside.append(threading.current_thread())
        ending.wait(HANG_TIMEOUT)
        raise RuntimeError("the weights are not real")

    async def main():
        loading = asyncio.create_task(LocalEmbeddingBackend().load(may_download=False))
        await eventually(lambda: inside)
        loading.cancel()
        ending.set()

    monkeypatch.setattr(download, "cached_files", lambda: download.FILES)
    monkeypatch.setattr(onnxruntime, "InferenceSession", open_session)
    asyncio.run(main())

    assert [(thread.daemon, thread.is_alive()) for thread in inside] == [(False, False)]


@pytest.mark.slow
async def test_a_chat_that_ends_does_not_wait_for_the_download_and_leaves_none_running(stage, tmp_path):
    asked, dropped = asyncio.Event(), asyncio.Event()

    async def never_answer(request):
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            dropped.set()

    runner, address = await start_server([web.route("*", "/{path:.*}", never_answer)])
    hub = {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_ETAG_TIMEOUT": "9999"}
    await stage.start()
    stage.clock.advance(-HOUR)
    await stage.say(stage.ada, "old enough to be embedded")
    await stage.kill()
    chat = await spawn(tmp_path, "chat", **stage.variables | hub | {"EMBEDDINGS": "auto", "HF_HUB_OFFLINE": "0"})
    await eventually(asked.is_set)
    result = await finish(chat, "/catchup\n")

    assert (result.status, result.err) == (0, "")
    await eventually(dropped.is_set)
    await runner.cleanup()


async def test_a_download_that_fails_says_why(monkeypatch, tmp_path):
    monkeypatch.setattr(download, "cached_files", list)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    with pytest.raises(ModelError) as failure:
        await LocalEmbeddingBackend().load(may_download=True)
    assert "cache" in failure.value.detail
