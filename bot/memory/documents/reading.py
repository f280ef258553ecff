"""Reads documents in a child process.

A small file can keep a parser busy for hours, or fill the memory. A thread could not be stopped, and would slow every
conversation meanwhile.
"""

import asyncio
import contextlib
import os
import sys
from asyncio.subprocess import PIPE
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from bot.core.log import Log
from bot.memory.documents.limits import READING_SECONDS
from locales import Refusal
from repositories.documents import Passage

log = Log(__name__)
WORKER = "bot.memory.documents.worker"


@dataclass(frozen=True)
class Reading:
    passages: Sequence[Passage]
    positions: Mapping[str, Sequence[int]]  # by search term: the passage of each occurrence
    blank_pages: int
    guessed_encoding: str | None


async def read_document(data: bytes, seconds: float = READING_SECONDS) -> Reading:
    """Raises `Refusal`, with the reason, for a file that cannot be read."""
    answer = await ask_worker(WORKER, data, seconds)
    return Reading(**answer | {"passages": [Passage(*each) for each in answer["passages"]]})


async def ask_worker(module: str, data: bytes, seconds: float) -> Any:
    # The child imports from where we do, and not from whatever the working directory holds.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", module, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment
    )
    try:
        output, errors = await asyncio.wait_for(child.communicate(data), seconds)
    except TimeoutError:
        raise Refusal("documents.refused.too_slow", seconds=seconds) from None
    finally:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.communicate()
    if child.returncode:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
        log.warning("document_unreadable", status=child.returncode, cause=last_line.partition(":")[0], text=last_line)
        raise Refusal("documents.refused.broken")
    answer = orjson.loads(output)
    if "refusal" in answer:
        raise Refusal(answer["refusal"], **answer["values"])
    return answer
