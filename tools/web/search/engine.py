"""Defines the base class of search engines, and the results that they give."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from tools.web.chain import WebToolEngine

MOST_RESULTS = 8
TEST_QUERY = "weather"  # an engine that finds nothing for it is not working


class SearchCategory(StrEnum):
    """The kind of result that a web search asks for. Not every engine has every kind."""

    TEXT = "text"
    IMAGE = "image"
    VIDEO = "video"
    NEWS = "news"
    MAP = "map"
    MUSIC = "music"
    IT = "it"
    SCIENCE = "science"
    FILES = "files"
    SOCIAL = "social"


@dataclass(frozen=True)
class WebSearchResult:
    """One result from a search engine, any field of which may be missing."""

    title: str | None
    url: str | None
    snippet: str | None = None
    date: str | None = None
    image_url: str | None = None


class SearchEngine(WebToolEngine, ABC):
    """Base class of the services that `web_search` can ask."""

    seconds: float = 12
    categories: Collection[SearchCategory]

    @abstractmethod
    async def search(self, query: str, category: SearchCategory) -> Sequence[WebSearchResult]:
        """Return the results, best first. Raises `WebEngineError`."""


def without_bangs(query: str) -> str:
    """Quote each word such as `!important`, which would otherwise send the search to another site."""
    return re.sub(r"(?<!\S)!\S+", r'"\g<0>"', query)
