"""Caches the pages that were fetched lately, so that their later parts need no download and come from the same text."""

from dataclasses import dataclass
from typing import NamedTuple

from tools.context import TurnContext

KEPT_MILLISECONDS = 15 * 60 * 1000
MOST_PAGES = 200
MOST_CHARACTERS = 4_000_000  # of all pages together


class _PageCacheKey(NamedTuple):
    group_id: str
    conversation_id: str
    url: str
    raw: bool


@dataclass(frozen=True)
class CachedPage:
    """A fetched page's text, with when and in which turn it was fetched."""

    text: str
    turn_id: str
    fetched_at: int


class FetchedPageCache:
    """Keeps fetched pages in memory for 15 minutes. A conversation finds only what it fetched itself."""

    def __init__(self) -> None:
        self._pages: dict[_PageCacheKey, CachedPage] = {}  # oldest first

    def find(self, turn: TurnContext, url: str, raw: bool) -> CachedPage | None:
        self._pages = {key: page for key, page in self._pages.items() if turn.now - page.fetched_at < KEPT_MILLISECONDS}
        return self._pages.get(_PageCacheKey(turn.group_id, turn.conversation_id, url, raw))

    def put(self, turn: TurnContext, url: str, raw: bool, text: str) -> None:
        key = _PageCacheKey(turn.group_id, turn.conversation_id, url, raw)
        self._pages.pop(key, None)
        self._pages[key] = CachedPage(text, turn.turn_id, turn.now)
        while len(self._pages) > MOST_PAGES or sum(len(page.text) for page in self._pages.values()) > MOST_CHARACTERS:
            del self._pages[next(iter(self._pages))]
