"""Defines the tool with which the model searches the web."""

from collections.abc import Mapping, Sequence
from typing import Any

from locales import Refusal, Texts
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec
from tools.web.chain import first_answer
from tools.web.search.engine import MOST_RESULTS, SearchCategory, SearchEngine, WebSearchResult

LONGEST_QUERY = 400  # Brave's limit, which is the lowest
LONGEST_TITLE = 150
LONGEST_SNIPPET = 300
LONGEST_URL = 600


class WebSearchTool(Tool):
    """The tool `web_search`, which asks the engines in order and returns the first results as a numbered list."""

    brings_data = True

    def __init__(self, engines: Sequence[SearchEngine], texts: Texts) -> None:
        self._engines = engines
        self._categories = [
            each.value for each in SearchCategory if any(each in engine.categories for engine in engines)
        ]
        self.seconds = sum(engine.seconds for engine in engines) + 1
        properties: dict[str, Any] = {"query": {"type": "string"}}
        if len(self._categories) > 1:
            about = texts("web.search.category_argument")
            properties["category"] = {"type": "string", "enum": self._categories, "description": about}
        parameters = {"type": "object", "properties": properties, "required": ["query"]}
        self.spec = ToolSpec("web_search", texts("web.search.about"), parameters)

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        return self.spec if self._engines else None

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        if not (query := _shortened(arguments["query"], LONGEST_QUERY)):
            raise Refusal("web.search.no_query")
        wanted = arguments.get("category")
        category = SearchCategory(wanted) if wanted in self._categories else SearchCategory.TEXT

        async def ask(engine: SearchEngine) -> str:
            if not (results := [result for result in await engine.search(query, category) if _link(result.url)]):
                raise Refusal("web.search.nothing")
            return "\n".join(
                _entry(number, result, turn.texts) for number, result in enumerate(results[:MOST_RESULTS], 1)
            )

        able = [engine for engine in self._engines if category in engine.categories]
        return await first_answer(able, ask, turn.spending, Refusal("web.search.unavailable"))


def _entry(number: int, result: WebSearchResult, texts: Texts) -> str:
    title, date = _shortened(result.title, LONGEST_TITLE), _shortened(result.date, LONGEST_TITLE)
    lines = [f"{number}. {title} ({date})" if date else f"{number}. {title}", _link(result.url)]
    if image_url := _link(result.image_url):
        lines.append(texts("web.search.image", url=image_url))
    return "\n".join(filter(None, [*lines, _shortened(result.snippet, LONGEST_SNIPPET)]))


def _link(url: str | None) -> str | None:
    """Return the URL only if the model could fetch it or pass it on."""
    whole = f"https:{url}" if url and url.startswith("//") else url or ""
    is_usable = whole.startswith(("http://", "https://")) and whole.isprintable() and len(whole) <= LONGEST_URL
    return whole if is_usable else None


def _shortened(text: str | None, length: int) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= length else f"{line[: length - 1]}…"
