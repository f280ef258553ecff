"""Describes the two ways to reach an MCP server: as a child process, or over HTTP."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from tools.guard import Guard

SERVER_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,23}")  # no underscore, which parts it from a tool's name
SHORTEST_SECRET = 8


@dataclass(frozen=True, repr=False)
class McpStdioEndpoint:
    """The command that starts an MCP server as a child process, which talks on its standard input and output."""

    command: str
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    shows_errors: bool = False  # its standard error is ours

    @property
    def secrets(self) -> list[str]:
        return _long(value for name, value in self.env.items() if _sounds_secret(name))


@dataclass(frozen=True, repr=False)
class McpHttpEndpoint:
    """The URL and headers of an MCP server that is reached over HTTP."""

    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    guard: Guard | None = None  # None only for what the operator wrote
    is_sse: bool = False  # the transport that came before streamable HTTP

    @property
    def secrets(self) -> list[str]:
        named = [*self.headers.items(), *parse_qsl(urlsplit(self.url).query)]
        return _long([self.url, *(value.removeprefix("Bearer ") for name, value in named if _sounds_secret(name))])


McpServerEndpoint = McpStdioEndpoint | McpHttpEndpoint


def _sounds_secret(name: str) -> bool:
    return bool(re.search("auth|cookie|credential|key|pass|secret|token", name, re.IGNORECASE))


def _long(values: Iterable[str]) -> list[str]:
    return [value for value in values if len(value) >= SHORTEST_SECRET]
