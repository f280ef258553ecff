"""Searches with a SearXNG server's `/search`, in its JSON format."""

from collections.abc import Sequence

from pydantic import BaseModel

from tools.web.chain import WebEngineError
from tools.web.client import WebEngineClient, parse
from tools.web.search.engine import SearchCategory, SearchEngine, WebSearchResult, without_bangs

OWN_NAMES = {
    SearchCategory.TEXT: "general",
    SearchCategory.IMAGE: "images",
    SearchCategory.VIDEO: "videos",
    SearchCategory.SOCIAL: "social media",
}


class _SearxngResult(BaseModel):
    title: str | None = None
    url: str | None = None
    content: str | None = None
    publishedDate: str | None = None  # noqa: N815
    img_src: str | None = None


class _SearxngInfobox(BaseModel):
    infobox: str | None = None
    id: str | None = None
    content: str | None = None


class _SearxngResponse(BaseModel):
    results: list[_SearxngResult]
    infoboxes: list[_SearxngInfobox] = []  # Wikipedia's summary comes only as one of these
    unresponsive_engines: list[object] = []


class SearxngSearchEngine(SearchEngine):
    """Searches the operator's SearXNG instance, in any category."""

    name = "searxng"
    categories = tuple(SearchCategory)

    def __init__(self, client: WebEngineClient) -> None:
        self._client = client

    async def search(self, query: str, category: SearchCategory) -> Sequence[WebSearchResult]:
        parameters = {"q": without_bangs(query), "categories": OWN_NAMES.get(category, category), "format": "json"}
        found = parse(await self._client.request("GET", "/search", params=parameters), _SearxngResponse)
        results = [WebSearchResult(box.infobox, box.id, box.content) for box in found.infoboxes[:1]]
        for each in found.results:
            image_url = each.img_src if category is SearchCategory.IMAGE else None
            results.append(
                WebSearchResult(each.title, each.url, each.content, (each.publishedDate or "")[:10], image_url)
            )
        if not results and found.unresponsive_engines:
            raise WebEngineError("the engines behind it did not answer")
        return results
