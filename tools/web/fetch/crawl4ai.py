"""Fetches pages through a Crawl4AI server's `/md`."""

import httpx
from pydantic import BaseModel

from tools.context import BillingRate
from tools.web.chain import WebEngineError
from tools.web.client import WebEngineClient, parse
from tools.web.fetch.engine import FetchEngine


class _CrawlResponse(BaseModel):
    success: bool
    markdown: str | None = None


class Crawl4aiFetchEngine(FetchEngine):
    """Has Crawl4AI fetch a page and return it as Markdown. It cannot give the raw HTML."""

    name = "crawl4ai"
    seconds = 30
    gives_raw = False

    def __init__(self, client: WebEngineClient, token: str, rate: BillingRate | None) -> None:
        self.rate = rate
        self._client, self._headers = client, {"Authorization": f"Bearer {token}"} if token else {}

    async def fetch(self, url: httpx.URL, raw: bool) -> str:
        body = {"url": str(url), "f": "fit"}  # the filter that leaves out menus and footers
        crawled = parse(await self._client.request("POST", "/md", self._headers, json=body), _CrawlResponse)
        if not crawled.success:
            raise WebEngineError("it reports that the crawl failed")
        return crawled.markdown or ""
