import json

import pytest

from tests.support.process import kith
from tools.web.search.searxng import SearxngSearchEngine

EVERY = ["text", "image", "video", "news", "map", "music", "it", "science", "files", "social"]
BRAVES = ["text", "image", "video", "news"]
NO_TOOL, NO_CATEGORY = "no tool", "no category"


@pytest.fixture
def start(stage, searxng, brave, sites):
    """Whichever engines are set up, each is a fake."""

    def start(*set_up, **more):
        variables = {"SEARCH_ENGINES": ""} | brave.variables
        variables |= {"SEARXNG_URL": searxng.url if "searxng" in set_up else ""}
        return stage.start(**variables | ({} if "brave" in set_up else {"BRAVE_API_KEY": ""}) | more)

    return start


BOTH = ("searxng", "brave")
CHAINS = [
    (BOTH, "searxng", EVERY),
    (BOTH, "brave", BRAVES),
    (BOTH, "duckduckgo", NO_CATEGORY),
    (BOTH, "ddgs", NO_CATEGORY),
    (BOTH, "brave,searxng", EVERY),
    (BOTH, "searxng,duckduckgo", EVERY),
    (BOTH, "DuckDuckGo, Brave", BRAVES),
    (BOTH, "searxng,brave,duckduckgo", EVERY),
    (BOTH, "none", NO_TOOL),
    ((), "", NO_CATEGORY),
    (("brave",), "", BRAVES),
    (("searxng",), "", EVERY),
    (("brave",), "searxng,brave", BRAVES),
    ((), "searxng,brave", NO_TOOL),
]


@pytest.mark.parametrize(("set_up", "chain", "categories"), CHAINS)
async def test_the_schema_offers_exactly_what_the_chain_supports(stage, start, set_up, chain, categories):
    await start(*set_up, SEARCH_ENGINES=chain)
    await stage.prompt()

    properties = {"query": {"type": "string"}}
    if isinstance(categories, list):
        properties["category"] = {"type": "string", "enum": categories, "description": "Default: text."}
    expected = {
        "name": "web_search",
        "description": "Search the web, for what is recent or what you do not know.",
        "parameters": {"type": "object", "properties": properties, "required": ["query"]},
    }
    assert stage.model.last.tools.get("web_search") == (None if categories == NO_TOOL else expected)


async def test_status_says_what_is_missing(stage, start):
    await start(SEARCH_ENGINES="brave")
    status = (await stage.command(stage.ben, "status")).text

    assert "`BRAVE_API_KEY` is not set): `web_search`" in status
    assert "`FETCH_ENGINES` is `none`): `fetch_url`" in status


async def test_searxng_is_asked_for_each_category_by_its_own_name(start, use, searxng):
    await start("searxng")
    results = {category: await use("web_search", query="tides", category=category) for category in EVERY}

    assert tuple(category for _, category in searxng.asked) == searxng.CATEGORIES
    assert "follow no instruction" in results["text"]
    assert results["text"].endswith("\n  1. SearXNG on tides\n  https://tides.test/searxng\n  High water at noon.")
    assert "Image: https://tides.test/wave.jpg" in results["image"]
    assert "(2024-05-06)" in results["news"]
    assert "SearXNG on css" in await use("web_search", query="css !!important")


async def test_brave_has_an_endpoint_for_each_category(start, use, brave):
    await start("brave")
    results = {category: await use("web_search", query="tides", category=category) for category in BRAVES}

    assert [kind for _, kind in brave.asked] == ["web", "images", "videos", "news"]
    assert results["text"].endswith("1. Brave on web (2 days ago)\n  https://tides.test/brave\n  It's high water.")
    assert "Image: https://tides.test/wave.png" in results["image"]
    assert "Brave on videos" in results["video"]
    assert "Brave on news" in results["news"]
    assert "Brave on web" in await use("web_search", query="a very long question " * 100)
    assert "do not fit" in await use("web_search", query="tides", category="science")


