"""Serves the declared routes: checks the rights, then the input, and writes the answer."""

import contextlib
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import orjson
from aiohttp import web
from pydantic import BaseModel, ValidationError

from bot.core.uploads import Upload
from bot.memory.recall.service import RecallService
from bot.services.transfers import ADMIN_LIMITS
from bot.web.api.declaration import BODY, GROUP, PLACEHOLDER, PREFIX, ApiRoute
from bot.web.api.openapi import DOCUMENT_PATH, openapi_document
from bot.web.authentication import Principal
from bot.web.backend import WebBackend
from bot.web.group_access import GroupAccess
from bot.web.problems import error_response, invalid, with_error_responses
from bot.web.requests import bearer, read_body
from locales import Refusal, Texts
from repositories.db.database import storable
from tools import OutgoingFile

PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True)
class ApiRouter:
    """Builds aiohttp routes for the declared API routes, the OpenAPI document and unknown API paths."""

    backend: WebBackend
    declared: Sequence[ApiRoute]

    def routes(self) -> list[web.RouteDef]:
        texts = self.backend.catalog.default
        document = cache(lambda: orjson.dumps(openapi_document(self.declared, texts)))

        async def describe(_: web.Request) -> web.Response:
            return web.json_response(body=document())

        served = [
            web.route(each.method, _pattern(each.path), with_error_responses(partial(self._handle, each), texts))
            for each in self.declared
        ]
        return [web.get(DOCUMENT_PATH, describe), *served, web.route("*", PREFIX + "/{rest:(?s:.*)}", self._unknown)]

    async def _handle(self, route: ApiRoute, request: web.Request) -> web.StreamResponse:
        backend = self.backend
        principal = await bearer(request, backend.authenticator, owner_only=route.owner_only)
        supplies: dict[type, object] = {
            WebBackend: backend,
            RecallService: backend.services.memory_search.recall,
            Texts: backend.catalog.default,
            Principal: principal,
        }
        given = {
            storable(name): storable(value) for name, value in [*request.query.items(), *request.match_info.items()]
        }
        if GROUP in route.in_path:
            supplies[GroupAccess] = await backend.group_access(principal, given.pop(GROUP))
        if route.writes and principal.is_read_only:
            raise Refusal("api.errors.read_only")
        try:
            parameters, body = route.parameters.model_validate(given), await _body(route, request)
        except ValidationError as error:
            raise invalid(error) from None
        return await _respond(route, request, await route.call(supplies, parameters, **body))

    async def _unknown(self, request: web.Request) -> web.Response:
        texts, resources = self.backend.catalog.default, request.app.router.resources()
        methods = [(await resource.resolve(request))[1] for resource in resources]
        if not (allowed := set[str]().union(*methods) - {"*"}):
            return error_response(Refusal("api.errors.no_such_route"), texts)
        response = error_response(Refusal("api.errors.wrong_method"), texts)
        response.headers["Allow"] = ", ".join(sorted(allowed))
        return response


def _pattern(path: str) -> str:
    """Convert a path for aiohttp. Its own placeholder takes no braces, and a note's key may have some."""
    return PLACEHOLDER.sub(r"{\1:[^/]+}", path)


async def _body(route: ApiRoute, request: web.Request) -> dict[str, object]:
    if not route.body_type:
        return {}
    if route.body_type is not Upload:
        return {BODY: route.body_type.model_validate_json(await read_body(request))}
    data = await read_body(request, ADMIN_LIMITS.largest_file)

    async def read() -> bytes:
        return data

    return {BODY: Upload("", len(data), read)}


async def _respond(route: ApiRoute, request: web.Request, answer: Any) -> web.StreamResponse:
    if answer is None:
        return web.Response(status=route.status)
    if isinstance(answer, OutgoingFile):
        headers = PRIVATE | {"Content-Disposition": f'attachment; filename="{answer.name}"'}
        return web.Response(body=answer.data, content_type=answer.media_type, headers=headers)
    if isinstance(answer, AsyncGenerator):
        return await _stream(request, answer)
    return web.json_response(body=route.answer.dump_json(answer), status=route.status, headers=PRIVATE)


async def _stream(request: web.Request, events: AsyncGenerator[BaseModel]) -> web.StreamResponse:
    """Send server-sent events, each one line of ASCII: some clients take a raw U+2028 for the end of a line."""
    response = web.StreamResponse(headers=PRIVATE | {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    async with contextlib.aclosing(events):
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            async for event in events:
                await response.write(f"data: {event.model_dump_json(ensure_ascii=True)}\n\n".encode())
    return response
