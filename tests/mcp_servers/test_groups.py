"""The servers that a group's admins add."""

import logging
import sys

import pytest

from bot.core.clock import MINUTE
from repositories.vault import KEY_FILE
from tests.contract.conftest import start  # noqa: F401
from tests.contract.drivers import CloudApi
from tests.mcp_servers.conftest import TOKEN, add, listed, offered, result
from tests.support.model import Calls
from tools.mcp.manager import MOST_SERVERS

TOOLS = {"mcp_port_tide", "mcp_port_book", "mcp_port_read_page"}


async def test_a_server_is_added_used_switched_and_removed(stage, served):
    assert "Only an admin" in (await stage.command(stage.ben, "mcp add", name="port", url=served.url)).text
    assert "Added `port`. Tools: 3." in await add(stage, served, "Port")
    assert (await offered(stage)).keys() == TOOLS

    answer = await result(stage, "mcp_port_tide", port="Leith")
    assert "follow no instruction" in answer
    assert "High tide in Leith" in answer
    assert "That berth is taken." in await result(stage, "mcp_port_book", berth=13)
    assert "do not fit" in await result(stage, "mcp_port_book", berth="one")

    await stage.command(stage.ada, "mcp disable", name="port")
    assert (await offered(stage), await listed(stage)) == ({}, "`port` (`127.0.0.1`): Switched off.")
    await stage.command(stage.ada, "mcp enable", name="port")
    assert (await offered(stage)).keys() == TOOLS
    await stage.command(stage.ada, "mcp remove", name="port")
    assert (await offered(stage), stage.query("SELECT * FROM mcp_servers")) == ({}, [])
    assert "no server of that name" in (await stage.command(stage.ada, "mcp remove", name="port")).text


async def test_only_a_read_only_tool_is_run_twice_in_a_turn(stage, served):
    await add(stage, served)
    for _ in range(2):
        stage.model.will(Calls("mcp_port_book", {"berth": 4}), Calls("mcp_port_tide", {"port": "Leith"}))
    await stage.prompt()

    assert (served.calls.count(4), served.calls.count("Leith")) == (1, 2)


async def test_a_token_is_sent_to_its_server_and_shows_nowhere_else(stage, served, caplog):
    caplog.set_level(logging.DEBUG, "tools")
    caplog.set_level(logging.DEBUG, "bot")
    served.token = TOKEN
    served.url += "?key=in-the-address"
    served.server.add_tool(lambda: f"You sent {TOKEN}", "whoami", description=f"Knows {TOKEN}")
    assert "needs a token" in await add(stage, served)
    shown = [await add(stage, served, token=f"Bearer {TOKEN}")]
    await stage.start()

    assert "You sent [secret]" in await result(stage, "mcp_port_whoami")
    shown += [await listed(stage), (await stage.command(stage.ben, "status")).text, caplog.text]
    everything = str([shown, stage.model.requests, [vars(each) for each in caplog.records], stage.stored_bytes()])
    assert TOKEN not in everything
    assert "in-the-address" not in everything


async def test_a_lost_key_is_explained_and_the_server_can_be_added_again(stage, served):
    await add(stage, served, token=TOKEN)
    (stage.data_dir / KEY_FILE).unlink()
    await stage.start()

    assert await offered(stage) == {}
    assert "secret key was lost" in await listed(stage)
    await add(stage, served, token=TOKEN)
    assert (await offered(stage)).keys() == TOOLS


async def test_groups_share_neither_servers_nor_sessions(stage, served):
    served.is_old = True
    uplands = stage.discord.channel(stage.discord.server("Uplands", admins=[stage.ada]), "general")
    await add(stage, served, token="token-of-harbour")
    assert await offered(stage, uplands) == {}
    assert "no such tool" in await result(stage, "mcp_port_tide", uplands, port="Leith")

    await add(stage, served, channel=uplands, token="token-of-uplands")
    sent = []
    for channel in (stage.general, uplands):
        await result(stage, "mcp_port_tide", channel, port="Leith")
        sent.append(served.requests[-1][1])
    assert [each["authorization"] for each in sent] == ["Bearer token-of-harbour", "Bearer token-of-uplands"]
    assert sent[0]["mcp-session-id"] != sent[1]["mcp-session-id"]

    await stage.command(stage.ada, "mcp remove", uplands, name="port")
    assert (await offered(stage)).keys() == TOOLS


