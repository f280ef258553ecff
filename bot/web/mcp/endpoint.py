"""Serves `/mcp` as streamable HTTP without sessions, so that each request is checked by its own token."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from aiohttp import web

from bot.web.backend import WebBackend
from bot.web.mcp.loading import load_server
from bot.web.problems import with_error_responses
from bot.web.requests import bearer, read_body
from locales import Refusal
from repositories.db.database import storable

PATH = "/mcp"
Message = MutableMapping[str, Any]


@dataclass(frozen=True)
class McpEndpoint:
    """The `/mcp` route. It checks the token and the group, and hands the request to the MCP library."""

    backend: WebBackend

    def routes(self) -> list[web.RouteDef]:
        return [web.post(PATH, with_error_responses(self._handle, self.backend.catalog.default))]

    async def _handle(self, request: web.Request) -> web.Response:
        backend = self.backend
        principal = await bearer(request, backend.authenticator)
        if not (group_id := storable(request.query.get("group", "")) or principal.group_id):
            raise Refusal("api.mcp.which_group")
        access = partial(backend.group_access, principal, group_id)
        await access()
        body = await read_body(request)
        await load_server()
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from bot.web.mcp.server import GroupMcpTools

        server = GroupMcpTools(access, backend.services.memory_search.recall, backend.catalog.default).server()
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            return await _through_asgi(manager.handle_request, request, body)


async def _through_asgi(app: Callable[..., Awaitable[None]], request: web.Request, body: bytes) -> web.Response:
    """Pass an aiohttp request to an ASGI app. Both bodies are whole, so nothing has to stream."""
    incoming, sent = asyncio.Queue[Message](), list[Message]()
    incoming.put_nowait({"type": "http.request", "body": body})

    async def send(message: Message) -> None:
        sent.append(message)

    headers = [(name.lower(), value) for name, value in request.raw_headers]
    await app(
        {"type": "http", "method": "POST", "path": PATH, "query_string": b"", "headers": headers}, incoming.get, send
    )
    start, *parts = sent
    return web.Response(
        body=b"".join(part.get("body", b"") for part in parts),
        status=start["status"],
        headers=[(name.decode(), value.decode()) for name, value in start["headers"]],
    )
