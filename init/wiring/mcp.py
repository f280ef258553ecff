"""Reads the operator's MCP servers, sets up the hub, and checks the servers for `kith doctor`."""

import asyncio
import json
import logging
import re
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from bot.core.clock import Clock, system_clock
from init.environment import Environment, HttpUrl
from init.wiring.vault import make_vault
from locales import Refusal, SetupError, Texts
from repositories.storage import Storage
from tools.decoding import decode
from tools.guard import Guard
from tools.mcp.connection import McpConnection
from tools.mcp.endpoints import McpHttpEndpoint, McpServerEndpoint, McpStdioEndpoint
from tools.mcp.manager import McpConnectionManager
from tools.mcp.operator_server import McpServerConfig

DEFAULT_FILE = "mcp.json"
SDK_LOGGERS = ("mcp.client", "mcp.shared.jsonrpc_dispatcher", "client")


class _ServerConfig(BaseModel):
    """One server, as other MCP clients write it. Keys that only they know are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: HttpUrl | None = Field(None, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}


def make_hub(environment: Environment, storage: Storage, guard: Guard, clock: Clock) -> McpConnectionManager:
    _silence_the_sdk()
    return McpConnectionManager(_operators_servers(environment), storage, make_vault(environment), guard, clock)


def servers_file(environment: Environment) -> Path | None:
    default = environment.data_dir / DEFAULT_FILE
    return environment.mcp_config or (default if default.exists() else None)


async def check(environment: Environment, texts: Texts) -> str:
    """Connects to each server. What a program writes to its standard error is shown, as it tells why one fails."""
    _silence_the_sdk()
    servers = _operators_servers(environment, shows_errors=True)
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


def _silence_the_sdk() -> None:
    """It logs whatever a server sent, which may hold a token. Each connection logs its own failures."""
    for name in SDK_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL)


def _operators_servers(environment: Environment, shows_errors: bool = False) -> dict[str, McpServerConfig]:
    if not (path := servers_file(environment)):
        return {}
    servers: dict[str, McpServerConfig] = {}
    for title, entry in _read(path).items():
        if isinstance(entry, dict) and entry.get("disabled") is True:
            continue
        name = "-".join(re.findall("[a-z0-9]+", title.lower()))[:24] or "server"
        if name in servers:
            raise SetupError("mcp.operator.same_name", path=path, name=name)
        is_shared = isinstance(entry, dict) and entry.get("shared") is True
        servers[name] = McpServerConfig(partial(_endpoint, entry, shows_errors), is_shared)
    return servers


def _read(path: Path) -> dict[str, object]:
    try:
        document = json.loads(decode(path.read_bytes()))
    except OSError as error:
        raise SetupError("mcp.operator.unreadable", path=path, cause=error.strerror) from None
    except ValueError as error:
        raise SetupError("mcp.operator.malformed", path=path, cause=error) from None
    if not isinstance(document, dict) or not isinstance(entries := document.get("mcpServers"), dict):
        raise SetupError("mcp.operator.malformed", path=path, cause="")
    return entries


def _endpoint(written: object, shows_errors: bool) -> McpServerEndpoint:
    """An entry is read when it is connected to, so that a wrong one costs only its own tools."""
    try:
        entry = _ServerConfig.model_validate(written)
    except ValidationError as error:
        if channel := error.errors()[0]["loc"]:
            raise Refusal("mcp.fault.bad_field", field=channel[0]) from None
        raise Refusal("mcp.fault.bad_entry") from None
    if entry.command and not entry.url:
        return McpStdioEndpoint(entry.command, entry.args, entry.env, entry.cwd, shows_errors)
    if entry.url and not entry.command:
        return McpHttpEndpoint(entry.url, entry.headers, is_sse=entry.type == "sse")
    raise Refusal("mcp.fault.bad_entry")
