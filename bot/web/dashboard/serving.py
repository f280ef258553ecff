"""Mounts the dashboard, and takes each request for a group's page from the cookie to the response."""

from dataclasses import replace
from functools import partial
from urllib.parse import quote, urlencode

from aiohttp import web

from bot.core.locks import KeyedLocks
from bot.core.platform.web_chat import WebCommandAnswer
from bot.web.backend import WebBackend
from bot.web.dashboard import return_address
from bot.web.dashboard.declaration import JsonReply, PageRoute, RedirectBack, Result, Stream, TemplateView
from bot.web.dashboard.forms import LARGEST_FORM, EditConflict, FormData, read_form, redirect, too_large
from bot.web.dashboard.login import SIGN_IN, LoginRoutes, group_url
from bot.web.dashboard.middleware import COOKIE, UNSAVED, browsers_languages, guarded, require_token
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.pages import (
    documents,
    facts,
    history,
    lore,
    overview,
    personas,
    playground,
    scenes,
    settings,
    sharing,
    transfer,
    turns,
)
from bot.web.dashboard.rendering import ROOT, PageRenderer
from bot.web.dashboard.sessions import DashboardSession, SessionStore
from bot.web.dashboard.streams import send_events
from bot.web.dashboard.submissions import FLASH, FlashData, FormOutcome
from bot.web.problems import Handler
from locales import Refusal
from repositories.db.database import storable
from tools import OutgoingFile

ROUTES = (
    *overview.ROUTES,
    *playground.ROUTES,
    *turns.ROUTES,
    *history.ROUTES,
    *facts.ROUTES,
    *scenes.ROUTES,
    *documents.ROUTES,
    *personas.ROUTES,
    *lore.ROUTES,
    *sharing.ROUTES,
    *settings.ROUTES,
    *transfer.ROUTES,
)


