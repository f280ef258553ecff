"""From all the tools that exist to those that one turn is offered."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tools.context import TurnContext
from tools.tool import Tool, ToolSpec

PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # what every provider accepts


@dataclass(frozen=True)
class Offer:
    tool: Tool
    spec: ToolSpec


class ToolRegistry:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            name = tool.spec.name
            if not PORTABLE_NAME.fullmatch(name) or self._tools.setdefault(name, tool) is not tool:
                raise ValueError(f"the tool name {name!r} is taken or not portable")

    def offers(self, turn: TurnContext) -> Mapping[str, Offer]:
        available = (tool for tool in self._tools.values() if is_available(tool, turn))
        return {spec.name: Offer(tool, spec) for tool in available if (spec := tool.assemble(turn))}


def is_available(tool: Tool, turn: TurnContext) -> bool:
    return turn.role >= tool.role and (tool.platforms is None or turn.platform in tool.platforms)
