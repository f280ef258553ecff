"""A model server on loopback that answers with exactly the bytes that a test gives it."""

import asyncio
import itertools
import json
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from bot.core.prompt import PromptMessage
from bot.providers.model import ModelRequest

QUESTION = ModelRequest([PromptMessage("user", "Ines: hello")], max_tokens=100)
DONE = b"data: [DONE]\n\n"
STALL = object()  # in place of a piece: send nothing more, and keep the connection
HANG_UP = object()  # in place of a piece: drop the connection


def event(chunk):
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


def delta(**fields):
    return event({"choices": [{"delta": fields}]})


def finish(reason="stop"):
    return event({"choices": [{"delta": {}, "finish_reason": reason}]})


def in_pieces(body, *sizes):
    """`body`, cut at these sizes over and over."""
    at = 0
    for size in itertools.cycle(sizes):
        if at >= len(body):
            return
        yield body[at : at + size]
        at += size


@dataclass
class Answer:
    pieces: object
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/event-stream"})


def stream(*pieces):
    return Answer(pieces)


def says(text):
    return stream(delta(content=text), finish(), DONE)


def document(body, status=200, headers=None):
    content, kind = (body, "text/html") if isinstance(body, str) else (json.dumps(body), "application/json")
    return Answer([content.encode()], status, {"Content-Type": kind, **(headers or {})})


def refusal(status, message, headers=None):
    return document({"error": {"message": message}}, status, headers)


class ModelServer:
    def __init__(self):
        self.url, self.requests, self.bodies = "", [], []
        self.on_stall = lambda: None
        self._answers = deque()

    def will_send(self, *answers):
        """The last answer stands for all requests after it."""
        self._answers = deque(answers)

    async def handle(self, request):
        self.requests.append(request)
        self.bodies.append(await request.json() if request.can_read_body else None)
        answer = self._answers.popleft() if len(self._answers) > 1 else self._answers[0]
        response = web.StreamResponse(status=answer.status, headers=answer.headers)
        for piece in answer.pieces:
            if piece is STALL:
                self.on_stall()
                await asyncio.Event().wait()
            if piece is HANG_UP:
                request.transport.close()
                break
            await response.prepare(request)
            await response.write(piece)
            await asyncio.sleep(0)  # so that the client reads each piece by itself
        return response
