"""Reads one JSON document whole, and leaves nothing in it that cannot be stored."""

import hashlib
import io
import math
import re
from pathlib import PurePath
from typing import Any, BinaryIO

import orjson

from bot.core.transcript import one_line
from bot.transfer.json_stream import JsonStream
from locales import Refusal
from repositories.db.database import storable
from repositories.memory.lore import ID_BYTES
from tools.decoding import peek_text

LARGEST_FILE = 64 << 20
DEEPEST = 64
LONGEST_NAME = 80
MOST_NAMES = 80
JsonDocument = dict[str, Any]


def has_key(head: bytes, *keys: str) -> bool:
    """Whether `head` begins a JSON object with one of these keys, at any depth."""
    text = peek_text(head)
    return text.lstrip().startswith("{") and bool(re.search(rf'"(?:{"|".join(keys)})"\s*:', text))


def read_whole(file: BinaryIO) -> bytes:
    file.seek(0)
    if len(data := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
        raise Refusal("tavern.too_large", megabytes=LARGEST_FILE >> 20)
    return data


def parse(data: bytes) -> JsonDocument:
    stream = JsonStream(io.BytesIO(data))
    document = stream.value()
    stream.finish()
    if not isinstance(document, dict):
        raise Refusal("tavern.no_object")
    return dict(_storable(document, DEEPEST))


def id_of(*content: object) -> str:
    """Derive an id from the content, so that a second import of it adds nothing."""
    return hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()[: ID_BYTES * 2]


def title(given: str, file_name: str) -> str:
    return one_line(storable(given.strip() or PurePath(file_name).stem))[:LONGEST_NAME] or "?"


def join_names(names: list[str]) -> str:
    shown = [one_line(name)[:40] for name in names[:MOST_NAMES]]
    return ", ".join(shown + ["…"] * (len(names) > MOST_NAMES))


def _storable(value: object, levels: int) -> Any:
    if not levels:
        raise Refusal("tavern.too_deep", limit=DEEPEST)
    match value:
        case dict():
            return {storable(key): _storable(each, levels - 1) for key, each in value.items()}
        case list():
            return [_storable(each, levels - 1) for each in value]
        case str():
            return storable(value)
        case int() if abs(value) >= 2**63:
            return str(value)
        case float() if not math.isfinite(value):
            return None
    return value
