"""Downloads a page itself, through the guard. It runs no JavaScript."""

import asyncio
import ssl

import httpx

from locales import Refusal
from tools.guard import Guard
from tools.web.fetch.engine import DownloadedPage, FetchEngine, PageTextExtractor

DOWNLOAD_SECONDS = 25
HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; kithbot)",
    "Accept": "text/html,application/xhtml+xml,text/plain;q=0.9,application/pdf;q=0.9,*/*;q=0.5",
}
NEVER_TEXT = ("image/", "audio/", "video/", "font/")


class BuiltInFetchEngine(FetchEngine):
    """Fetches a page with a plain guarded GET, and so needs no other service."""

    name = "builtin"

    def __init__(self, guard: Guard, read: PageTextExtractor) -> None:
        self._guard, self._read = guard, read

    async def fetch(self, url: httpx.URL, raw: bool) -> str:
        try:
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                download = await self._download(url)
        except (TimeoutError, httpx.TimeoutException):
            raise Refusal("web.fetch.too_slow") from None
        except httpx.TooManyRedirects:
            raise Refusal("web.fetch.redirects") from None
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError, UnicodeError):
            raise Refusal("web.fetch.unreachable") from None
        return await self._read(download, raw)

    async def _download(self, url: httpx.URL) -> DownloadedPage:
        # With a client of its own, cookies last through the redirects and no longer.
        async with self._guard.client(HEADERS) as client, client.stream("GET", url) as response:
            if not response.is_success:  # an error page is never read, however large
                raise Refusal("web.fetch.status", status=response.status_code)
            media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
            if media_type.startswith(NEVER_TEXT):
                raise Refusal("web.fetch.unsupported")
            return DownloadedPage(str(response.url), await response.aread(), media_type, response.charset_encoding)