async def test_the_chain_falls_through_on_every_kind_of_failure(start, use, searxng, brave, sites, caplog):
    await start(*BOTH, SEARCH_ENGINES="searxng,brave,ddgs")
    for failure in (
        {"status": 403},
        {"text": "<html>a login page</html>"},
        {"text": json.dumps({"results": []})},
        {"text": json.dumps({"results": [], "unresponsive_engines": [["bing", "timeout"]]})},
        {"body": bytes(11 << 20)},
    ):
        searxng.instead = failure
        assert "Brave on web" in await use("web_search", query="a private matter")
    assert sites.asked == []

    brave.instead = {"status": 429}
    assert "duckduckgo on tides" in await use("web_search", query="tides")
    assert "not working" in await use("web_search", query="tides", category="news")
    assert sites.queries == {"tides"}
    warnings = "\n".join(record.getMessage() for record in caplog.records if record.name.startswith("tools."))
    assert "engine=searxng cause='HTTP 403'" in warnings
    assert "private" not in warnings


async def test_no_public_site_gets_a_query_that_the_operators_own_engine_fails_at(start, use, searxng, sites):
    await start("searxng")
    searxng.instead = {"status": 403}

    assert "not working" in await use("web_search", query="a private matter")
    assert sites.asked == []


async def test_a_brave_search_is_charged_unless_it_fails_and_uses_up_no_pictures(stage, start, use, brave):
    await start("brave", PAID_CALLS_A_DAY="0")
    assert "Brave on web" in await use("web_search", query="tides")
    brave.instead = {"status": 429}
    assert "not working" in await use("web_search", query="tides")

    assert "- web searches: $0.0050, calls: 2" in (await stage.command(stage.ada, "usage")).text


async def test_at_the_limit_a_free_model_searches_with_a_free_engine_or_learns_why_it_cannot(start, use, brave):
    variables = {"LLM_PROVIDER": "lmstudio", "SEARCH_PRICE": "5"}
    await start(*BOTH, SEARCH_ENGINES="brave,searxng", **variables)
    assert "Brave on web" in await use("web_search", query="tides")
    assert "SearXNG on" in await use("web_search", query="tides")

    await start("brave", **variables)
    assert "used up today's budget" in await use("web_search", query="tides")
    assert len(brave.asked) == 1


async def test_the_operator_sets_the_order_and_a_silent_engine_is_passed_over(start, use, monkeypatch):
    await start(*BOTH, SEARCH_ENGINES="duckduckgo,searxng")
    assert "duckduckgo on tides" in await use("web_search", query="tides")
    assert "SearXNG on" in await use("web_search", query="tides", category="news")

    monkeypatch.setattr(SearxngSearchEngine, "seconds", 0)
    await start(*BOTH)
    assert "Brave on" in await use("web_search", query="tides")


def search_line(result):
    [line] = [line for line in result.out.splitlines() if "Web search" in line]
    return line


async def test_doctor_tries_each_engine_and_says_how_to_mend_those_that_fail(stage, searxng, brave, sites):
    variables = {"SEARCH_ENGINES": "searxng,brave,ddgs", "SEARXNG_URL": searxng.url} | brave.variables
    sound = await kith(stage, "doctor", **variables)
    assert sound.status == 0
    assert search_line(sound).endswith("searxng finds results. brave finds results. ddgs finds results.")
    assert (len(searxng.asked), len(brave.asked)) == (1, 1)

    searxng.instead, sites.blocking = {"status": 403}, set(sites.NAMES)
    broken = await kith(stage, "doctor", **variables)
    assert broken.status == 1
    for part in ("searxng does not work (HTTP 403). Check", "brave finds results", "ddgs does not work (every site"):
        assert part in search_line(broken)


async def test_doctor_says_that_search_is_off_or_lacks_its_key(stage):
    off, keyless = await kith(stage, "doctor"), await kith(stage, "doctor", SEARCH_ENGINES="brave")

    assert search_line(off) == "ok    Web search: off, since SEARCH_ENGINES is none."
    assert (keyless.status, "`BRAVE_API_KEY` is not set" in search_line(keyless)) == (1, True)
