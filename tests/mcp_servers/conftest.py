import asyncio
import contextlib
import json
import socket

import pytest

from tests.support.loopback import eventually
from tests.support.model import Calls

pytest.importorskip("mcp")

import uvicorn
from starlette.responses import Response

from tests.mcp_servers.harbour import harbour

TOKEN = "harbour-token-4711"


class Served:
    """The SDK's server on a loopback port, behind a door that a test can shut."""

    def __init__(self):
        self.calls, self.requests = [], []
        self.server = harbour(self.calls)
        self.token = self.status = self.redirect = None
        self.is_old = False  # it knows only the protocol that has sessions
        self.extra_tools = []  # added to a listing as they are, past the SDK's own checks
        self.answers = asyncio.Event()
        self.answers.set()

    async def start(self, sse=False, streams=False):
        self._app = self.server.sse_app() if sse else self.server.streamable_http_app(json_response=not streams)
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.host = f"127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"http://{self.host}/{'sse' if sse else 'mcp'}"
        config = uvicorn.Config(self._door, interface="asgi3", log_config=None, log_level="critical", ws="none")
        self._uvicorn = uvicorn.Server(config)
        self._uvicorn.capture_signals = contextlib.nullcontext
        self._serving = asyncio.create_task(self._uvicorn.serve([listener]))
        await eventually(lambda: self._uvicorn.started)
        return self

    async def stop(self):
        self.answers.set()
        self._uvicorn.should_exit = True
        await self._serving

    def count(self, method):
        return sum(each == method for each, _ in self.requests)

    async def _door(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        self.requests.append((scope["method"], headers))
        await self.answers.wait()
        if self.token and headers.get("authorization") != f"Bearer {self.token}":
            return await Response(status_code=401)(scope, receive, send)
        if self.redirect:
            return await Response(status_code=307, headers={"Location": self.redirect})(scope, receive, send)
        if self.status or (self.is_old and headers.get("mcp-method") == "server/discover"):
            return await Response(status_code=self.status or 400)(scope, receive, send)

        adds_tools = self.extra_tools and headers.get("mcp-method") == "tools/list"

        async def send_more_tools(event):
            if event["type"] == "http.response.start":
                event["headers"] = [each for each in event["headers"] if each[0] != b"content-length"]
            elif event.get("body"):
                answer = json.loads(event["body"])
                answer["result"]["tools"] += self.extra_tools
                event["body"] = json.dumps(answer).encode()
            await send(event)

        return await self._app(scope, receive, send_more_tools if adds_tools else send)


@pytest.fixture
async def serve(stage):
    """Starts servers. The operator allows each one's host, unless told otherwise."""
    started = []

    async def start(*, is_allowed=True, **options):
        started.append(served := await Served().start(**options))
        if is_allowed:
            stage.more_variables["ALLOWED_HOSTS"] = f"{stage.more_variables.get('ALLOWED_HOSTS', '')} {served.host}"
        return served

    yield start
    await stage.kill()
    await asyncio.gather(*(each.stop() for each in started))


@pytest.fixture
async def served(serve, stage):
    served = await serve()
    await stage.start()
    return served


async def add(world, served, name="port", channel=None, **options):
    return (await world.command(world.ada, "mcp add", channel, name=name, url=served.url, **options)).text


async def listed(world, channel=None):
    return (await world.command(world.ada, "mcp list", channel)).text


async def offered(world, channel=None):
    await world.prompt(channel)
    return {name: tool for name, tool in world.model.last.tools.items() if name.startswith("mcp_")}


async def result(world, tool, channel=None, **arguments):
    world.model.will(Calls(tool, arguments))
    await world.prompt(channel)
    return world.model.last.results[0]
