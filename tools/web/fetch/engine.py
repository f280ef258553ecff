"""Defines the base class of fetch engines, and the function that turns their downloads into text."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import httpx

from tools.web.chain import WebToolEngine

READING_SECONDS = 20


@dataclass(frozen=True)
class DownloadedPage:
    """The bytes that a URL gave, with their type and charset, before any text is taken from them."""

    url: str  # after redirects
    body: bytes
    media_type: str
    charset: str | None


# Gives a download's text, with HTML as Markdown unless asked for it raw. It is safe with any bytes, gives up after
# `READING_SECONDS`, and raises `Refusal` for what it cannot read.
PageTextExtractor = Callable[[DownloadedPage, bool], Awaitable[str]]


class FetchEngine(WebToolEngine, ABC):
    """Base class of the ways in which `fetch_url` can get a page's text."""

    seconds: float = 30 + READING_SECONDS
    gives_raw: bool = True

    @abstractmethod
    async def fetch(self, url: httpx.URL, raw: bool) -> str:
        """Return the text at `url`, which has passed the guard.

        Raises `Refusal` for a fault of the page, and otherwise `WebEngineError`.
        """
