"""A client of the HTTP API, for a `World` that has yet to start."""

import asyncio
import contextlib
import json
from dataclasses import dataclass, replace

import aiohttp

from bot.chat.rooms import own_group_id
from bot.core.messages import ChatWorkspace
from tests.support.graph import free_port
from tests.support.loopback import HANG_TIMEOUT

OWNER_TOKEN = "the-owners-token-for-tests"


@dataclass
class Answer:
    status: int
    body: bytes
    headers: dict

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def problem(self):
        return self.status, self.json["code"]

    @property
    def events(self):
        return [json.loads(each.removeprefix("data: ")) for each in self.body.decode().split("\n\n") if each]


@dataclass
class ApiClient:
    """A path that does not begin with a slash is within the client's group."""

    http: aiohttp.ClientSession
    address: str
    token: str | None
    group: str

    @classmethod
    def of_the_owner(cls, world, http):
        port = free_port()
        world.more_variables |= {"HTTP_PORT": str(port), "API_TOKEN": OWNER_TOKEN}
        return cls(
            http, f"http://127.0.0.1:{port}", OWNER_TOKEN, own_group_id(ChatWorkspace(f"discord:{world.server.id}", ""))
        )

    def open(self, method, path, **options):
        path = path if path.startswith("/") else f"/api/v1/groups/{self.group}/{path}"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self.http.request(method, self.address + path, headers=headers, **options)

    async def send(self, method, path, json=None, data=None, **query):
        async with self.open(method, path, json=json, data=data, params=query) as response:
            return Answer(response.status, await response.read(), dict(response.headers))

    async def until_listening(self):
        async with asyncio.timeout(HANG_TIMEOUT):
            while True:
                with contextlib.suppress(aiohttp.ClientConnectorError):
                    return await self.send("GET", "/healthz")
                await asyncio.sleep(0.002)

    async def ok(self, method, path, json=None, **more):
        answer = await self.send(method, path, json, **more)
        assert answer.status < 300, answer.body
        return answer.json if answer.body else None

    async def get(self, path, **query):
        return await self.ok("GET", path, **query)

    async def say(self, speaker, text, chat="lobby", **more):
        answer = await self.send("POST", f"chats/{chat}", {"speaker": speaker, "text": text, **more})
        assert answer.status == 200, answer.body
        return answer.events

    async def with_new_token(self, read_only=False):
        issued = await self.ok("POST", "tokens", {"name": "Script", "read_only": read_only})
        return replace(self, token=issued["token"])

    async def in_new_group(self, name):
        return replace(self, group=(await self.ok("POST", "/api/v1/groups", {"name": name}))["id"])
