"""DuckDuckGo's page for browsers without JavaScript. It has no API, and needs no key."""

import asyncio
from collections.abc import Sequence
from urllib.parse import parse_qs, urlsplit

from tools.web.chain import EngineFailure
from tools.web.search.engine import Category, Hit, SearchEngine, without_bangs
from tools.web.service import Service

HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; kithbot)", "Referer": "https://html.duckduckgo.com/"}


class DuckDuckGo(SearchEngine):
    name = "duckduckgo"
    categories = (Category.TEXT,)

    def __init__(self, service: Service) -> None:
        self._service = service

    async def search(self, query: str, category: Category) -> Sequence[Hit]:
        form = {"q": without_bangs(query), "b": "", "kl": "wt-wt"}  # the first page, for no region
        answer = await self._service.request("POST", "/html/", HEADERS, data=form)
        return await asyncio.to_thread(_hits, answer.text)


def _hits(page: str) -> list[Hit]:
    from bs4 import BeautifulSoup  # slow to import

    if not (listing := BeautifulSoup(page, "lxml").select_one("#links")):
        raise EngineFailure("the page has no list of results; it may be a CAPTCHA")
    hits = []
    for result in listing.select(".web-result:not(.result--ad)"):
        if link := result.select_one("h2 a[href]"):
            snippet = result.select_one(".result__snippet")
            hits.append(Hit(link.get_text(), _destination(str(link["href"])), snippet.get_text() if snippet else None))
    return hits


def _destination(link: str) -> str:
    """Some links lead through DuckDuckGo's own redirect."""
    return parse_qs(urlsplit(link).query).get("uddg", [link])[0]