class DashboardRouter:
    """Builds the dashboard's aiohttp routes. For a group's page it checks the session, and runs the handler."""

    def __init__(self, backend: WebBackend, address: str) -> None:
        """`address` is where browsers reach the server."""
        self._backend, self._address, self._renderer = backend, address, PageRenderer()
        self._sessions, self._edit_locks = SessionStore(backend), KeyedLocks()
        self._login = LoginRoutes(backend, self._sessions, self._renderer, is_secure=address.startswith("https"))

    def routes(self) -> list[web.RouteDef]:
        handlers: list[tuple[str, str, Handler]] = [
            *self._login.handlers(),
            *((each.method, f"{ROOT}/groups/{{group}}/{each.path}", partial(self._serve, each)) for each in ROUTES),
            ("GET", f"{ROOT}/{{rest:.+}}", _no_such_page),
        ]
        guard = partial(guarded, renderer=self._renderer, catalog=self._backend.catalog, address=self._address)
        return [
            web.get(f"{ROOT}/static/{{name}}", self._renderer.static_file),
            *(web.route(method, path, guard(handler)) for method, path, handler in handlers),
        ]

    async def _serve(self, route: PageRoute, request: web.Request) -> web.StreamResponse:
        secret, is_change = request.cookies.get(COOKIE, ""), route.method == "POST"
        form, unread = FormData(), None
        if is_change:  # first, so that whatever goes wrong from here on can hand back what was typed
            largest = route.largest_body if await self._sessions.find(secret) else LARGEST_FORM
            try:
                form = request[UNSAVED] = await read_form(request, largest)
            except Refusal as refusal:
                unread = refusal
        if not (session := await self._sessions.resume(secret, is_change=is_change)):
            return self._turn_away(route, request, form)
        context = await self._context(request, session, form)
        if not is_change:
            request[UNSAVED] = context.flash.typed
            return await self._respond(route, context, await route.handler(context), request)
        if unread:
            return session.submissions.redirect(_refused(route, context, unread))
        require_token(session, form)
        return await session.submissions.run_once(request, form, partial(self._act, route, context, request))

    def _turn_away(self, route: PageRoute, request: web.Request, form: FormData) -> web.Response:
        """Send a browser to the sign-in, and note the page that it was on."""
        if route.method == "POST":
            page = group_url(storable(request.match_info["group"]), route.section)
            query = request.rel_url.raw_query_string
            return return_address.remember(self._login.hand_back(form), f"{page}?{query}" if query else page)
        is_page = route.path == route.section or "text/html" in request.headers.get("Accept", "")
        return return_address.remember(redirect(SIGN_IN), request.raw_path) if is_page else redirect(SIGN_IN)

    async def _context(self, request: web.Request, session: DashboardSession, form: FormData) -> PageContext:
        try:
            access = await self._backend.group_access(session.principal, storable(request.match_info["group"]))
        except Refusal:
            raise Refusal("dashboard.errors.no_such_page") from None
        room = await access.group_room(self._backend.catalog)
        query = FormData.of(pair for pair in request.query.items() if pair[0] != FLASH)
        flash = FlashData() if request.method == "POST" else session.submissions.take_flash(request)
        return PageContext(self._backend, session, access, room, query, form, browsers_languages(request), flash)

    async def _act(
        self, route: PageRoute, context: PageContext, request: web.Request
    ) -> FormOutcome | web.StreamResponse:
        try:
            result = await self._run_action(route, context)
        except Refusal as refusal:
            return _refused(route, context, refusal)
        context.flash.is_done = True
        if isinstance(result, RedirectBack):
            context.flash.notice = WebCommandAnswer(result.notice, is_error=False) if result.notice else None
            return _back(route, context, result)
        if isinstance(result, OutgoingFile):
            context.session.submissions.leave_for(request.path.removesuffix(route.path) + route.section, context.flash)
        return await self._respond(route, context, result, request)

    async def _run_action(self, route: PageRoute, context: PageContext) -> Result:
        if not context.form.is_edit:
            return await route.handler(context)
        # One at a time, and on the group as it is by then, so that each edit is compared with the one before.
        async with self._edit_locks.hold(context.access.group.id):
            return await route.handler(replace(context, room=await context.access.group_room(self._backend.catalog)))

    async def _respond(
        self, route: PageRoute, context: PageContext, result: Result, request: web.Request
    ) -> web.StreamResponse:
        match result:
            case RedirectBack():
                return redirect(_back(route, context, result).location)
            case TemplateView():
                values = {
                    "context": context,
                    "session": context.session,
                    "section": route.section,
                    "url": partial(_url, context),
                    "flash": context.flash,
                    "drawn_forms": [],  # their ids, which the macros add
                    "upload_limit": partial(_upload_limit, context),
                    "conversations": await context.conversations(),
                    **result.values,
                }
                return self._renderer.html(result.template, context.texts, values, zone=context.room.zone)
            case OutgoingFile():
                headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(result.name, safe='')}"}
                return web.Response(body=result.data, content_type=result.media_type, headers=headers)
            case JsonReply():
                return web.json_response(result.values)
            case _:
                return await self._stream(route, context, result, request)

    async def _stream(
        self, route: PageRoute, context: PageContext, views: Stream, request: web.Request
    ) -> web.StreamResponse:
        def render(view: TemplateView) -> str:
            values = {"context": context, "section": route.section, "url": partial(_url, context), **view.values}
            return self._renderer.html(view.template, context.texts, values, zone=context.room.zone).text or ""

        async def has_the_same_rights() -> bool:
            session = await self._sessions.resume(request.cookies.get(COOKIE, ""), is_change=False)
            return session is not None and session.principal == context.access.principal

        return await send_events(request, views, render, has_the_same_rights)


async def _no_such_page(_: web.Request) -> web.Response:
    raise Refusal("dashboard.errors.no_such_page")


def _url(context: PageContext, path: str, keep: bool = False, **query: object) -> str:
    """The URL of one of the group's pages. With `keep`, the query of this request goes along."""
    whole = (context.query.only(*context.query.fields) if keep else {}) | query
    encoded = urlencode({name: value for name, value in whole.items() if value})
    return group_url(context.access.group.id, path) + (f"?{encoded}" if encoded else "")


def _back(route: PageRoute, context: PageContext, done: RedirectBack) -> FormOutcome:
    anchor = f"#{quote(context.form['form'][:100], safe='')}" if context.form["form"] else ""
    return FormOutcome(_url(context, route.section, True, **done.query) + anchor, context.flash)


def _refused(route: PageRoute, context: PageContext, refusal: Refusal) -> FormOutcome:
    flash = context.flash
    flash.notice, flash.typed = (
        WebCommandAnswer(refusal.explain(context.texts), is_error=True),
        FormData(context.form.fields),
    )
    if isinstance(refusal, EditConflict):
        flash.typed, flash.conflicts = refusal.merged, refusal.conflicts
    return _back(route, context, RedirectBack())


def _upload_limit(context: PageContext, path: str) -> tuple[int, str]:
    """The most bytes that an action takes, and what to tell someone who has chosen more."""
    [largest] = (each.largest_body for each in ROUTES if (each.method, each.path) == ("POST", path))
    return largest, too_large(largest).explain(context.texts)
