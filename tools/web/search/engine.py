"""What a search engine is asked, and what it gives."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from tools.web.chain import WebToolEngine

MOST_RESULTS = 8
TEST_QUERY = "weather"  # an engine that finds nothing for it is not working


class SearchCategory(StrEnum):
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
    title: str | None
    url: str | None
    snippet: str | None = None
    date: str | None = None
    image_url: str | None = None


class SearchEngine(WebToolEngine, ABC):
    seconds: float = 12
    categories: Collection[SearchCategory]

    @abstractmethod
    async def search(self, query: str, category: SearchCategory) -> Sequence[WebSearchResult]:
        """Best first. Raises `EngineFailure`."""


def without_bangs(query: str) -> str:
    """A word such as `!important` would send the search to another site, unless it is quoted."""
    return re.sub(r"(?<!\S)!\S+", r'"\g<0>"', query)
