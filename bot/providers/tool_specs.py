"""Rewrites or drops the tools that a provider would reject, since one of them fails the whole request."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import orjson

from bot.core.log import Log
from tools.mcp.schemas import UnsupportedToolSchema, portable_schema
from tools.tool import ToolSpec

log = Log(__name__)
USUAL_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)
CHOICES = frozenset({"anyOf", "oneOf", "allOf"})


def portable_tools(specs: Iterable[ToolSpec], name: re.Pattern[str] = USUAL_NAME) -> Iterator[ToolSpec]:
    for spec in specs:
        try:
            if not name.fullmatch(spec.name):
                raise UnsupportedToolSchema("the provider takes no such name")
            yield spec if _is_plain(spec) else replace(spec, parameters=portable_schema(spec.parameters))
        except UnsupportedToolSchema as problem:
            log.warning("tool_skipped", tool=spec.name, cause=problem)


def _is_plain(spec: ToolSpec) -> bool:
    """Whether the schema is a plain object, with no `$schema` or `$ref` anywhere."""
    schema = spec.parameters
    return schema.get("type") == "object" and CHOICES.isdisjoint(schema) and b'"$' not in orjson.dumps(schema)
