"""Mounts the dashboard, and takes each request for a group's page from the cookie to the response."""

import contextlib
from functools import partial
from urllib.parse import quote, urlencode

import orjson
from aiohttp import web

from bot.core.platform.web_chat import WebCommandAnswer
from bot.web.backend import Backend
from bot.web.dashboard.declaration import Done, Result, Route, Stream, View
from bot.web.dashboard.forms import Form, read_form
from bot.web.dashboard.login import SIGN_IN, LoginRoutes, group_url
from bot.web.dashboard.middleware import COOKIE, HEADERS, browsers_languages, guarded, redirect, require_token
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.pages import (
    documents,
    facts,
    lore,
    overview,
    personas,
    playground,
    scenes,
    settings,
    transfer,
    turns,
)
from bot.web.dashboard.rendering import ROOT, Renderer
from bot.web.dashboard.sessions import Flash, Sessions
from bot.web.problems import Handler
from locales import Refusal
from repositories.db.database import storable
from tools import OutgoingFile

SECTIONS = (overview, playground, turns, facts, scenes, documents, personas, lore, settings, transfer)
ROUTES = [value for section in SECTIONS for value in vars(section).values() if isinstance(value, Route)]


class Dashboard:
    def __init__(self, backend: Backend, address: str) -> None:
        """`address` is where browsers reach the server."""
        self._backend, self._address, self._renderer = backend, address, Renderer()
        self._sessions = Sessions(backend.services.passes, backend.doorkeeper.owner, backend.services.clock)

    def routes(self) -> list[web.RouteDef]:
        entrance = LoginRoutes(
            self._backend, self._sessions, self._renderer, is_secure=self._address.startswith("https")
        )
        handlers: list[tuple[str, str, Handler]] = [
            *entrance.handlers(),
            *((each.method, f"{ROOT}/groups/{{group}}/{each.path}", partial(self._serve, each)) for each in ROUTES),
            ("GET", f"{ROOT}/{{rest:.+}}", _no_such_page),
        ]
        guard = partial(guarded, renderer=self._renderer, catalog=self._backend.catalog, address=self._address)
        return [
            web.get(f"{ROOT}/static/{{name}}", self._renderer.static_file),
            *(web.route(method, path, guard(handler)) for method, path, handler in handlers),
        ]

    async def _serve(self, route: Route, request: web.Request) -> web.StreamResponse:
        changes = route.method == "POST"
        if not (session := await self._sessions.resume(request.cookies.get(COOKIE, ""), is_change=changes)):
            return redirect(SIGN_IN)
        try:
            visit = await self._backend.visit(session.visitor, storable(request.match_info["group"]))
        except Refusal:
            raise Refusal("dashboard.errors.no_such_page") from None
        form = await read_form(request, route.largest_body) if changes else Form()
        if changes:
            require_token(session, form)
        room = await visit.desk_room(self._backend.catalog)
        desk = PageContext(
            self._backend, session, visit, room, Form.of(request.query.items()), form, browsers_languages(request)
        )
        try:
            return await self._respond(route, desk, await route.handler(desk), request)
        except Refusal as refusal:
            if not changes:
                raise
            session.leftovers = Flash(WebCommandAnswer(refusal.explain(desk.texts), is_error=True), Form(form.fields))
            return _back(route, desk, Done())

    async def _respond(
        self, route: Route, desk: PageContext, result: Result, request: web.Request
    ) -> web.StreamResponse:
        match result:
            case Done():
                desk.session.leftovers.notice = (
                    WebCommandAnswer(result.notice, is_error=False) if result.notice else None
                )
                return _back(route, desk, result)
            case View():
                values = {
                    "desk": desk,
                    "session": desk.session,
                    "section": route.section,
                    "url": partial(_url, desk),
                    "left": desk.session.take_leftovers(),
                    "conversations": await desk.conversations(),
                    **result.values,
                }
                return self._renderer.html(result.template, desk.texts, values, zone=desk.room.zone)
            case OutgoingFile():
                headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(result.name, safe='')}"}
                return web.Response(body=result.data, content_type=result.media_type, headers=headers)
            case _:
                return await _stream(request, result)


async def _no_such_page(_: web.Request) -> web.Response:
    raise Refusal("dashboard.errors.no_such_page")


def _url(desk: PageContext, path: str, keep: bool = False, **query: object) -> str:
    """With `keep`, the query of this request goes along."""
    whole = (desk.query.only(*desk.query.fields) if keep else {}) | query
    encoded = urlencode({name: value for name, value in whole.items() if value})
    return group_url(desk.visit.group.id, path) + (f"?{encoded}" if encoded else "")


def _back(route: Route, desk: PageContext, done: Done) -> web.Response:
    anchor = f"#{quote(desk.form['form'][:100], safe='')}" if desk.form["form"] else ""
    return redirect(_url(desk, route.section, True, **done.query) + anchor)


async def _stream(request: web.Request, lines: Stream) -> web.StreamResponse:
    response = web.StreamResponse(
        headers={**HEADERS, "Content-Type": "application/x-ndjson", "X-Accel-Buffering": "no"}
    )
    with contextlib.suppress(ConnectionError):
        async with contextlib.aclosing(lines):
            await response.prepare(request)
            async for line in lines:
                await response.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
    return response
