"""Checks for `kith doctor` that the operator's MCP servers answer."""

import asyncio

from bot.core.clock import system_clock
from init.environment import Environment
from init.wiring.mcp import operator_servers, servers_file, silence_sdk
from locales import SetupError, Texts
from tools.mcp.connection import McpConnection


async def check_mcp_servers(environment: Environment, texts: Texts) -> str:
    """Connect to each server. What a program writes to its standard error is shown, as it tells why one fails."""
    silence_sdk()
    servers = operator_servers(environment, shows_errors=True)
    connections = [McpConnection(name, entry.locate, system_clock) for name, entry in servers.items()]
    try:
        for connection in connections:
            connection.refresh()
        await asyncio.gather(*(connection.wait() for connection in connections))
    finally:
        await asyncio.gather(*(connection.close() for connection in connections))
    findings = " ".join(
        texts("mcp.operator.server", name=each.name, state=each.describe(texts)) for each in connections
    )
    if any(connection.fault for connection in connections):
        raise SetupError("mcp.operator.findings", findings=findings)
    return findings or texts("mcp.operator.none", path=servers_file(environment))
