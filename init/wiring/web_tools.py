"""Puts `web_search` and `fetch_url` together from the engines that the environment asks for."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from pydantic import SecretStr

from bot.core.log import Log
from bot.memory.documents.web_page_reader import WebPageReader
from init.environment import Environment
from init.wiring.http import LazyClient
from init.wiring.spending import fetch_rate, search_rate
from locales import Texts
from tools.guard import Guard
from tools.tool import Tool
from tools.web.client import WebEngineClient
from tools.web.fetch.browserless import BrowserlessFetchEngine
from tools.web.fetch.built_in import BuiltInFetchEngine
from tools.web.fetch.crawl4ai import Crawl4aiFetchEngine
from tools.web.fetch.engine import FetchEngine
from tools.web.fetch.tool import FetchUrlTool
from tools.web.search.brave import BraveSearchEngine
from tools.web.search.engine import SearchEngine
from tools.web.search.keyless import SITES, KeylessSearchEngine
from tools.web.search.searxng import SearxngSearchEngine
from tools.web.search.tool import WebSearchTool

log = Log(__name__)
E = TypeVar("E", SearchEngine, FetchEngine)
OFF = "none"


def web_tools(environment: Environment, guard: Guard, texts: Texts, client: LazyClient) -> list[Tool]:
    service = partial(WebEngineClient, client)
    search = WebSearchTool(_chain(environment.search_engines, search_engines(environment, service), texts), texts)
    fetch = FetchUrlTool(
        _chain(environment.fetch_engines, _fetch_engines(environment, service, guard), texts), guard, texts
    )
    search.absence = _absence(environment.search_engines, "web.absent.search")
    fetch.absence = _absence(environment.fetch_engines, "web.absent.fetch")
    return [search, fetch]


def search_engines(environment: Environment, service: Callable[[str], WebEngineClient]) -> dict[str, SearchEngine]:
    """Build the search engines that are set up, in the default order."""
    engines: list[SearchEngine] = []
    if environment.searxng_url:
        engines.append(SearxngSearchEngine(service(environment.searxng_url.rstrip("/").removesuffix("/search"))))
    if environment.brave_api_key:
        key = _reveal(environment.brave_api_key)
        engines.append(BraveSearchEngine(service(environment.brave_api_base), key, search_rate(environment)))
    wanted, gateway = environment.search_engines, environment.duckduckgo_url
    # Queries can reveal a conversation, so once the operator has chosen an engine, no other site gets them unasked.
    if "ddgs" in wanted or not (engines or gateway):
        engines.append(KeylessSearchEngine("ddgs", SITES, gateway))
    if "duckduckgo" in wanted or gateway:
        engines.append(KeylessSearchEngine("duckduckgo", ["duckduckgo"], gateway))
    return {engine.name: engine for engine in engines}


def _fetch_engines(
    environment: Environment, service: Callable[[str], WebEngineClient], guard: Guard
) -> dict[str, FetchEngine]:
    engines: list[FetchEngine] = []
    read = WebPageReader()
    if url := environment.crawl4ai_url:
        rate = fetch_rate(environment, Crawl4aiFetchEngine.name, url)
        engines.append(Crawl4aiFetchEngine(service(url), _reveal(environment.crawl4ai_token), rate))
    if url := environment.browserless_url:
        rate = fetch_rate(environment, BrowserlessFetchEngine.name, url)
        engines.append(
            BrowserlessFetchEngine(
                client=service(url), token=_reveal(environment.browserless_token), guard=guard, read=read, rate=rate
            )
        )
    engines.append(BuiltInFetchEngine(guard, read))
    return {engine.name: engine for engine in engines}


def _chain(wanted: Sequence[str], set_up: Mapping[str, E], texts: Texts) -> list[E]:
    if OFF in wanted:
        return []
    for name in wanted:
        if name not in set_up:
            log.warning("engine_left_out", engine=name, cause=texts(f"web.absent.{name}"))
    return [set_up[name] for name in dict.fromkeys(wanted or set_up) if name in set_up]


def _absence(wanted: Sequence[str], switched_off: str) -> str:
    """Return the key of the text that says why the chain is empty, if it is."""
    return f"web.absent.{wanted[0]}" if wanted and OFF not in wanted else switched_off


def _reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
