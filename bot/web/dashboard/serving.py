"""Mounts the dashboard, and takes each request for a group's page from the cookie to the response."""

import contextlib
from functools import partial
from urllib.parse import quote, urlencode

import orjson
from aiohttp import web

from bot.core.platform.web_chat import WebCommandAnswer
from bot.web.backend import WebBackend
from bot.web.dashboard.declaration import PageRoute, RedirectBack, Result, Stream, TemplateView
from bot.web.dashboard.forms import FormData, read_form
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
from bot.web.dashboard.rendering import ROOT, PageRenderer
from bot.web.dashboard.sessions import FlashData, SessionStore
from bot.web.problems import Handler
from locales import Refusal
from repositories.db.database import storable
from tools import OutgoingFile

ROUTES = (
    *overview.ROUTES,
    *playground.ROUTES,
    *turns.ROUTES,
    *facts.ROUTES,
    *scenes.ROUTES,
    *documents.ROUTES,
    *personas.ROUTES,
    *lore.ROUTES,
    *settings.ROUTES,
    *transfer.ROUTES,
)


class DashboardRouter:
    """Builds the dashboard's aiohttp routes. For a group's page it checks the session, and runs the handler."""

    def __init__(self, backend: WebBackend, address: str) -> None:
        """`address` is where browsers reach the server."""
        self._backend, self._address, self._renderer = backend, address, PageRenderer()
        self._sessions = SessionStore(backend.services.login_links, backend.authenticator.owner, backend.services.clock)

    def routes(self) -> list[web.RouteDef]:
        login = LoginRoutes(self._backend, self._sessions, self._renderer, is_secure=self._address.startswith("https"))
        handlers: list[tuple[str, str, Handler]] = [
            *login.handlers(),
            *((each.method, f"{ROOT}/groups/{{group}}/{each.path}", partial(self._serve, each)) for each in ROUTES),
            ("GET", f"{ROOT}/{{rest:.+}}", _no_such_page),
        ]
        guard = partial(guarded, renderer=self._renderer, catalog=self._backend.catalog, address=self._address)
        return [
            web.get(f"{ROOT}/static/{{name}}", self._renderer.static_file),
            *(web.route(method, path, guard(handler)) for method, path, handler in handlers),
        ]

    async def _serve(self, route: PageRoute, request: web.Request) -> web.StreamResponse:
        changes = route.method == "POST"
        if not (session := await self._sessions.resume(request.cookies.get(COOKIE, ""), is_change=changes)):
            return redirect(SIGN_IN)
        try:
            access = await self._backend.group_access(session.principal, storable(request.match_info["group"]))
        except Refusal:
            raise Refusal("dashboard.errors.no_such_page") from None
        form = await read_form(request, route.largest_body) if changes else FormData()
        if changes:
            require_token(session, form)
        room = await access.group_room(self._backend.catalog)
        context = PageContext(
            self._backend, session, access, room, FormData.of(request.query.items()), form, browsers_languages(request)
        )
        try:
            return await self._respond(route, context, await route.handler(context), request)
        except Refusal as refusal:
            if not changes:
                raise
            session.flash = FlashData(
                WebCommandAnswer(refusal.explain(context.texts), is_error=True), FormData(form.fields)
            )
            return _back(route, context, RedirectBack())

    async def _respond(
        self, route: PageRoute, context: PageContext, result: Result, request: web.Request
    ) -> web.StreamResponse:
        match result:
            case RedirectBack():
                context.session.flash.notice = (
                    WebCommandAnswer(result.notice, is_error=False) if result.notice else None
                )
                return _back(route, context, result)
            case TemplateView():
                values = {
                    "context": context,
                    "session": context.session,
                    "section": route.section,
                    "url": partial(_url, context),
                    "flash": context.session.take_flash(),
                    "conversations": await context.conversations(),
                    **result.values,
                }
                return self._renderer.html(result.template, context.texts, values, zone=context.room.zone)
            case OutgoingFile():
                headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(result.name, safe='')}"}
                return web.Response(body=result.data, content_type=result.media_type, headers=headers)
            case _:
                return await _stream(request, result)


async def _no_such_page(_: web.Request) -> web.Response:
    raise Refusal("dashboard.errors.no_such_page")


def _url(context: PageContext, path: str, keep: bool = False, **query: object) -> str:
    """The URL of one of the group's pages. With `keep`, the query of this request goes along."""
    whole = (context.query.only(*context.query.fields) if keep else {}) | query
    encoded = urlencode({name: value for name, value in whole.items() if value})
    return group_url(context.access.group.id, path) + (f"?{encoded}" if encoded else "")


def _back(route: PageRoute, context: PageContext, done: RedirectBack) -> web.Response:
    anchor = f"#{quote(context.form['form'][:100], safe='')}" if context.form["form"] else ""
    return redirect(_url(context, route.section, True, **done.query) + anchor)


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
