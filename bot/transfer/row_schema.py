"""Validates an imported row against its table's declaration."""

import contextlib
import functools
import reprlib
from typing import Annotated, Any, cast

import orjson
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from locales import Refusal
from repositories.transfer.archive.columns import REQUIRED
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable

DEEPEST = 100  # levels of a JSON value


def validate_row(table: ArchiveTable, given: object, where: str) -> ArchiveLine:
    """Return all the table's fields, with defaults for those that may be left out. Raises `Refusal`."""
    try:
        fields = _adapter(table).validate_python(given)
    except ValidationError as error:
        raise explain_validation_error(error, where) from None
    for each in table.json_fields:
        require_shallow(fields[each], where)
    return fields


def require_shallow(value: object, where: str) -> None:
    if _is_too_deep(value):
        raise Refusal("transfer.field.nested", path=where, limit=DEEPEST)


def explain_validation_error(error: ValidationError, where: str) -> Refusal:
    fault = error.errors()[0]
    path = ": ".join([where, *(str(step)[:64] for step in fault["loc"][:1])])
    cause = {"missing": "missing", "extra_forbidden": "unknown"}.get(fault["type"], "type")
    return Refusal(f"transfer.field.{cause}", path=path, value=reprlib.repr(fault["input"]))


def _is_too_deep(value: object) -> bool:
    with contextlib.suppress(orjson.JSONEncodeError):
        written = orjson.dumps(value)
        if written.count(b"{") + written.count(b"[") < DEEPEST:  # far quicker than the walk
            return False
    level = [value]
    for _ in range(DEEPEST):
        level = [
            inner
            for each in level
            if isinstance(each, dict | list)
            for inner in (each.values() if isinstance(each, dict) else each)
        ]
        if not level:
            return False
    return True


@functools.cache
def _adapter(table: ArchiveTable) -> TypeAdapter[ArchiveLine]:
    shapes: Any = {
        each.field: each.shape if each.default is REQUIRED else Annotated[each.shape, Field(default=each.default)]
        for each in table.all_columns
    }
    line = cast(Any, TypedDict)(table.name, shapes)
    return TypeAdapter(with_config(ConfigDict(strict=True, extra="forbid"))(line))
