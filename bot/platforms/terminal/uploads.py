"""Attaches local files by their path. No other platform may do this: its users do not own the disk."""

import asyncio
import json
import os
import re
from dataclasses import replace
from pathlib import Path

from bot.core.messages import IncomingMessage, MessageExtra, MessageExtraKind
from bot.core.uploads import Upload
from locales import Refusal

MENTIONED_PATH = re.compile(r"""(?<!\S)@(?:"([^"]+)"|'([^']+)'|((?:\\ |\S)+?)(?=[,.;:!?]*(?:\s|$)))""")


def with_files(message: IncomingMessage) -> IncomingMessage:
    """Attach each file that is mentioned as `@path`. If there is none, the word stays: it may be somebody's name."""
    paths: list[Path] = []

    def attach(mention: re.Match[str]) -> str:
        try:
            paths.append(_find(mention[mention.lastindex or 0]).absolute())
        except Refusal:
            return mention[0]
        return paths[-1].name

    text = MENTIONED_PATH.sub(attach, message.text)
    extras = tuple(MessageExtra(MessageExtraKind.ATTACHMENT, path.name) for path in paths)
    return replace(message, text=text, extras=extras, file_source=json.dumps(list(map(str, paths))) if paths else None)


def attached_files(file_source: str) -> list[Upload]:
    return [upload_from_path(path) for path in json.loads(file_source)]


def upload_from_path(typed: str) -> Upload:
    path = _find(typed)
    try:
        size = path.stat().st_size
    except OSError:
        raise Refusal("commands.errors.file_unreadable") from None

    async def read() -> bytes:
        try:
            return await asyncio.to_thread(path.read_bytes)
        except OSError:
            raise Refusal("commands.errors.file_unreadable") from None

    return Upload(path.name, size, read)


def _find(typed: str) -> Path:
    # Dropping a file on a terminal types its path with the spaces escaped.
    for each in (typed, typed.replace("\\ ", " ")):
        if os.path.isfile(path := os.path.expanduser(each)):  # noqa: PTH111, PTH113 (these raise nothing)
            return Path(path)
    raise Refusal("commands.errors.no_such_file", path=typed)
