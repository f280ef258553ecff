"""Holds all the tools that exist, and works out which of them one turn is offered."""

import logging
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

import orjson

from tools.availability import why_unavailable
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec

log = logging.getLogger(__name__)
PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # what every provider accepts
# Gives the tools that differ from group to group. One that has the name of a registered tool takes its place.
ToolSource = Callable[[TurnContext], Awaitable[Sequence[Tool]]]


@dataclass(frozen=True)
class OfferedTool:
    """A tool that is available in a turn, with the spec that it assembled for that turn."""

    tool: Tool
    spec: ToolSpec
    size: int  # the bytes that it adds to a request


@dataclass(frozen=True)
class WithheldTool:
    """Stands for a tool that is not available in a turn, and says why."""

    reason: str  # a text's key


class ToolRegistry:
    """Holds the registered tools and the sources of further ones, and decides for each turn which are offered."""

    def __init__(self, tools: Iterable[Tool], sources: Iterable[ToolSource] = ()) -> None:
        self._tools: dict[str, Tool] = {}
        self._sources = tuple(sources)
        for tool in tools:
            name = tool.spec.name
            if not PORTABLE_NAME.fullmatch(name) or self._tools.setdefault(name, tool) is not tool:
                raise ValueError(f"the tool name {name!r} is taken or not portable")

    async def evaluate(self, turn: TurnContext) -> dict[str, OfferedTool | WithheldTool]:
        """Return every tool by its name, as offered or withheld. A source or a tool that breaks costs only itself."""
        tools = dict(self._tools)
        for source in self._sources:
            try:
                tools |= {tool.spec.name: tool for tool in await source(turn)}
            except Exception:
                log.exception("tool_source_crashed")
        return {name: _evaluate_tool(tool, turn) for name, tool in tools.items()}


def _evaluate_tool(tool: Tool, turn: TurnContext) -> OfferedTool | WithheldTool:
    try:
        if reason := why_unavailable(tool, turn):
            return WithheldTool(reason)
        if not (spec := tool.assemble(turn)):
            return WithheldTool(tool.absence)
        if not PORTABLE_NAME.fullmatch(spec.name):  # a provider would refuse the whole request
            raise ValueError(f"the tool name {spec.name!r} is not portable")
        return OfferedTool(tool, spec, len(orjson.dumps(spec, default=dict)))
    except Exception:
        log.exception("tool_not_assembled")
        return WithheldTool("tools.withheld.broken")
