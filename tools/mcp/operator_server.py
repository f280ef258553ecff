"""Connects groups to one of the operator's MCP servers, which all of them may call."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tools.mcp.connection import McpConnection
from tools.mcp.endpoints import McpServerEndpoint


@dataclass(frozen=True)
class McpServerConfig:
    """The operator's configuration of one MCP server: how to reach it, and whether groups share a session."""

    locate: Callable[[], McpServerEndpoint]
    is_shared: bool  # all groups use one session


class OperatorMcpServer:
    """Holds the connections to one of the operator's MCP servers.

    Unless the server is shared, each group has a session of its own, so that what a session keeps does not reach
    another group.
    """

    def __init__(self, name: str, entry: McpServerConfig, clock: Callable[[], int]) -> None:
        self._connect, self._is_shared = partial(McpConnection, name, entry.locate, clock), entry.is_shared
        self.connection = self._connect()  # it lists the tools for all, and serves the first group that calls one
        self._by_group: dict[str, McpConnection] = {}

    def connection_of(self, group_id: str) -> McpConnection:
        if self._is_shared:
            return self.connection
        if group_id not in self._by_group:
            self._by_group[group_id] = self._connect() if self._by_group else self.connection
        return self._by_group[group_id]

    async def close_idle(self, unused_since: int) -> None:
        further = (each for each in self._by_group.values() if each is not self.connection)
        await asyncio.gather(*(each.close(permanently=False) for each in further if each.last_used_at < unused_since))

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in {self.connection, *self._by_group.values()}))
