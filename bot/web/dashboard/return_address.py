"""Remembers the page on which a sign-in ended, so that the next one leads back there.

It is kept in a cookie, because an admin signs in again through a link from their chat, in another tab.
"""

import re
from urllib.parse import quote, unquote

from aiohttp import web

from bot.web.dashboard.rendering import ROOT

COOKIE, SECONDS = "kith_return", 60 * 60
GROUPS_PAGE = re.compile(rf"{ROOT}/groups/(?P<group>(?!\.)[\w%:.~-]+)(/[\w-]+)+(\?[!-~]{{0,1000}})?", re.ASCII)


def remember(response: web.Response, address: str) -> web.Response:
    if GROUPS_PAGE.fullmatch(address):
        response.set_cookie(COOKIE, quote(address, safe=""), max_age=SECONDS, path=ROOT, httponly=True, samesite="Lax")
    return response


def recall(request: web.Request, group_id: str | None) -> str | None:
    """The remembered address, if it is a page of this group. With None, that of any group will do."""
    page = GROUPS_PAGE.fullmatch(unquote(request.cookies.get(COOKIE, "")))
    return page[0] if page and group_id in (None, unquote(page["group"])) else None


def forget(response: web.Response) -> None:
    response.del_cookie(COOKIE, path=ROOT)
