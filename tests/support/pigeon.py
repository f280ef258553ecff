"""The made-up chat service of docs/extending/integrations.md, and the plugins on that page."""

import asyncio
import re

from aiohttp import web

from tests.support.loopback import eventually, start_server
from tests.support.process import ROOT

PAGE = (ROOT / "docs/extending/integrations.md").read_text("utf-8")
PROVIDER, FORMAT, PLATFORM = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
TOKEN = "a-pigeon-token"


def plugin_of(source):
    exec(source, names := {})
    return names["plugin"]


class FakePigeon:
    """It also serves Acme's `/generate`."""

    def __init__(self, world):
        self.world, self.events, self.sent, self.confirmed = world, [], [], 0
        self.generated, self.model_faults, self.outages = [], [], 0
        self._news = asyncio.Event()

    async def start(self):
        routes = [web.post("/generate", self._generate), web.post("/{method}", self._call)]
        self.runner, self.url = await start_server(routes)
        self.variables = {"PIGEON_URL": self.url, "PIGEON_TOKEN": TOKEN, "OWNER_IDS": "pigeon:olga"}
        return self

    def message(self, chat, who, text, **more):
        now = self.world.clock()
        return {
            "chat": chat,
            "title": chat,
            "id": f"m{now}",
            "user": who.lower(),
            "name": who,
            "at": now,
            "text": text.replace("@bot", "@Kith"),
            "is_for_bot": "@bot" in text,
            "is_admin": False,
            "reply_to": None,
            "edited_at": 0,
            "is_deleted": False,
        } | more

    async def deliver(self, event):
        self.events.append(event | {"cursor": str(len(self.events) + 1)})
        self._news.set()
        await self.settle()
        return event

    async def settle(self):
        await eventually(
            lambda: self.confirmed == len(self.events) and self.world.bot.intake.serves("pigeon:", "", True)
        )
        await self.world.settle()

    async def _call(self, request):
        body, method = await request.json(), request.match_info["method"]
        if (token := request.headers["X-Token"]) != TOKEN:
            return web.Response(status=401, text=f"no such token: {token}")
        if method == "send":
            self.sent.append(body | {"id": f"s{len(self.sent)}"})
            return web.json_response(self.sent[-1]["id"])
        if method == "me":
            return web.json_response("kith-bot")
        if self.outages:
            self.outages -= 1
            return web.Response(status=503)
        self.confirmed = after = int(body["after"] or 0)
        while not self.events[after:]:
            self._news.clear()
            await self._news.wait()
        return web.json_response(self.events[after:])

    async def _generate(self, request):
        self.generated.append(await request.json() | {"key": request.headers["X-Key"]})
        if self.model_faults:
            return web.Response(status=self.model_faults.pop(0))
        return web.json_response({"text": "From Acme.", "read": 1000, "written": 500})
