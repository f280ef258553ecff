"""SearXNG's `/search`, in its JSON format."""

from collections.abc import Sequence

from pydantic import BaseModel

from tools.web.chain import EngineFailure
from tools.web.search.engine import Category, Hit, SearchEngine, without_bangs
from tools.web.service import Service, parse

OWN_NAMES = {
    Category.TEXT: "general",
    Category.IMAGE: "images",
    Category.VIDEO: "videos",
    Category.SOCIAL: "social media",
}


class _Result(BaseModel):
    title: str | None = None
    url: str | None = None
    content: str | None = None
    publishedDate: str | None = None  # noqa: N815
    img_src: str | None = None


class _Infobox(BaseModel):
    infobox: str | None = None
    id: str | None = None
    content: str | None = None


class _Found(BaseModel):
    results: list[_Result]
    infoboxes: list[_Infobox] = []  # Wikipedia's summary comes only as one of these
    unresponsive_engines: list[object] = []


class Searxng(SearchEngine):
    name = "searxng"
    categories = tuple(Category)

    def __init__(self, service: Service) -> None:
        self._service = service

    async def search(self, query: str, category: Category) -> Sequence[Hit]:
        parameters = {"q": without_bangs(query), "categories": OWN_NAMES.get(category, category), "format": "json"}
        found = parse(await self._service.request("GET", "/search", params=parameters), _Found)
        hits = [Hit(box.infobox, box.id, box.content) for box in found.infoboxes[:1]]
        for each in found.results:
            image_url = each.img_src if category is Category.IMAGE else None
            hits.append(Hit(each.title, each.url, each.content, (each.publishedDate or "")[:10], image_url))
        if not hits and found.unresponsive_engines:
            raise EngineFailure("the engines behind it did not answer")
        return hits
