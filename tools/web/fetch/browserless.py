"""Fetches pages through a Browserless server's `/content`."""

import httpx

from locales import Refusal
from tools.context import BillingRate
from tools.guard import Guard
from tools.web.chain import NoFallbackRefusal
from tools.web.client import WebEngineClient
from tools.web.fetch.engine import DownloadedPage, FetchEngine, PageTextExtractor

OPTIONS = {
    "gotoOptions": {"waitUntil": "networkidle2", "timeout": 20_000},
    "bestAttempt": True,  # some pages never fall idle
    "rejectResourceTypes": ["image", "media", "font"],
}


class BrowserlessFetchEngine(FetchEngine):
    """Has Browserless load a page in a browser, and reads the HTML after its scripts have run."""

    name = "browserless"

    def __init__(
        self, client: WebEngineClient, token: str, guard: Guard, read: PageTextExtractor, rate: BillingRate | None
    ) -> None:
        self._client, self._guard, self._read, self.rate = client, guard, read, rate
        self._parameters = {"token": token} if token else {}

    async def fetch(self, url: httpx.URL, raw: bool) -> str:
        body = {"url": str(url), **OPTIONS}
        answer = await self._client.request("POST", "/content", params=self._parameters, json=body)
        try:
            await self._guard.check(reached := answer.headers.get("X-Response-URL", str(url)))
        except Refusal as refusal:  # its browser follows redirects unchecked; at least keep the page from the model
            raise NoFallbackRefusal(refusal.key) from None
        status = answer.headers.get("X-Response-Code", "")
        if status.isdecimal() and httpx.codes.is_error(int(status)):
            raise Refusal("web.fetch.status", status=int(status))
        return await self._read(DownloadedPage(reached, answer.content, "text/html", "utf-8"), raw)
