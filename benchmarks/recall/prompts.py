"""Asks questions of a running `kith chat` at default settings, and collects the first prompt of each turn."""

import asyncio
import os
import sys
from collections.abc import Mapping, Sequence

import orjson
from aiohttp import web
from aiohttp.test_utils import TestServer

CHUNK = orjson.dumps({"choices": [{"delta": {"content": "Noted."}, "finish_reason": "stop"}]})


async def first_prompts(group: str, questions: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """Each question starts afresh, but as in use, recall can find the earlier ones and their answers."""
    prompts: list[str] = []

    async def answer(request: web.Request) -> web.Response:
        body = await request.json()
        if body.get("tools"):  # a turn, and no summary or extraction
            prompts.append("\n".join(message["content"] for message in body["messages"]))
        return web.Response(body=b"data: " + CHUNK + b"\n\ndata: [DONE]\n\n", content_type="text/event-stream")

    application = web.Application()
    application.router.add_post("/v1/chat/completions", answer)
    async with TestServer(application) as model:
        environment = {**os.environ, **variables, "LLM_BASE_URL": str(model.make_url("/v1")), "LLM_MODEL": "recorder"}
        environment["BUDGET_INSTALLATION"] = "$1000/day"  # nothing is paid, but the default would end the run
        chat = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", "chat", "--group", group, "--as", "Newcomer"),
            env=environment,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
        )
        await chat.communicate("".join(f"{' '.join(each.split())}\n/reset\n" for each in questions).encode())
    if chat.returncode or len(prompts) != len(questions):
        raise RuntimeError(f"the chat ended with {chat.returncode} after {len(prompts)} of {len(questions)} questions")
    return prompts
