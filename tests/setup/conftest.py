import asyncio
import io
import os
import re
import socket
import sys
import termios

import pexpect
import pytest
from aiohttp import web

from tests.support.loopback import HANG_TIMEOUT, json_response, start_server
from tests.support.model import FakeModel
from tests.support.process import ROOT

DOWN, UP, ENTER, ESCAPE, CTRL_C, CTRL_U = "\x1b[B", "\x1b[A", "\r", "\x1b", "\x03", "\x15"
KEY = "the-right-key"


class Terminal:
    """`kith setup` in a pseudo-terminal."""

    def __init__(self, folder, variables, launcher):
        environment = os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | variables
        options = {"cwd": folder, "env": environment, "dimensions": (50, 300), "timeout": HANG_TIMEOUT}
        self.child = pexpect.spawn(sys.executable, ["-m", *launcher, "setup"], encoding="utf-8", **options)
        self.child.logfile_read = self._output = io.StringIO()

    @property
    def shown(self):
        return re.sub(r"\x1b\[[\d;?]*\w", "", self._output.getvalue())

    async def sees(self, text):
        await asyncio.to_thread(self.child.expect_exact, text)

    async def answer(self, question, keys):
        """Each question begins by switching bracketed paste on, which tells it from the echo of the last one."""
        await self.sees("\x1b[?2004h")
        await self.sees(question)
        self.child.send(keys)

    async def choose(self, question, search):
        await self.answer(question, search + ENTER)

    async def status(self):
        await asyncio.to_thread(self.child.expect, pexpect.EOF)
        modes = termios.tcgetattr(self.child.child_fd)[3]
        assert modes & termios.ECHO
        assert modes & termios.ICANON
        assert self._output.getvalue().rfind("\x1b[?25h") >= self._output.getvalue().rfind("\x1b[?25l")  # the cursor
        assert "Traceback" not in self.shown
        return await asyncio.to_thread(self.child.wait)


class KeyedModel(FakeModel):
    """It wants a key, and lists its models as OpenRouter does."""

    def __init__(self):
        super().__init__()
        self.keys_seen, self.has_a_public_list = set(), False
        self.listed = [
            {"id": "old-model", "expiration_date": "2020-01-01"},
            {"id": "text-embedding-9"},
            *({"id": f"filler-{number}"} for number in range(20)),
            {"id": "good-model", "pricing": {"prompt": "0.0000005", "completion": "0.000002"}},
        ]

    async def start(self):
        routes = [web.post("/v1/chat/completions", self._complete), web.get("/v1/models", self._list)]
        self.runner, address = await start_server(routes, middlewares=[self._authorised])
        self.url = f"{address}/v1"

    async def _list(self, _):
        return json_response({"data": self.listed}) if self.listed else json_response({}, 404)

    @web.middleware
    async def _authorised(self, request, handler):
        self.keys_seen.add(key := request.headers.get("Authorization", "").removeprefix("Bearer "))
        if key == KEY or (self.has_a_public_list and request.method == "GET"):
            return await handler(request)
        return json_response({"error": {"message": f"Incorrect key: {key}"}}, 401)


@pytest.fixture
async def keyed():
    await (model := KeyedModel()).start()
    yield model
    await model.runner.cleanup()


@pytest.fixture
def nowhere():
    """An address of ours at which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def start_setup(stage, tmp_path, nowhere):
    started = []

    def start(launcher=("bot",), **variables):
        fakes = {name: stage.variables[name] for name in ("DISCORD_API_BASE", "DISCORD_GATEWAY_URL")}
        fakes |= {"OLLAMA_HOST": nowhere, "LMSTUDIO_HOST": nowhere}
        started.append(Terminal(tmp_path, fakes | variables, launcher))
        return started[-1]

    yield start
    for terminal in started:
        terminal.child.close(force=True)
