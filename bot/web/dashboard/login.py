"""Serves the dashboard's pages that belong to no group: signing in and out, and the list of groups."""

from http import HTTPStatus
from urllib.parse import quote

from aiohttp import web

from bot.core.clock import MINUTE
from bot.core.expiring_tokens import ExpiringTokens
from bot.core.transcript import one_line
from bot.services.login_links import LOGIN_LINK_PATH, LoginGrant
from bot.web.backend import WebBackend
from bot.web.dashboard import return_address
from bot.web.dashboard.forms import FormData, digest, read_form, redirect
from bot.web.dashboard.middleware import COOKIE, browsers_texts, require_token
from bot.web.dashboard.rendering import ROOT, PageRenderer
from bot.web.dashboard.sessions import DashboardSession, SessionStore
from bot.web.dashboard.submissions import FlashData, FormOutcome
from bot.web.problems import Handler
from locales import Refusal, Texts

SIGN_IN = f"{ROOT}/sign-in"
LARGEST_BODY = 4 << 10
LONGEST_NAME = 100
MOST_UNSAVED = 20  # forms that wait for the sign-in page, which their browsers load at once


def group_url(group_id: str, path: str = "overview") -> str:
    return f"{ROOT}/groups/{quote(group_id, safe='')}/{path}"


class LoginRoutes:
    """Handles signing in by token or by link, signing out, and the owner's list of groups."""

    def __init__(self, backend: WebBackend, sessions: SessionStore, renderer: PageRenderer, *, is_secure: bool) -> None:
        self._backend, self._sessions, self._renderer, self._is_secure = backend, sessions, renderer, is_secure
        self._links = backend.services.login_links.links
        self._unsaved = ExpiringTokens[list[str]](backend.services.clock, each=MOST_UNSAVED, overall=MOST_UNSAVED)

    def handlers(self) -> list[tuple[str, str, Handler]]:
        return [
            *(("GET", path, self._groups) for path in ("/", ROOT, f"{ROOT}/")),
            ("POST", f"{ROOT}/new-group", self._create_group),
            ("GET", SIGN_IN, self._ask_for_token),
            ("POST", SIGN_IN, self._sign_in),
            ("POST", f"{ROOT}/print-link", self._print_link),
            ("GET", f"{ROOT}/session", self._describe_session),
            ("GET", LOGIN_LINK_PATH, self._show_link_page),
            ("POST", LOGIN_LINK_PATH, self._use_link),
            ("POST", f"{ROOT}/sign-out", self._sign_out),
        ]

    def hand_back(self, form: FormData) -> web.Response:
        """Answer a form that came with no session: the sign-in page says that it was not saved, and shows its texts."""
        return redirect(f"{SIGN_IN}?unsaved={self._unsaved.issue('', form.written(), MINUTE)}")

    async def _groups(self, request: web.Request) -> web.Response:
        if not (session := await self._session(request)):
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

    async def _create_group(self, request: web.Request) -> web.StreamResponse:
        form = await read_form(request, LARGEST_BODY)
        if not (session := await self._session(request)) or not session.principal.is_owner:
            return self.hand_back(form)
        require_token(session, form)

        async def create() -> FormOutcome:
            if not 0 < len(name := one_line(form["name"])) <= LONGEST_NAME:
                raise Refusal("groups.bad_name", limit=LONGEST_NAME)
            group = await self._backend.create_group(name)
            return FormOutcome(group_url(group.id, "playground"), FlashData(is_done=True))

        try:
            return await session.submissions.run_once(request, form, create)
        except Refusal as refusal:
            return await self._list_groups(request, session, refusal.explain(self._texts(request)), form["name"])

    async def _ask_for_token(self, request: web.Request, *, was_wrong: bool = False) -> web.Response:
        values = {
            "was_wrong": was_wrong,
            "has_token": bool(self._backend.authenticator.owner_token),
            "can_print": bool(self._backend.services.login_links.print_owners_link),
            "has_printed": "printed" in request.query,
            "unsaved": self._unsaved.take(request.query.get("unsaved", "")),
        }
        status = HTTPStatus.FORBIDDEN if was_wrong else HTTPStatus.OK
        return self._renderer.html("sign_in", self._texts(request), values, status)

    async def _sign_in(self, request: web.Request) -> web.Response:
        form = await read_form(request, LARGEST_BODY)
        principal = await self._backend.authenticator.identify(form["token"].strip(), request.remote or "")
        if not principal or not principal.is_owner:
            return await self._ask_for_token(request, was_wrong=True)
        return await self._start_session(request, LoginGrant(None))

    async def _print_link(self, _: web.Request) -> web.Response:
        """Have `kith playground` print a new link. Anyone may ask, since only the owner sees that terminal."""
        if not (print_link := self._backend.services.login_links.print_owners_link):
            raise Refusal("dashboard.errors.no_such_page")
        print_link()
        return redirect(f"{SIGN_IN}?printed")

    async def _describe_session(self, request: web.Request) -> web.Response:
        """Tell a page's script, before it sends a form, who is signed in by now and which token their forms need."""
        if session := await self._session(request):
            return web.json_response({"person": digest(session.principal.member.id), "csrf": session.csrf_token})
        return return_address.remember(web.json_response({}), request.query.get("page", ""))

    async def _show_link_page(self, request: web.Request) -> web.Response:
        """Show the button that uses a login link. It spends nothing and names nobody, since link previews fetch it."""
        if not self._links.find(request.query.get("key", "")):
            return await self._pass_spent_link(request)
        return self._renderer.html("enter", self._texts(request), {})

    async def _use_link(self, request: web.Request) -> web.Response:
        """Spend a login link. It is too long to guess, so the limit on guessing tokens does not apply."""
        if not (grant := self._links.take(request.query.get("key", ""))):
            return await self._pass_spent_link(request)
        return await self._start_session(request, grant)

    async def _pass_spent_link(self, request: web.Request) -> web.Response:
        """Let through someone who is signed in already, as when they have pressed Back."""
        if not await self._session(request):
            raise Refusal("dashboard.errors.link_spent")
        return redirect(_first_page(request))

    async def _sign_out(self, request: web.Request) -> web.Response:
        response = redirect(SIGN_IN)
        if session := await self._session(request):
            require_token(session, await read_form(request, LARGEST_BODY))
            await self._sessions.end(request.cookies[COOKIE])
            response.del_cookie(COOKIE, path=ROOT)
        return_address.forget(response)
        return response

    async def _start_session(self, request: web.Request, grant: LoginGrant) -> web.Response:
        await self._sessions.end(request.cookies.get(COOKIE, ""))
        secret = await self._sessions.begin(grant)
        left_off = return_address.recall(request, grant.admin.group_id if grant.admin else None)
        response = redirect(left_off or _first_page(request))
        response.set_cookie(COOKIE, secret, path=ROOT, httponly=True, samesite="Lax", secure=self._is_secure)
        return_address.forget(response)
        return response

    def _texts(self, request: web.Request) -> Texts:
        return browsers_texts(request, self._backend.catalog)

    async def _session(self, request: web.Request) -> DashboardSession | None:
        return await self._sessions.find(request.cookies.get(COOKIE, ""))


def _first_page(request: web.Request) -> str:
    """Where a sign-in leads. The link of `kith playground` names a group to play in."""
    return group_url(group_id, "playground") if (group_id := request.query.get("group")) else ROOT