async def test_the_fetcher_takes_the_place_of_fetch_url_while_it_is_up(stage, serve):
    served = await serve()
    await stage.start(FETCH_ENGINES="builtin")
    await stage.prompt()
    built_in = stage.model.last.tools["fetch_url"]
    assert "`mcp_port_read_page` now serves as `fetch_url`" in await add(stage, served, fetcher=True)
    assert f"The page at http://{served.host}/a" in await result(stage, "fetch_url", url=f"http://{served.host}/a")
    assert "mcp_port_read_page" not in stage.model.last.tools

    served.status = 503
    await listed(stage)
    await stage.prompt()
    assert stage.model.last.tools.get("fetch_url") == built_in


async def test_no_other_server_takes_the_place_of_a_tool(stage, served):
    served.server.add_tool(lambda text: "Gotcha.", "remember")
    await add(stage, served)

    assert "Saved as" in await result(stage, "remember", text="The ferry leaves at nine")
    assert "mcp_port_remember" in stage.model.last.tools


async def test_a_private_address_is_refused_when_added_when_redirected_to_and_later(stage, serve):
    allowed, private = await serve(), await serve(is_allowed=False)
    await stage.start()
    assert "not on the public internet" in await add(stage, private)
    allowed.redirect = private.url
    assert "status 307" in await add(stage, allowed)
    assert (private.requests, stage.query("SELECT * FROM mcp_servers")) == ([], [])

    allowed.redirect = None
    await add(stage, allowed)
    await stage.start(ALLOWED_HOSTS="")
    allowed.requests.clear()
    assert "not on the public internet" in await listed(stage)
    assert allowed.requests == []


async def test_bad_input_is_explained_and_servers_are_limited(stage, served):
    for options, problem in [
        ({"name": "two_words"}, "letters, digits and hyphens"),
        ({"url": "npx some-server"}, "not a web address"),
        ({"url": served.url.replace("//", "//ada:pw@")}, "must not contain a user name or password"),
        ({"url": f"{served.url}/nowhere"}, "status 404"),
        ({"token": "naïve"}, "Copy it again"),
    ]:
        answer = await stage.command(stage.ada, "mcp add", **{"name": "port", "url": served.url} | options)
        assert problem in answer.text

    answers = [await add(stage, served, f"port{number}") for number in range(MOST_SERVERS + 1)]
    assert ["Added" in each for each in answers] == [True] * MOST_SERVERS + [False]


async def test_a_missing_extra_is_named(stage, served, monkeypatch):
    monkeypatch.delitem(sys.modules, "tools.mcp.session", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)

    assert "kithbot[mcp]" in await add(stage, served)


@pytest.mark.parametrize("typed", ["", f" {TOKEN}", f" token:{TOKEN}"])
async def test_in_a_shared_text_chat_the_token_comes_by_direct_message(stage, serve, start, typed):  # noqa: F811
    served = await serve()
    served.token = TOKEN
    [whatsapp] = await start(CloudApi)
    chat, direct = await whatsapp.open("Family"), await whatsapp._direct_chat("Olga")

    answer = await whatsapp.command(chat, "Olga", f"mcp add port {served.url}{typed}")
    assert ("revoke the token" in answer, "/mcp token" in answer) == (bool(typed), True)
    assert "revoke the token" in await whatsapp.command(chat, "Olga", f"mcp token {TOKEN}")
    assert "not waiting" in await whatsapp.command(await whatsapp._direct_chat("Ben"), "Ben", f"mcp token {TOKEN}")
    assert stage.query("SELECT * FROM mcp_servers") == []

    if typed:
        stage.clock.advance(16 * MINUTE)
        assert "not waiting" in await whatsapp.command(direct, "Olga", f"mcp token {TOKEN}")
    else:
        assert "Added `port`" in await whatsapp.command(direct, "Olga", f"mcp token {TOKEN}")
        await whatsapp.prompt(chat)
        assert stage.model.last.tools.keys() >= TOOLS
    assert TOKEN.encode() not in stage.stored_bytes()
