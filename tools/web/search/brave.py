"""Searches with the Brave Search API."""

import html
import re
from collections.abc import Sequence

from pydantic import BaseModel

from tools.context import BillingRate
from tools.web.client import WebEngineClient, parse
from tools.web.search.engine import MOST_RESULTS, SearchCategory, SearchEngine, WebSearchResult

ENDPOINTS = {
    SearchCategory.TEXT: "web",
    SearchCategory.IMAGE: "images",
    SearchCategory.VIDEO: "videos",
    SearchCategory.NEWS: "news",
}
MOST_WORDS = 50


class _BraveImage(BaseModel):
    url: str | None = None


class _BraveResult(BaseModel):
    title: str | None = None
    url: str | None = None
    description: str | None = None
    age: str | None = None
    properties: _BraveImage | None = None


class _BraveResultList(BaseModel):
    results: list[_BraveResult] = []


class _BraveResponse(_BraveResultList):
    web: _BraveResultList | None = None  # a search for text has its results here, and none if it found nothing


class BraveSearchEngine(SearchEngine):
    """Searches Brave for pages, pictures, videos or news, with the operator's API key."""

    name = "brave"
    categories = tuple(ENDPOINTS)

    def __init__(self, client: WebEngineClient, key: str, rate: BillingRate) -> None:
        self.rate = rate
        self._client, self._headers = client, {"Accept": "application/json", "X-Subscription-Token": key}

    async def search(self, query: str, category: SearchCategory) -> Sequence[WebSearchResult]:
        parameters = {"q": " ".join(query.split()[:MOST_WORDS]), "count": MOST_RESULTS}
        answer = await self._client.request("GET", f"/{ENDPOINTS[category]}/search", self._headers, params=parameters)
        found = parse(answer, _BraveResponse)
        return [
            WebSearchResult(
                _plain(each.title), each.url, _plain(each.description), each.age, (each.properties or _BraveImage()).url
            )
            for each in (found.web or found).results
        ]


def _plain(marked_up: str | None) -> str:
    return html.unescape(re.sub("</?strong>", "", marked_up or ""))
