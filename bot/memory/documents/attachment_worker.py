"""Runs as a child process that reads the opening of an attached file: its bytes in, and JSON out."""

from bot.memory.documents.extraction import extract
from bot.memory.documents.worker import serve

LONGEST_OPENING = 100_000  # characters


def _read(data: bytes) -> dict[str, object]:
    return {"text": "\n\n".join(extract(data).pages)[:LONGEST_OPENING]}


if __name__ == "__main__":
    serve(_read)
