"""Finds the memories of an export, in any of its layouts."""

import reprlib
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from bot.transfer.tomoribot.settings import TomoriSettings
from locales import Refusal
from repositories.db.database import storable

T = TypeVar("T")
LONGEST_FACT = 1500


@dataclass(frozen=True)
class TomoriMemory:
    """One memory from a TomoriBot export, with its bucket and its path in the file."""

    text: str
    has_tags: bool
    bucket: str
    where: str

    @property
    def pieces(self) -> list[str]:
        """The text in pieces that each fit into a fact. A blank memory has none."""
        return textwrap.wrap(storable(self.text).strip(), LONGEST_FACT, replace_whitespace=False, expand_tabs=False)


def require(holder: dict[str, Any], key: str, kind: type[T], path: str) -> T:
    """Remove and return a required value of this type, so that what is left over can be reported."""
    where = f"{path}.{key}".lstrip(".")
    if key not in holder:
        raise Refusal("transfer.field.missing", path=where)
    return _of_kind(holder.pop(key), kind, where)


def in_list(holder: dict[str, Any], key: str, path: str, bucket: str = "") -> Iterator[TomoriMemory]:
    for index, item in enumerate(require(holder, key, list, path)):
        where = f"{path}.{key}[{index}]"
        fields = {"content": item} if isinstance(item, str) else _of_kind(item, dict, where)
        yield TomoriMemory(require(fields, "content", str, where), bool(fields.get("tags")), bucket, where)


def in_buckets(data: dict[str, Any], others: TomoriSettings) -> Iterator[TomoriMemory]:
    for index, each in enumerate(require(data, "buckets", list, "data")):
        bucket = _of_kind(each, dict, path := f"data.buckets[{index}]")
        name, label = bucket.pop("name", index), bucket.pop("label", None)
        yield from in_list(bucket, "memories", path, str(label or name))
        others.add(path, bucket)


def _of_kind(value: object, kind: type[T], where: str) -> T:
    if not isinstance(value, kind):
        raise Refusal("transfer.field.type", path=where, value=reprlib.repr(value))
    return value
