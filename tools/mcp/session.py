"""Talks to one MCP server through the SDK. Nothing comes out of it that holds the endpoint's secrets."""

import contextlib
import json
import os
import sys
from collections.abc import AsyncIterator, Mapping
from http import HTTPStatus
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client import MCPMessage, SendNext, Transport
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types.methods import validate_server_result
from pydantic import ValidationError

from locales import Refusal
from tools.mcp.endpoints import McpHttpEndpoint, McpServerEndpoint, McpStdioEndpoint
from tools.mcp.http import HttpxTransportAdapter
from tools.mcp.listing import MOST_LISTED, McpToolDeclaration

MOST_PAGES = 20
LARGEST_RESPONSE = 4 << 20  # bytes
TIMEOUT = httpx2.Timeout(10, read=None)  # the callers bound each request, and an event stream may be silent for long
HIDDEN = "[secret]"


class McpToolResult(NamedTuple):
    """What a call of an MCP tool returned, as text, and whether the server marked it as an error."""

    text: str
    is_error: bool


class McpSession:
    """One session with an MCP server, in which its tools are listed and called.

    `opened` and `call` raise no error but `Refusal`, which gives the reason in our own words.
    """

    _client: Client

    def __init__(self, endpoint: McpServerEndpoint) -> None:
        self._endpoint, self._secrets = endpoint, endpoint.secrets
        self._status = 200  # of the last request over HTTP, which the SDK's errors do not tell
        self._malformed = 0  # entries of the last listing

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        try:
            async with contextlib.AsyncExitStack() as stack:
                client = Client(
                    await self._transport(stack),
                    client_info=types.Implementation(name="kith", version=metadata.version("kithbot")),
                    validate_tool_results=False,  # that would run the server's own regular expressions
                    cache=None,
                    middleware=[self._drop_malformed_tools],
                )
                self._client = await stack.enter_async_context(client)
                yield
        except Exception as error:
            raise self._diagnose(error) from None

    async def declarations(self) -> list[McpToolDeclaration | None]:
        """List the server's tools, with None for each entry that breaks the protocol."""
        tools: list[types.Tool] = []
        cursor, self._malformed = None, 0
        for _ in range(MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor) or len(tools) >= MOST_LISTED:
                break
        return [*map(self._declaration, tools), *[None] * self._malformed][:MOST_LISTED]

    async def call(self, name: str, arguments: Mapping[str, Any]) -> McpToolResult:
        try:
            result = await self._client.call_tool(name, dict(arguments))
        except Exception as error:
            if type(error) is MCPError and error.code == types.INVALID_PARAMS:  # the model can mend that
                return McpToolResult(self._redact(error.message), is_error=True)
            raise self._diagnose(error) from None
        text = "\n".join(map(_as_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        return McpToolResult(self._redact(text), bool(result.is_error))

    async def _drop_malformed_tools(self, message: MCPMessage, call_next: SendNext) -> dict[str, Any]:
        """Filter a listing before the SDK sees it, which would reject all of it for one malformed tool."""

        def is_sound(tool: object) -> bool:
            try:
                validate_server_result(message.method, self._client.protocol_version, {**result, "tools": [tool]})
            except ValidationError:
                self._malformed += 1
                return False
            return True

        result = await call_next(message)
        if message.method != "tools/list":
            return result
        return {**result, "tools": list(filter(is_sound, result["tools"][:MOST_LISTED]))}

    async def _transport(self, stack: contextlib.AsyncExitStack) -> Transport:
        match self._endpoint:
            case McpStdioEndpoint(command, args, env, cwd, shows_errors):
                # The SDK adds only PATH, HOME and a few like them to `env`.
                program = StdioServerParameters(command=command, args=list(args), env=dict(env), cwd=cwd)
                errors = sys.stderr if shows_errors else stack.enter_context(Path(os.devnull).open("w"))  # noqa: ASYNC230, SIM115
                return stdio_client(program, errors)
            case McpHttpEndpoint(is_sse=True) as address:
                return sse_client(address.url, httpx_client_factory=lambda *_, **__: self._http_client(address))
            case address:
                http = await stack.enter_async_context(self._http_client(address))
                return streamable_http_client(address.url, http_client=http, max_sse_event_size=LARGEST_RESPONSE)

    def _http_client(self, address: McpHttpEndpoint) -> httpx2.AsyncClient:
        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST" or address.is_sse:
                self._status = response.status_code

        return httpx2.AsyncClient(
            headers=address.headers,
            timeout=TIMEOUT,
            event_hooks={"response": [note_status]},
            transport=HttpxTransportAdapter(address.guard.transport(LARGEST_RESPONSE)) if address.guard else None,
            trust_env=not address.guard,  # a proxy would go round the guard
        )

    def _declaration(self, tool: types.Tool) -> McpToolDeclaration:
        return McpToolDeclaration(
            self._redact(tool.name),
            self._redact(tool.description or tool.title or ""),
            self._redact(tool.input_schema),
            bool(tool.annotations and tool.annotations.read_only_hint),
        )

    def _redact(self, value: Any) -> Any:
        """Hide the endpoint's secrets in any JSON value. Servers are known to quote a key when they reject it."""
        if isinstance(value, dict):
            return {self._redact(key): self._redact(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._redact(each) for each in value]
        for secret in self._secrets if isinstance(value, str) else ():
            value = value.replace(secret, HIDDEN)
        return value

    def _diagnose(self, error: BaseException) -> Refusal:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ConnectionClosedError) and error.__cause__:
            error = error.__cause__
        if isinstance(error, Refusal):
            return error
        if isinstance(error, httpx2.TransportError):
            return Refusal("mcp.fault.unreachable")
        if self._status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return Refusal("mcp.fault.unauthorised")
        if self._status >= HTTPStatus.MULTIPLE_CHOICES:
            return Refusal("mcp.fault.status", status=self._status)
        if isinstance(error, OSError) and isinstance(self._endpoint, McpStdioEndpoint):
            return Refusal("mcp.fault.not_started")
        return Refusal("mcp.fault.closed" if isinstance(error, ConnectionClosedError) else "mcp.fault.protocol")


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{block.name}]({block.uri})"
        case _:
            return f"[{block.type}]"
