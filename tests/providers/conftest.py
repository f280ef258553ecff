import asyncio

import pytest
from aiohttp.test_utils import RawTestServer

from bot.providers.http import create_http_client
from bot.providers.openai import ChatCompletionsDialect
from bot.providers.streaming import ModelEndpoint, RetryPolicy, StreamingModel

from .strict import Anthropic, DeepSeek, Gemini, Groq, Ollama, OpenAI
from .wire import QUESTION, ModelServer


@pytest.fixture
async def server():
    server = ModelServer()
    async with RawTestServer(server.handle, host="127.0.0.1") as listening:
        server.url = str(listening.make_url("/v1"))
        yield server


@pytest.fixture
async def http():
    async with create_http_client() as http:
        yield http


@pytest.fixture
def model(http, server, pauses):
    return StreamingModel(http, ModelEndpoint(server.url, "small", "sk-test"), RetryPolicy(), ChatCompletionsDialect)


@pytest.fixture
def shown():
    return []


@pytest.fixture
def ask(model, shown):
    return lambda request=QUESTION: model.complete(request, shown.append)


@pytest.fixture
def pauses(monkeypatch):
    """Sleeps are written down here, and take no time."""
    pauses, sleep = [], asyncio.sleep

    async def pause(seconds):
        if seconds:
            pauses.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", pause)
    return pauses


@pytest.fixture
async def pass_time(monkeypatch):
    """Moves the event loop's clock on."""
    loop, skipped = asyncio.get_running_loop(), []
    real_time = loop.time
    monkeypatch.setattr(loop, "time", lambda: real_time() + sum(skipped))
    return skipped.append


@pytest.fixture
async def apis():
    """By their providers' names."""
    servers = {kind.__name__.lower(): kind() for kind in (Anthropic, DeepSeek, Gemini, Groq, Ollama, OpenAI)}
    for each in servers.values():
        await each.start()
    yield servers
    for each in servers.values():
        await each.runner.cleanup()
    assert [rule for each in servers.values() for rule in each.violations] == []
