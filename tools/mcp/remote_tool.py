"""Wraps an MCP server's tools as our own, and limits how many of them a turn is offered."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from locales import Refusal
from tools.context import TurnContext
from tools.mcp.connection import McpConnection
from tools.mcp.listing import ListedMcpTool
from tools.tool import Tool, ToolSpec

FETCH_URL = "fetch_url"
# For a group's servers together, and again for the operator's. Some providers stop at 128 tools.
MOST_TOOLS, MOST_CHARACTERS = 48, 32_000
LONGEST_RESULT = 50_000  # characters
ConnectionForGroup = Callable[[str], McpConnection]  # gives the one that takes a group's calls


class RemoteMcpTool(Tool):
    """A `Tool` that forwards its calls to an MCP server, and cuts a result that is too long."""

    brings_data = True
    absence = "mcp.no_room"

    def __init__(self, route: ConnectionForGroup, listed: ListedMcpTool, *, is_fetcher: bool = False) -> None:
        self._route, self._remote_name = route, listed.remote_name
        self.spec = replace(listed.spec, name=FETCH_URL) if is_fetcher else listed.spec
        self.has_effects, self.size, self.has_room = not listed.is_read_only, listed.size, True

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        return self.spec if self.has_room else None

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        try:
            answer = await self._route(turn.group_id).call(self._remote_name, arguments)
        except Refusal as fault:
            raise Refusal("mcp.call_failed", reason=fault.explain(turn.texts)) from None
        text = answer.text or turn.texts("mcp.empty")
        if len(text) > LONGEST_RESULT:
            text = turn.texts("mcp.cut", text=text[:LONGEST_RESULT])
        return turn.texts("mcp.tool_error", text=text) if answer.is_error else text


def tools_of(
    connection: McpConnection, *, route: ConnectionForGroup | None = None, is_fetcher: bool = False
) -> Iterator[RemoteMcpTool]:
    """Yield the tools that a connection has listed. Without a `route`, their calls go to that connection too."""
    route = route or (lambda _: connection)
    if listing := connection.listing:
        fetcher = listing.fetcher if is_fetcher else None
        yield from (RemoteMcpTool(route, listed, is_fetcher=listed is fetcher) for listed in listing.tools)


def apply_turn_limits(tools: Iterable[RemoteMcpTool], disabled: Collection[str]) -> list[RemoteMcpTool]:
    """Mark the tools that fit in a turn: the fetcher, then the others in order.

    One that is switched off takes no room.
    """
    ordered = sorted(tools, key=lambda tool: tool.spec.name != FETCH_URL)
    count = size = 0
    for tool in ordered:
        if tool.spec.name not in disabled:
            count, size = count + 1, size + tool.size
            tool.has_room = count <= MOST_TOOLS and size <= MOST_CHARACTERS
    return ordered
