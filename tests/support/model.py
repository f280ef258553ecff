"""A scripted chat-completions server."""

import asyncio
import json
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.loopback import json_response, start_server


@dataclass
class Gate:
    """The response waits here until the test opens it."""

    reached: asyncio.Event = field(default_factory=asyncio.Event)
    opened: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Calls:
    name: str
    arguments: dict | str = field(default_factory=dict)


@dataclass
class Refuses:
    status: int
    message: str = "scripted failure"


@dataclass
class Finishes:
    reason: str


@dataclass
class Reports:
    """What the response took. Without this step, it does not say."""

    prompt: int
    completion: int
    cached: int = 0


class Cut:
    """The connection breaks."""


@dataclass
class Request:
    body: dict
    was_abandoned: bool = False

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        return "\n".join(part["text"] for part in self._parts if part["type"] == "text")

    @property
    def images(self):
        """As data URLs."""
        return [part["image_url"]["url"] for part in self._parts if part["type"] == "image_url"]

    @property
    def _parts(self):
        for content in (message["content"] for message in self.messages):
            yield from [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def system(self):
        return self.messages[0]["content"]

    @property
    def tools(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools", [])}

    @property
    def results(self):
        return [message["content"] for message in self.messages if message["role"] == "tool"]


class FakeModel:
    def __init__(self):
        self.requests = []
        self.responder = lambda request: ["Okay."]
        self.program = None  # what its list of models gives as their owner
        self._scripts = deque()

    @property
    def last(self):
        return self.requests[-1]

    def will(self, *steps):
        """Script the next response that has no script yet."""
        self._scripts.append(steps)

    async def start(self):
        routes = [web.post("/v1/chat/completions", self._complete), web.get("/v1/models", self._list)]
        self.runner, address = await start_server(routes, client_max_size=1 << 24)
        self.url = f"{address}/v1"

    async def _list(self, _):
        return json_response({"data": [{"id": "test-model", "owned_by": self.program}]})

    async def _complete(self, http):
        self.requests.append(request := Request(await http.json()))
        steps = list(self._scripts.popleft() if self._scripts else self.responder(request))
        if steps and isinstance(steps[0], Refuses):
            return json_response({"error": {"message": steps[0].message}}, steps[0].status)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        try:
            await self._play(steps, http, response)
        except asyncio.CancelledError:
            request.was_abandoned = True
            raise
        except ConnectionResetError:  # the client left just before a write
            request.was_abandoned = True
        return response

    async def _play(self, steps, http, response):
        async def send(delta, reason=None):
            chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        reason = "stop"
        for number, step in enumerate(steps):
            match step:
                case str():
                    await send({"content": step})
                case dict():
                    await send(step)
                case Calls(name, arguments):
                    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
                    call = {"index": number, "id": f"call{len(self.requests)}_{number}", "type": "function"}
                    await send({"tool_calls": [call | {"function": {"name": name, "arguments": written}}]})
                case Gate():
                    step.reached.set()
                    await step.opened.wait()
                case Reports(prompt, completion, cached):
                    usage = {"prompt_tokens": prompt, "completion_tokens": completion}
                    chunk = {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}}}
                    await response.write(f"data: {json.dumps(chunk)}\n\n".encode())
                case Finishes():
                    reason = step.reason
                case Cut():
                    http.transport.close()
                    return
        await send({}, reason)
        await response.write(b"data: [DONE]\n\n")
