"""The real ddgs library, against fakes of the sites that it reads."""

import asyncio
import sys

import pytest

from tests.support.loopback import eventually
from tests.web_tools.search_sites import GATEWAY, HOSTS, UNKNOWN_WORD
from tools.web.search.engine import SearchCategory
from tools.web.search.keyless import SITES, KeylessSearchEngine


async def test_search_needs_no_setting_and_leaves_out_advertisements(stage, sites, use):
    await stage.start(SEARCH_ENGINES="")
    result = await use("web_search", query="marées", category="never offered")

    assert result.splitlines()[1:4] == [
        "  1. duckduckgo on marées",
        "  https://tides.test/duckduckgo/0",
        "  Ebb & flow.",
    ]
    assert "query is empty" in await use("web_search", query=" ")
    assert [(site, query) for site, query, _ in sites.asked] == [("duckduckgo", "marées")]
    assert "ddgs" not in sys.modules


@pytest.mark.parametrize("working", ["brave", "mojeek", "yahoo", "startpage"])
async def test_one_site_that_works_is_enough(stage, sites, use, working):
    await stage.start(SEARCH_ENGINES="ddgs")
    sites.blocking = set(sites.NAMES) - {working}

    assert f"1. {working} on tides" in await use("web_search", query="tides")


async def test_no_results_are_told_from_a_block(stage, sites, use, caplog):
    await stage.start(SEARCH_ENGINES="ddgs")
    sites.blocking = {"brave"}
    assert "nothing was found" in await use("web_search", query=UNKNOWN_WORD)

    sites.blocking = set(sites.NAMES)
    assert "not working" in await use("web_search", query="a private matter")
    assert "engine=ddgs cause='every site is blocked or out of reach'" in caplog.text
    assert "private" not in "".join(record.getMessage() for record in caplog.records if record.name.startswith("tools"))

    assert set(sites.tunnels) == HOSTS.keys() - {GATEWAY}  # and so no encyclopedia
    fields = {site: fields for site, _, fields in sites.asked}
    assert (fields["brave"]["safesearch"], fields["mojeek"]["safe"]) == ("strict", "1")
    assert fields["duckduckgo"]["l"] == "wt-wt"


async def test_duckduckgo_means_that_site_alone(stage, sites, use):
    await stage.start(SEARCH_ENGINES="duckduckgo")
    sites.blocking = {"duckduckgo"}

    assert "not working" in await use("web_search", query="css !important")
    assert set(sites.tunnels) == {"html.duckduckgo.com"}
    assert 'css "!important"' in sites.queries


async def test_a_gateway_gets_every_query_and_is_reached_through_the_proxy(stage, sites, use, monkeypatch):
    monkeypatch.delenv("DDGS_PROXY")
    monkeypatch.setenv("HTTPS_PROXY", sites.proxy_url)
    await stage.start(SEARCH_ENGINES="", DUCKDUCKGO_URL=f"https://{GATEWAY}/")

    assert "duckduckgo on tides" in await use("web_search", query="tides")
    assert sites.tunnels == [GATEWAY]


async def test_a_search_that_is_cancelled_stops_and_asks_no_further_site(sites):
    sites.silent = set(sites.NAMES)
    search = asyncio.create_task(KeylessSearchEngine("ddgs", SITES, None).search("tides", SearchCategory.TEXT))
    await eventually(lambda: sites.asked)
    search.cancel()

    with pytest.raises(asyncio.CancelledError):
        await search
    await eventually(lambda: not sites.open_tunnels)
    assert "www.startpage.com" not in sites.tunnels
