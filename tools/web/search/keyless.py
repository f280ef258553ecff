"""Searches with no key, on the public pages of search sites, which the `ddgs` library reads.

The library runs in a child process, because its threads can be neither cancelled nor left behind at the exit.
"""

import asyncio
from collections.abc import Sequence

import orjson

from tools.child_process import ChildProcessFailed, run_module
from tools.web.chain import WebEngineError
from tools.web.search.engine import SearchCategory, SearchEngine, WebSearchResult, without_bangs

WORKER = "tools.web.search.keyless_worker"
# Not the library's `auto`, which adds two encyclopedias that would answer alone while every search site is blocked.
SITES = ("duckduckgo", "brave", "mojeek", "yahoo", "startpage")
SEARCHES_AT_ONCE = 4  # in the whole installation


class KeylessSearchEngine(SearchEngine):
    """Searches DuckDuckGo and similar sites for text, in a child process and without an API key."""

    categories = (SearchCategory.TEXT,)
    seconds = 25  # enough for each site in turn to time out

    def __init__(self, name: str, sites: Sequence[str], duckduckgo_url: str | None) -> None:
        self.name, self._options = name, {"sites": sites, "duckduckgo_url": duckduckgo_url}
        self._slots = asyncio.Semaphore(SEARCHES_AT_ONCE)

    async def search(self, query: str, category: SearchCategory) -> Sequence[WebSearchResult]:
        request = orjson.dumps({"query": without_bangs(query), **self._options})
        try:
            async with self._slots:
                found = orjson.loads(await run_module(WORKER, request))
        except ChildProcessFailed as failure:
            raise WebEngineError(str(failure).partition(":")[0]) from None  # the rest may hold the query
        return [WebSearchResult(each["title"], each["href"], each["body"]) for each in found]
