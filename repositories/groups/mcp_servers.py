"""Stores the MCP servers that a group's admins have added."""

from collections.abc import Sequence
from dataclasses import dataclass

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository


@dataclass(frozen=True, slots=True)
class StoredMcpServer:
    """A group's MCP server, with its address and token encrypted."""

    name: str
    host: str
    sealed_url: str
    sealed_token: str | None
    is_fetcher: bool
    is_enabled: bool = True


class McpServerRepository(GroupRepository):
    """Adds, lists, switches and removes a group's MCP servers."""

    async def all(self) -> Sequence[StoredMcpServer]:
        async def load() -> list[StoredMcpServer]:
            rows = await self._db.fetch(
                """SELECT name, host, sealed_url, sealed_token, is_fetcher, is_enabled FROM mcp_servers
                   WHERE group_id = :group ORDER BY name"""
            )
            return [
                StoredMcpServer(name, host, url, token, bool(is_fetcher), bool(is_enabled))
                for name, host, url, token, is_fetcher, is_enabled in rows
            ]

        return await self._db.cached("mcp_servers", load)

    async def put(self, server: StoredMcpServer, most: int) -> bool:
        """Add a server, or replace the one of its name. Return False if there are `most` others.

        A group has one fetcher at most, so a new one takes that role from the last.
        """

        async def work(tx: Transaction) -> bool:
            [(others,)] = await tx.fetch(
                "SELECT COUNT(*) FROM mcp_servers WHERE group_id = :group AND name <> :name", name=server.name
            )
            if others >= most:
                return False
            if server.is_fetcher:
                await tx.execute("UPDATE mcp_servers SET is_fetcher = 0 WHERE group_id = :group")
            await tx.execute("DELETE FROM mcp_servers WHERE group_id = :group AND name = :name", name=server.name)
            await tx.execute(
                """INSERT INTO mcp_servers (group_id, name, host, sealed_url, sealed_token, is_fetcher, is_enabled)
                   VALUES (:group, :name, :host, :url, :token, :is_fetcher, :is_enabled)""",
                name=server.name,
                host=server.host,
                url=server.sealed_url,
                token=server.sealed_token,
                is_fetcher=int(server.is_fetcher),
                is_enabled=int(server.is_enabled),
            )
            return True

        return await self._db.write_cached(work)

    async def switch(self, name: str, is_enabled: bool) -> bool:
        sql = "UPDATE mcp_servers SET is_enabled = :is_enabled WHERE group_id = :group AND name = :name"
        return bool(await self._db.write_cached(lambda tx: tx.execute(sql, name=name, is_enabled=int(is_enabled))))

    async def remove(self, name: str) -> bool:
        sql = "DELETE FROM mcp_servers WHERE group_id = :group AND name = :name"
        return bool(await self._db.write_cached(lambda tx: tx.execute(sql, name=name)))
