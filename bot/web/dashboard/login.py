"""Serves the dashboard's pages that belong to no group: signing in and out, and the list of groups."""

from http import HTTPStatus
from urllib.parse import quote

from aiohttp import web

from bot.core.transcript import one_line
from bot.services.login_links import LOGIN_LINK_PATH, LoginGrant
from bot.web.backend import WebBackend
from bot.web.dashboard.forms import read_form
from bot.web.dashboard.middleware import COOKIE, browsers_texts, redirect, require_token
from bot.web.dashboard.rendering import ROOT, PageRenderer
from bot.web.dashboard.sessions import DashboardSession, SessionStore
from bot.web.problems import Handler
from locales import Refusal, Texts

SIGN_IN = f"{ROOT}/sign-in"
LARGEST_BODY = 4 << 10
LONGEST_NAME = 100


def group_url(group_id: str, path: str = "overview") -> str:
    return f"{ROOT}/groups/{quote(group_id, safe='')}/{path}"


class LoginRoutes:
    """Handles signing in by token or by link, signing out, and the owner's list of groups."""

    def __init__(self, backend: WebBackend, sessions: SessionStore, renderer: PageRenderer, *, is_secure: bool) -> None:
        self._backend, self._sessions, self._renderer, self._is_secure = backend, sessions, renderer, is_secure
        self._links = backend.services.login_links.links

    def handlers(self) -> list[tuple[str, str, Handler]]:
        return [
            *(("GET", path, self._groups) for path in ("/", ROOT, f"{ROOT}/")),
            ("POST", f"{ROOT}/new-group", self._create_group),
            ("GET", SIGN_IN, self._ask_for_token),
            ("POST", SIGN_IN, self._sign_in),
            ("GET", LOGIN_LINK_PATH, self._show_link_page),
            ("POST", LOGIN_LINK_PATH, self._use_link),
            ("POST", f"{ROOT}/sign-out", self._sign_out),
        ]

    async def _groups(self, request: web.Request) -> web.Response:
        if not (session := self._session(request)):
            return redirect(ROOT if request.path == "/" else SIGN_IN)  # the cookie is sent only within the dashboard
        if group_id := session.principal.group_id:
            return redirect(group_url(group_id))
        return await self._list_groups(request, session)

    async def _list_groups(
        self, request: web.Request, session: DashboardSession, problem: str = "", name: str = ""
    ) -> web.Response:
        directory = self._backend.storage.directory
        groups = sorted(await directory.groups(), key=lambda each: (each.is_archived, each.name.casefold()))
        values = {
            "groups": [(each, group_url(each.id), len(directory.conversations(each.id))) for each in groups],
            "session": session,
            "problem": problem,
            "name": name,
        }
        return self._renderer.html(
            "groups", self._texts(request), values, HTTPStatus.CONFLICT if problem else HTTPStatus.OK
        )

    async def _create_group(self, request: web.Request) -> web.Response:
        if not (session := self._session(request)) or not session.principal.is_owner:
            return redirect(SIGN_IN)
        require_token(session, form := await read_form(request, LARGEST_BODY))
        try:
            if not 0 < len(name := one_line(form["name"])) <= LONGEST_NAME:
                raise Refusal("groups.bad_name", limit=LONGEST_NAME)
            return redirect(group_url((await self._backend.create_group(name)).id, "playground"))
        except Refusal as refusal:
            return await self._list_groups(request, session, refusal.explain(self._texts(request)), form["name"])

    async def _ask_for_token(self, request: web.Request) -> web.Response:
        return self._renderer.html("sign_in", self._texts(request), {"was_wrong": False})

    async def _sign_in(self, request: web.Request) -> web.Response:
        form = await read_form(request, LARGEST_BODY)
        principal = await self._backend.authenticator.identify(form["token"].strip(), request.remote or "")
        if not principal or not principal.is_owner:
            return self._renderer.html("sign_in", self._texts(request), {"was_wrong": True}, HTTPStatus.FORBIDDEN)
        return self._start_session(request, LoginGrant(None), ROOT)

    async def _show_link_page(self, request: web.Request) -> web.Response:
        """Show the button that uses a login link. It spends nothing and names nobody, since link previews fetch it."""
        if not self._links.find(request.query.get("key", "")):
            raise Refusal("dashboard.errors.link_spent")
        return self._renderer.html("enter", self._texts(request), {})

    async def _use_link(self, request: web.Request) -> web.Response:
        """Spend a login link. It is too long to guess, so the limit on guessing tokens does not apply."""
        if not (grant := self._links.take(request.query.get("key", ""))):
            raise Refusal("dashboard.errors.link_spent")
        playground = request.query.get("group")
        return self._start_session(request, grant, group_url(playground, "playground") if playground else ROOT)

    async def _sign_out(self, request: web.Request) -> web.Response:
        response = redirect(SIGN_IN)
        if session := self._session(request):
            require_token(session, await read_form(request, LARGEST_BODY))
            self._sessions.end(request.cookies[COOKIE])
            response.del_cookie(COOKIE, path=ROOT)
        return response

    def _start_session(self, request: web.Request, grant: LoginGrant, location: str) -> web.Response:
        self._sessions.end(request.cookies.get(COOKIE, ""))
        response, secret = redirect(location), self._sessions.begin(grant)
        response.set_cookie(COOKIE, secret, path=ROOT, httponly=True, samesite="Lax", secure=self._is_secure)
        return response

    def _texts(self, request: web.Request) -> Texts:
        return browsers_texts(request, self._backend.catalog)

    def _session(self, request: web.Request) -> DashboardSession | None:
        return self._sessions.find(request.cookies.get(COOKIE, ""))
