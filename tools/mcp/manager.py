"""Manages all MCP connections: to the operator's servers, which every group may call, and to each group's own."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from locales import Refusal
from repositories.groups.mcp_servers import StoredMcpServer
from repositories.storage import Storage
from repositories.vault import SecretVault
from tools.context import TurnContext
from tools.guard import Guard, parse_url
from tools.mcp.connection import McpConnection
from tools.mcp.endpoints import McpHttpEndpoint
from tools.mcp.listing import McpToolListing
from tools.mcp.operator_server import McpServerConfig, OperatorMcpServer
from tools.mcp.remote_tool import apply_turn_limits, tools_of
from tools.mcp.requests import AddMcpServerRequest, PendingMcpServerRequests
from tools.tool import Tool

MOST_SERVERS = 5  # of one group
IDLE_AFTER, FORGOTTEN_AFTER = 600_000, 86_400_000  # milliseconds since a group's last turn


class McpServerStatus(NamedTuple):
    """One MCP server that a group has, with its stored settings and its connection, for `/mcp` to show."""

    name: str
    stored: StoredMcpServer | None  # None: it is the operator's
    connection: McpConnection | None  # None: it is disabled


class McpConnectionManager:
    """Owns the connections to all MCP servers, adds a group's servers, and supplies their tools to each turn."""

    def __init__(
        self,
        operators: Mapping[str, McpServerConfig],
        storage: Storage,
        vault: SecretVault,
        guard: Guard,
        clock: Callable[[], int],
    ) -> None:
        self._storage, self._vault, self._guard, self._clock = storage, vault, guard, clock
        self.pending_requests = PendingMcpServerRequests(clock)
        self._operator_servers = [OperatorMcpServer(name, entry, clock) for name, entry in operators.items()]
        self._operator_connections = [each.connection for each in self._operator_servers]
        self._groups: dict[str, dict[StoredMcpServer, McpConnection]] = {}
        self._closing: set[asyncio.Task[None]] = set()

    async def tools(self, turn: TurnContext) -> list[Tool]:
        """Return the turn's MCP tools, as a `ToolSource`.

        It waits, briefly, only for a server whose tools are not known yet.
        """
        own = await self._connections_of(turn.group_id)
        if not own and not self._operator_servers:
            return []
        connections = [*self._operator_connections, *own.values()]
        for connection in connections:
            connection.refresh()
        for connection in connections:
            if connection.is_connecting and turn.model_calls_tools:
                await connection.wait_briefly()
        groups = (tool for stored, each in own.items() for tool in tools_of(each, is_fetcher=stored.is_fetcher))
        operators = (
            tool for each in self._operator_servers for tool in tools_of(each.connection, route=each.connection_of)
        )
        return [*apply_turn_limits(groups, turn.disabled_tools), *apply_turn_limits(operators, turn.disabled_tools)]

    async def list_servers(self, group_id: str) -> list[McpServerStatus]:
        """Return the servers that a group has, each asked afresh unless it is in a pause after a failure."""
        own = await self._connections_of(group_id)
        connections = [*self._operator_connections, *own.values()]
        for connection in connections:
            connection.refresh(recheck=True)
        for connection in connections:
            await connection.wait_briefly()
        stored = await self._storage.group(group_id).mcp_servers.all()
        return [McpServerStatus(each.name, None, each) for each in self._operator_connections] + [
            McpServerStatus(each.name, each, own.get(each)) for each in stored
        ]

    async def add(self, request: AddMcpServerRequest) -> McpToolListing:
        """Store the server if it works, and otherwise raise `Refusal`."""
        group_id, name, servers = request.group_id, request.name, self._storage.group(request.group_id).mcp_servers
        if any(name == each.name for each in self._operator_connections):
            raise Refusal("mcp.name_taken", name=name)
        listing = await self._try(name, self._address(request.url, request.token))
        if request.is_fetcher and not listing.fetcher:
            raise Refusal("mcp.no_fetching_tool")
        seal = partial(self._vault.seal, owner=_owner(group_id, name))
        host, token = parse_url(request.url).host, request.token and seal(request.token)
        if not await servers.put(
            StoredMcpServer(name, host, seal(request.url), token, request.is_fetcher), MOST_SERVERS
        ):
            raise Refusal("mcp.too_many", most=MOST_SERVERS)
        await self._connections_of(group_id)
        return listing

    async def reset(self, group_id: str, name: str) -> None:
        """End a server's session, and any pause after its failures."""
        for stored, connection in list(self._groups.get(group_id, {}).items()):
            if stored.name == name:
                del self._groups[group_id][stored]
                await connection.close()

    async def run_maintenance(self) -> None:
        """Keep the operator's servers up, and close the connections that no group is using."""
        for server in self._operator_servers:
            server.connection.refresh()
            await server.close_idle(self._clock() - IDLE_AFTER)
        for group_id in list(self._groups):
            connections = (await self._connections_of(group_id)).values()
            idle = self._clock() - max((each.last_used_at for each in connections), default=0)
            if idle > FORGOTTEN_AFTER:
                self._groups.pop(group_id, None)
            if idle > IDLE_AFTER:
                await asyncio.gather(*(each.close(permanently=False) for each in connections))

    async def close(self) -> None:
        own = [connection for connections in self._groups.values() for connection in connections.values()]
        await asyncio.gather(
            *(each.close() for each in self._operator_servers), *(each.close() for each in own), *self._closing
        )

    async def _connections_of(self, group_id: str) -> dict[StoredMcpServer, McpConnection]:
        """Match a group's connections to its stored servers, which another process or a purge may have changed."""
        stored = await self._storage.group(group_id).mcp_servers.all()
        before = self._groups.pop(group_id, {})
        now = {
            each: before.get(each) or McpConnection(each.name, partial(self._locate, group_id, each), self._clock)
            for each in stored
            if each.is_enabled
        }
        if now:
            self._groups[group_id] = now
        for gone in before.keys() - now.keys():
            self._closing.add(task := asyncio.create_task(before[gone].close()))
            task.add_done_callback(self._closing.discard)
        return dict(now)

    async def _try(self, name: str, address: McpHttpEndpoint) -> McpToolListing:
        trial = McpConnection(name, lambda: address, self._clock)
        trial.refresh()
        try:
            await trial.wait()
        finally:
            await trial.close()
        if not trial.listing:
            raise trial.fault or Refusal("mcp.fault.closed")
        return trial.listing

    def _locate(self, group_id: str, stored: StoredMcpServer) -> McpHttpEndpoint:
        unseal = partial(self._vault.unseal, owner=_owner(group_id, stored.name))
        return self._address(unseal(stored.sealed_url), stored.sealed_token and unseal(stored.sealed_token))

    def _address(self, url: str, token: str | None) -> McpHttpEndpoint:
        return McpHttpEndpoint(url, {"Authorization": f"Bearer {token}"} if token else {}, self._guard)


def _owner(group_id: str, name: str) -> str:
    return f"mcp/{group_id}/{name}"
