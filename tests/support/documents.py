"""Spares a child process, which costs as much as three bots, for each line of text that a test adds as a document."""

import contextlib
from unittest.mock import patch

import orjson

from bot.memory.documents import worker, worker_client
from locales import Refusal
from tools.child_process import run_module

SHORT_BYTES = 500  # anything longer, any other format and any refusal still goes through the real child


def read_short_texts_in_process():
    return patch.object(worker_client, "run_module", _run_module)


async def _run_module(module, data):
    if module == worker_client.WORKER and len(data) <= SHORT_BYTES and data.isascii() and b"%PDF" not in data:
        with contextlib.suppress(Refusal):
            return orjson.dumps(worker._read(data))
    return await run_module(module, data)
