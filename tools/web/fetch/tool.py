"""Defines the tool with which the model reads a web page."""

from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from locales import Refusal, Texts
from tools.context import ToolBudget, TurnContext
from tools.guard import LOOKUP_SECONDS, Guard, parse_url
from tools.tool import Tool, ToolSpec
from tools.web.chain import first_answer
from tools.web.fetch.engine import FetchEngine
from tools.web.fetch.excerpt import excerpt
from tools.web.fetch.page_cache import FetchedPageCache

DEFAULT_LENGTH = 5000  # characters; about what the default prompt has room for
LONGEST_PART = 100_000
LONGEST_PAGE = 1_000_000


class FetchUrlTool(Tool):
    """The tool `fetch_url`, which gets a page from the first engine that can, and returns it a part at a time."""

    brings_data = True

    def __init__(self, engines: Sequence[FetchEngine], guard: Guard, texts: Texts) -> None:
        self._engines, self._guard, self._cache = engines, guard, FetchedPageCache()
        self._gives_raw = any(engine.gives_raw for engine in engines)
        self.seconds = LOOKUP_SECONDS + sum(engine.seconds for engine in engines) + 1
        length = texts("web.fetch.max_length_argument", default=DEFAULT_LENGTH)
        properties: dict[str, Any] = {
            "url": {"type": "string"},
            "max_length": {"type": "integer", "minimum": 1, "description": length},
            "start_index": {"type": "integer", "minimum": 0, "description": texts("web.fetch.start_index_argument")},
        }
        if self._gives_raw:
            properties["raw"] = {"type": "boolean", "description": texts("web.fetch.raw_argument")}
        parameters = {"type": "object", "properties": properties, "required": ["url"]}
        self.spec = ToolSpec("fetch_url", texts("web.fetch.about"), parameters)

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        return self.spec if self._engines else None

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        url, raw = _parse_typed_url(arguments["url"]), self._gives_raw and arguments.get("raw", False)
        start, length = int(arguments.get("start_index", 0)), int(arguments.get("max_length", DEFAULT_LENGTH))
        # Whoever starts a page again in a later turn wants to see what it says now.
        if (page := self._cache.find(turn, str(url), raw)) and (start or page.turn_id == turn.turn_id):
            text = page.text
        else:
            text = await self._fetch(url, raw, turn.spending)
            if len(text) > LONGEST_PAGE:
                text = turn.texts("web.fetch.cut", text=text[:LONGEST_PAGE])
            self._cache.put(turn, str(url), raw, text)
        return excerpt(text, start, min(length, LONGEST_PART), turn.texts)

    async def _fetch(self, url: httpx.URL, raw: bool, spending: ToolBudget) -> str:
        async def ask(engine: FetchEngine) -> str:
            if not (text := (await engine.fetch(url, raw)).strip()):
                raise Refusal("web.fetch.no_text")
            return text

        await self._guard.check(url)
        able = [engine for engine in self._engines if engine.gives_raw or not raw]
        return await first_answer(able, ask, spending, Refusal("web.fetch.unavailable"))


def _parse_typed_url(written: str) -> httpx.URL:
    """Parse a URL as people write it: perhaps without its scheme, or in angle brackets."""
    written = written.strip().removeprefix("<").removesuffix(">")
    url = parse_url(written if "://" in written.partition("?")[0] else f"https://{written}")
    if url.userinfo:  # parsers disagree on where it ends, so a remote engine might read another host than we checked
        raise Refusal("web.fetch.credentials")
    return url
