"""Wraps every dashboard request with security headers, checks against forgery, and the error page."""

import hmac
from http import HTTPStatus
from urllib.parse import urlsplit

from aiohttp import web

from bot.core.log import Log
from bot.web.dashboard.forms import FormData
from bot.web.dashboard.rendering import PageRenderer
from bot.web.dashboard.sessions import DashboardSession
from bot.web.dashboard.wording import for_dashboard
from bot.web.problems import Handler
from locales import Catalog, Refusal, Texts
from locales.tags import tags_in_header
from repositories.db.database import StorageError

log = Log(__name__)
COOKIE = "kith_session"
UNSAVED = web.RequestKey("unsaved", FormData)  # a form whose texts the error page is to hand back
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "media-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
STATUSES = {
    "forged": HTTPStatus.FORBIDDEN,
    "link_spent": HTTPStatus.GONE,
    "too_large": HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "too_many_tries": HTTPStatus.TOO_MANY_REQUESTS,
    "unreadable": HTTPStatus.BAD_REQUEST,
    "internal": HTTPStatus.INTERNAL_SERVER_ERROR,
    "role_unknown": HTTPStatus.SERVICE_UNAVAILABLE,
    "readers_unknown": HTTPStatus.SERVICE_UNAVAILABLE,
    "storage": HTTPStatus.SERVICE_UNAVAILABLE,
}  # by how a refusal's key ends; any other is for something that is not there


def guarded(handler: Handler, renderer: PageRenderer, catalog: Catalog, address: str) -> Handler:
    def problem(request: web.Request, refusal: Refusal) -> web.Response:
        texts = browsers_texts(request, catalog)
        status = STATUSES.get(refusal.key.rpartition(".")[2], HTTPStatus.NOT_FOUND)
        return renderer.html(
            "problem",
            texts,
            {"problem": refusal.explain(texts), "unsaved": request.get(UNSAVED, FormData()).written()},
            status,
        )

    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            if request.method == "POST" and not _is_from_our_page(request, address):
                raise Refusal("dashboard.errors.forged")
            response = await handler(request)
        except Refusal as refusal:
            response = problem(request, refusal)
        except StorageError as error:
            log.error("request_not_stored", cause=error)
            response = problem(request, Refusal("api.errors.storage"))
        except Exception:
            log.exception("request_crashed", method=request.method)
            response = problem(request, Refusal("api.errors.internal"))
        if not response.prepared:
            response.headers.update(HEADERS)
        return response

    return handle


def browsers_languages(request: web.Request) -> tuple[str, ...]:
    return tags_in_header(request.headers.get("Accept-Language", ""))


def browsers_texts(request: web.Request, catalog: Catalog) -> Texts:
    """The texts in the browser's language, for a page that belongs to no group."""
    return for_dashboard(catalog.preferred(browsers_languages(request)) or catalog.default)


def require_token(session: DashboardSession, form: FormData) -> None:
    if not hmac.compare_digest(form["csrf"].encode(), session.csrf_token.encode()):
        raise Refusal("dashboard.errors.forged")


def _is_from_our_page(request: web.Request, address: str) -> bool:
    """Check the headers by which a browser tells where a form came from. This covers signing in, with no session."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    origin = request.headers.get("Origin")
    return not origin or origin.partition("://")[2] in (request.host, urlsplit(address).netloc)
