"""Runs one search through `ddgs` as a child process: JSON on standard input, and JSON on standard output."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

import orjson
from ddgs import DDGS
from ddgs.engines import ENGINES
from ddgs.engines.duckduckgo import Duckduckgo
from ddgs.exceptions import DDGSException

from tools.web.search.engine import MOST_RESULTS, TEST_QUERY

REQUEST_SECONDS = 4
NO_REGION = "wt-wt"


def _search(query: str, sites: Sequence[str], duckduckgo_url: str | None) -> list[dict[str, Any]]:
    if duckduckgo_url:
        Duckduckgo.search_url = f"{duckduckgo_url.rstrip('/')}/html/"
    found = _results(query, sites)
    # The library reports a CAPTCHA or an error page as "No results found", so a query that has results decides.
    if not found and (query == TEST_QUERY or not _results(TEST_QUERY, sites)):
        sys.exit("every site is blocked or out of reach")
    return found


def _results(query: str, sites: Sequence[str]) -> list[dict[str, Any]]:
    """Ask one site at a time. Given several, the library drops a slow site's results when another fails."""
    client = DDGS(timeout=REQUEST_SECONDS)
    for site in sites:
        if site not in ENGINES["text"]:  # a release has switched it off, and would ask all others in its place
            continue
        with contextlib.suppress(DDGSException):
            found = client.text(query, backend=site, region=NO_REGION, safesearch="on", max_results=MOST_RESULTS)
            if linked := [each for each in found if each["href"]]:  # a notice is read as a result with no link
                return linked
    return []


if __name__ == "__main__":
    sys.stdout.buffer.write(orjson.dumps(_search(**orjson.loads(sys.stdin.buffer.read()))))
