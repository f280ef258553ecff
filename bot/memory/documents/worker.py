"""Runs as a child process that reads one document: a language and the file come in, and JSON goes out."""

import contextlib
import os
import sys
from collections.abc import Callable

import orjson

from bot.memory.documents.chunking import cut_passages
from bot.memory.documents.extraction import extract
from bot.memory.documents.limits import MOST_TERMS, READING_MEMORY
from bot.memory.documents.postings import term_positions
from locales import Refusal
from repositories.files import MEGABYTE
from repositories.search.language import SearchLanguage


def serve(read: Callable[[bytes], dict[str, object]]) -> None:
    """Run `read` on standard input under a memory limit, and print its result or its refusal as JSON."""
    _limit_memory()
    try:
        answer = read(sys.stdin.buffer.read())
    except Refusal as refusal:
        answer = {"refusal": refusal.key, "values": refusal.values}
    except MemoryError:
        answer = {"refusal": "documents.refused.too_complex", "values": {"megabytes": READING_MEMORY // MEGABYTE}}
    sys.stdout.buffer.write(orjson.dumps(answer))


def _read(request: bytes) -> dict[str, object]:
    code, _, data = request.partition(b"\n")
    language, extracted = SearchLanguage(code.decode()), extract(data)
    passages = [
        (text, number if extracted.is_paged else None)
        for number, page in enumerate(extracted.pages, 1)
        for text in cut_passages(page)
    ]
    positions = term_positions((text for text, _ in passages), language, extracted.halves)
    if not positions:
        raise Refusal("documents.refused.empty")
    if len(positions) > MOST_TERMS:
        raise Refusal("documents.refused.too_many_words", words=MOST_TERMS)
    return {
        "passages": passages,
        "positions": positions,
        "blank_pages": extracted.pages.count(""),
        "guessed_encoding": extracted.guessed_encoding,
    }


def _limit_memory() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # openpyxl imports numpy, which reserves memory for each core
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):  # the limit is lower already, or this system has none
            resource.setrlimit(resource.RLIMIT_AS, (READING_MEMORY, READING_MEMORY))


if __name__ == "__main__":
    serve(_read)
