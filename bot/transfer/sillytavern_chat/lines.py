"""Parses the lines of a SillyTavern chat file, and validates each as it is read."""

import io
import json
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import orjson
from pydantic import BaseModel, ValidationError

from bot.transfer.json_stream import LARGEST_VALUE, json_encoding
from bot.transfer.row_schema import DEEPEST, explain_validation_error, require_shallow
from locales import Refusal

Json = dict[str, Any]
HEADER_KEYS = frozenset({"user_name", "character_name", "chat_metadata"})
UNDECODED = range(0xDC80, 0xDD00)  # what `surrogateescape` makes of a byte


class SillyTavernMessage(BaseModel):
    """The validated fields of one message. SillyTavern leaves holes in its lists, which JSON shows as null."""

    name: str
    mes: str
    is_user: bool
    is_system: bool | None = None
    extra: Json | None = None
    swipe_id: int | None = None
    swipes: list[str | None] | None = None
    swipe_info: list[Json | None] | None = None


class ChatFileLine(NamedTuple):
    """One parsed line of a chat file, with its number: either the header or a message."""

    number: int
    fields: Json

    @property
    def where(self) -> str:
        return f"Line {self.number}"

    @property
    def is_header(self) -> bool:
        return "mes" not in self.fields and not HEADER_KEYS.isdisjoint(self.fields)

    def as_message(self) -> SillyTavernMessage:
        if self.is_header:
            raise Refusal("sillytavern_chat.second_header", line=self.number)
        try:
            return SillyTavernMessage.model_validate(self.fields)
        except ValidationError as error:
            raise explain_validation_error(error, self.where) from None


def read_lines(file: BinaryIO) -> Iterator[ChatFileLine]:
    """Yield the file's lines from its start, without the blank ones."""
    text, number = io.TextIOWrapper(file, json_encoding(file), "surrogateescape"), 0
    try:
        for number, written in enumerate(iter(lambda: text.readline(LARGEST_VALUE), ""), 1):
            if not written.isspace():
                yield _parse(written, number)
    except UnicodeError:
        raise Refusal("transfer.json.encoding", line=number + 1, column=1) from None
    finally:
        if not file.closed:
            text.detach()


def _parse(written: str, number: int) -> ChatFileLine:
    try:
        fields = orjson.loads(written)
    except orjson.JSONDecodeError:
        fields = _parse_leniently(written, number)
    if not isinstance(fields, dict):
        raise Refusal("sillytavern_chat.no_object", line=number)
    line = ChatFileLine(number, fields)
    if written.count("{") + written.count("[") >= DEEPEST - 3:
        require_shallow([[[fields]]], line.where)  # message data wraps its values, and must still fit an archive
    return line


def _parse_leniently(written: str, number: int) -> object:
    """Parse a line that orjson rejects.

    JavaScript writes half of an emoji as an escape, which only the standard decoder takes.
    """
    is_whole = written.rstrip().endswith("}") or written.endswith("\n")
    if not is_whole and len(written) < LARGEST_VALUE:
        raise Refusal("transfer.json.truncated", line=number, column=len(written) + 1)
    if column := next((at for at, each in enumerate(written, 1) if ord(each) in UNDECODED), None):
        raise Refusal("transfer.json.encoding", line=number, column=column)
    try:
        value = json.loads(written.rstrip(), parse_constant=lambda name: None)
        return orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        is_cut = not written.endswith("\n") and (error.pos >= len(written) or error.msg.startswith("Unterminated"))
        cause = "too_large" if len(written) >= LARGEST_VALUE else "truncated" if is_cut else "malformed"
        raise Refusal(f"transfer.json.{cause}", line=number, column=min(error.pos, len(written)) + 1) from None
    except (RecursionError, ValueError):
        raise Refusal("transfer.json.too_large", line=number, column=1) from None
