"""Reads documents in a child process.

A small file can keep a parser busy for hours, or fill the memory. A thread could not be stopped, and would slow every
conversation meanwhile.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from bot.core.log import Log
from bot.memory.documents.limits import READING_SECONDS
from locales import Refusal
from repositories.memory.documents import DocumentPassage
from repositories.search.language import SearchLanguage
from tools.child_process import ChildProcessFailed, run_module

log = Log(__name__)
WORKER = "bot.memory.documents.worker"


@dataclass(frozen=True)
class ParsedDocument:
    """A document's passages and their search terms, as the child process returns them."""

    passages: Sequence[DocumentPassage]
    positions: Mapping[str, Sequence[int]]  # by search term: the passage of each occurrence
    blank_pages: int
    guessed_encoding: str | None


async def read_document(data: bytes, language: SearchLanguage, seconds: float = READING_SECONDS) -> ParsedDocument:
    """Parse a file. Raises `Refusal`, with the reason, if it cannot be read."""
    answer = await ask_worker(WORKER, f"{language.code}\n".encode() + data, seconds)
    return ParsedDocument(**answer | {"passages": [DocumentPassage(*each) for each in answer["passages"]]})


async def ask_worker(module: str, data: bytes, seconds: float) -> Any:
    """Run a worker module on the data, and return its JSON. Any failure is raised as a `Refusal`."""
    try:
        output = await asyncio.wait_for(run_module(module, data), seconds)
    except TimeoutError:
        raise Refusal("documents.refused.too_slow", seconds=seconds) from None
    except ChildProcessFailed as error:
        log.warning("document_unreadable", cause=str(error).partition(":")[0], text=str(error))
        raise Refusal("documents.refused.broken") from None
    answer = orjson.loads(output)
    if "refusal" in answer:
        raise Refusal(answer["refusal"], **answer["values"])
    return answer
