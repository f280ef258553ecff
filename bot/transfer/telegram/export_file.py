"""Recognises an export, and walks the chats in its `result.json`: one chat's, or a whole account's."""

import contextlib
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from bot.transfer.archive.safe_zip import ZIP_MAGIC, SafeZipReader
from bot.transfer.json_stream import JsonStream
from locales import Refusal
from tools.decoding import peek_text

RESULT = "result.json"
CHAT_LISTS = ("chats", "left_chats")
CHAT_FIELDS = ("name", "type", "id")
CHAT_TYPES = "personal_chat|bot_chat|saved_messages|(?:private|public)_(?:group|supergroup|channel)"
JSON_SIGNATURE = re.compile(
    rf'\s*\{{(?:\s*"about"\s*:\s*"[^"]*Telegram|.*?"(?:type"\s*:\s*"(?:{CHAT_TYPES})"|'
    r'(?:date_unixtime|text_entities|personal_information)"\s*:))',
    re.DOTALL,
)
HTML_SIGNATURE = re.compile(r"\s*<!DOCTYPE html>.{0,500}<title>Exported Data</title>", re.DOTALL | re.IGNORECASE)


class ExportedChat(NamedTuple):
    """A chat as the file is walked. Its fields are complete only once the walk has gone on to the next."""

    where: str  # its path in the file, which is empty unless that holds a whole account
    fields: dict[str, Any]
    messages: Iterator[Any]


def is_export(head: bytes) -> bool:
    text = peek_text(head)
    return bool(JSON_SIGNATURE.match(text) or HTML_SIGNATURE.match(text))


@contextlib.contextmanager
def open_result(file: IO[bytes], largest_unpacked: int | None) -> Iterator[IO[bytes]]:
    """Open the JSON, which is the file itself or lies in it if it is a zip."""
    start = file.read(1 << 10)
    if not start.startswith(ZIP_MAGIC):
        if HTML_SIGNATURE.match(peek_text(start)):
            raise Refusal("telegram_export.html")
        yield file
        return
    archive = SafeZipReader(file, largest_unpacked, manifest=RESULT)
    if RESULT not in archive:
        raise Refusal("telegram_export.html")
    if archive.has_other_manifests:
        raise Refusal("telegram_export.several")
    with archive.open(RESULT) as result:
        yield result


def walk_chats(file: IO[bytes]) -> Iterator[ExportedChat]:
    """Yield each chat, and skip whatever of its messages the caller has not read."""
    stream = JsonStream(file, has_hex_escapes=True)
    yield from _chats_in(stream, "")
    stream.finish()


def _chats_in(stream: JsonStream, where: str) -> Iterator[ExportedChat]:
    fields = dict[str, Any]()
    for key in stream.keys():  # noqa: SIM118
        if key in CHAT_FIELDS:
            fields[key] = stream.value()
        elif key == "messages" and stream.is_at_array:
            yield ExportedChat(where, fields, messages := stream.items())
            for _ in messages:
                pass
        elif key in CHAT_LISTS and not where:
            yield from _listed_chats(stream, key)
        else:
            stream.skip()


def _listed_chats(stream: JsonStream, section: str) -> Iterator[ExportedChat]:
    for key in stream.keys():  # noqa: SIM118
        if key == "list":
            for position in stream.positions():
                yield from _chats_in(stream, f"{section}.list[{position}]")
        else:
            stream.skip()
