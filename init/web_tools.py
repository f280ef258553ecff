"""Puts `web_search` and `fetch_url` together from the engines that the environment asks for."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from pydantic import SecretStr

from bot.core.log import Log
from bot.memory.documents.page_reading import PageReader
from init.environment import Environment
from init.http import LazyClient
from locales import Texts
from tools.guard import Guard
from tools.tool import Tool
from tools.web.fetch.browserless import Browserless
from tools.web.fetch.built_in import BuiltIn
from tools.web.fetch.crawl4ai import Crawl4ai
from tools.web.fetch.engine import FetchEngine
from tools.web.fetch.tool import FetchUrl
from tools.web.search.brave import Brave
from tools.web.search.duckduckgo import DuckDuckGo
from tools.web.search.engine import SearchEngine
from tools.web.search.searxng import Searxng
from tools.web.search.tool import WebSearch
from tools.web.service import Service

log = Log(__name__)
E = TypeVar("E", SearchEngine, FetchEngine)
OFF = "none"


def web_tools(environment: Environment, guard: Guard, texts: Texts, client: LazyClient) -> list[Tool]:
    service = partial(Service, client)
    search = WebSearch(_chain(environment.search_engines, _search_engines(environment, service), texts), texts)
    fetch = FetchUrl(
        _chain(environment.fetch_engines, _fetch_engines(environment, service, guard), texts), guard, texts
    )
    search.absence = _absence(environment.search_engines, "web.absent.search")
    fetch.absence = _absence(environment.fetch_engines, "web.absent.fetch")
    return [search, fetch]


def _search_engines(environment: Environment, service: Callable[[str], Service]) -> dict[str, SearchEngine]:
    """Those that are set up, in the default order."""
    engines: list[SearchEngine] = []
    if environment.searxng_url:
        engines.append(Searxng(service(environment.searxng_url.rstrip("/").removesuffix("/search"))))
    if environment.brave_api_key:
        engines.append(Brave(service(environment.brave_api_base), _reveal(environment.brave_api_key)))
    engines.append(DuckDuckGo(service(environment.duckduckgo_url)))
    return {engine.name: engine for engine in engines}


def _fetch_engines(environment: Environment, service: Callable[[str], Service], guard: Guard) -> dict[str, FetchEngine]:
    engines: list[FetchEngine] = []
    read = PageReader()
    if url := environment.crawl4ai_url:
        engines.append(Crawl4ai(service(url), _reveal(environment.crawl4ai_token)))
    if url := environment.browserless_url:
        engines.append(Browserless(service(url), _reveal(environment.browserless_token), guard, read))
    engines.append(BuiltIn(guard, read))
    return {engine.name: engine for engine in engines}


def _chain(wanted: Sequence[str], set_up: Mapping[str, E], texts: Texts) -> list[E]:
    if OFF in wanted:
        return []
    for name in wanted:
        if name not in set_up:
            log.warning("engine_left_out", engine=name, cause=texts(f"web.absent.{name}"))
    return [set_up[name] for name in dict.fromkeys(wanted or set_up) if name in set_up]


def _absence(wanted: Sequence[str], switched_off: str) -> str:
    """Why the chain is empty, if it is."""
    return f"web.absent.{wanted[0]}" if wanted and OFF not in wanted else switched_off


def _reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
