"""Reads the operator's MCP servers from their file, and builds the manager of all MCP connections."""

import json
import logging
import re
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from bot.core.clock import Clock
from init.environment import Environment, HttpUrl
from init.wiring.credentials import make_vault
from locales import Refusal, SetupError
from repositories.storage import Storage
from tools.decoding import decode
from tools.guard import Guard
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


def make_mcp_manager(environment: Environment, storage: Storage, guard: Guard, clock: Clock) -> McpConnectionManager:
    silence_sdk()
    return McpConnectionManager(
        operators=operator_servers(environment),
        storage=storage,
        vault=make_vault(environment),
        guard=guard,
        clock=clock,
    )


def servers_file(environment: Environment) -> Path | None:
    default = environment.data_dir / DEFAULT_FILE
    return environment.mcp_config or (default if default.exists() else None)


def silence_sdk() -> None:
    """Mute the SDK's log, which quotes what a server sent, tokens too. Each connection logs its own failures."""
    for name in SDK_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL)


def operator_servers(environment: Environment, shows_errors: bool = False) -> dict[str, McpServerConfig]:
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
    """Validate one entry. This happens only on connecting, so that a wrong one costs only its own tools."""
    try:
        entry = _ServerConfig.model_validate(written)
    except ValidationError as error:
        if channel := error.errors()[0]["loc"]:
            raise Refusal("mcp.fault.bad_field", field=channel[0]) from None
        raise Refusal("mcp.fault.bad_entry") from None
    if entry.command and not entry.url:
        return McpStdioEndpoint(
            command=entry.command, args=entry.args, env=entry.env, cwd=entry.cwd, shows_errors=shows_errors
        )
    if entry.url and not entry.command:
        return McpHttpEndpoint(entry.url, entry.headers, is_sse=entry.type == "sse")
    raise Refusal("mcp.fault.bad_entry")
