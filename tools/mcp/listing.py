"""Turns the tools that an MCP server lists into those that a model can be offered."""

import hashlib
import logging
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from locales import Texts
from tools.mcp.schemas import UnsupportedToolSchema, portable_schema
from tools.tool import ToolSpec

log = logging.getLogger(__name__)
MOST_LISTED = 200  # tools that are read from one server
LONGEST_NAME, LONGEST_DESCRIPTION, LARGEST_TOOL = 64, 1_000, 8_000  # characters
FETCHING_WORDS = ("fetch", "scrape", "read", "markdown", "crawl")  # the surest sign first


class McpToolDeclaration(NamedTuple):
    """A tool as its MCP server declares it, before its name and schema are made portable."""

    name: str
    description: str
    schema: Mapping[str, Any]
    is_read_only: bool


@dataclass(frozen=True)
class ListedMcpTool:
    """An MCP server's tool with the spec that a model is shown, and the name that the server knows it by."""

    remote_name: str
    spec: ToolSpec
    is_read_only: bool
    size: int  # the characters that it adds to a request


@dataclass(frozen=True)
class McpToolListing:
    """The usable tools of one MCP server, and how many others had to be skipped."""

    tools: Sequence[ListedMcpTool]
    skipped: int

    @property
    def fetcher(self) -> ListedMcpTool | None:
        """The tool that reads a web page, if one can be told."""
        able = [tool for tool in self.tools if "url" in tool.spec.parameters["properties"]]
        able.sort(key=lambda tool: len(tool.remote_name))
        named = (tool for word in FETCHING_WORDS for tool in able if word in tool.remote_name.lower())
        return next(named, able[0] if len(able) == 1 else None)

    def describe(self, texts: Texts) -> str:
        return texts(
            "mcp.state.partly" if self.skipped else "mcp.state.up", count=len(self.tools), skipped=self.skipped
        )


def make_listing(server: str, declarations: Iterable[McpToolDeclaration | None]) -> McpToolListing:
    """Adapt a server's tools, skipping those that no provider would take. None stands for a malformed entry."""
    tools: dict[str, ListedMcpTool] = {}
    skipped = 0
    for declared in declarations:
        try:
            tool = _adapt(server, declared, tools)
            tools[tool.spec.name] = tool
        except UnsupportedToolSchema as problem:
            skipped += 1
            name = declared.name[:LONGEST_NAME] if declared else None
            log.warning("mcp_tool_skipped", extra={"fields": {"server": server, "tool": name, "cause": problem}})
    return McpToolListing(list(tools.values()), skipped)


def _adapt(server: str, declared: McpToolDeclaration | None, taken: Collection[str]) -> ListedMcpTool:
    if not declared:
        raise UnsupportedToolSchema("it does not follow the protocol")
    name, description = _portable_name(server, declared.name, taken), declared.description[:LONGEST_DESCRIPTION]
    spec = ToolSpec(name, description.strip() or name, portable_schema(declared.schema))
    try:
        size = len(orjson.dumps(spec))
    except orjson.JSONEncodeError:
        raise UnsupportedToolSchema("it holds a value that cannot be sent") from None
    if size > LARGEST_TOOL:
        raise UnsupportedToolSchema("it is too large")
    return ListedMcpTool(declared.name, spec, declared.is_read_only, size)


def _portable_name(server: str, tool: str, taken: Collection[str]) -> str:
    """Make a name that every provider takes. Its prefix keeps it from replacing another server's tool, or ours."""
    name = f"mcp_{server}_{re.sub(r'[^A-Za-z0-9_-]', '_', tool)}"
    if name in taken or len(name) > LONGEST_NAME:
        suffix = f"_{hashlib.sha256(ascii(tool).encode()).hexdigest()[:6]}"
        name = name[: LONGEST_NAME - len(suffix)] + suffix
    return name
