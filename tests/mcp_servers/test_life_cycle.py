"""A server that fails costs its own tools, and nothing else."""

import asyncio

import pytest

from bot.core.clock import MINUTE, SECOND
from tests.mcp_servers.conftest import add, listed, offered, result
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate
from tools.mcp import connection


def connection_tasks():
    return [task for task in asyncio.all_tasks() if task.get_coro().__qualname__ == "McpConnection._run"]


@pytest.mark.parametrize("is_old", [False, True])
async def test_a_server_that_answers_5xx_costs_only_its_tools_and_is_retried_ever_more_slowly(stage, serve, is_old):
    sick, sound = await serve(), await serve()
    sick.is_old = is_old
    await stage.start()
    await add(stage, sick, "sick")
    await add(stage, sound, "sound")
    await offered(stage)

    sick.status = 502
    assert "status 502" in await result(stage, "mcp_sick_tide", port="Leith")
    assert "`sick`: Down. The server answered with HTTP status 502" in (await stage.command(stage.ben, "status")).text
    assert {name.split("_")[1] for name in await offered(stage)} == {"sound"}

    async def is_tried_after(seconds):
        stage.clock.advance(seconds * SECOND)
        before = len(sick.requests)
        await stage.prompt()
        await eventually(lambda: len(connection_tasks()) == 1)
        return len(sick.requests) > before

    assert [await is_tried_after(seconds) for seconds in (1, 5, 6, 5)] == [False, True, False, True]
    sick.status = None
    stage.clock.advance(MINUTE)
    assert "Down" not in await listed(stage)
    assert "High tide" in await result(stage, "mcp_sick_tide", port="Leith")


async def test_a_server_that_goes_away_is_reported(stage, served):
    await add(stage, served)
    await offered(stage)
    await served.stop()

    assert "the call failed" in await result(stage, "mcp_port_tide", port="Leith")
    assert "can't be reached" in await listed(stage)
    assert (await offered(stage), stage.general.shown[-1]) == ({}, "Okay.")


async def test_a_turn_does_not_wait_for_a_silent_server(stage, served, monkeypatch):
    await add(stage, served)
    monkeypatch.setattr(connection, "GRACE_SECONDS", 0)
    served.answers.clear()

    assert await offered(stage) == {}
    assert "Still connecting" in await listed(stage)
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.05)
    assert "did not answer in time" in await add(stage, served, "other")


async def test_disabling_a_server_in_the_middle_of_a_turn_ends_its_session(stage, served):
    served.is_old = True
    await add(stage, served)
    stage.model.will(gate := Gate(), Calls("mcp_port_book", {"berth": 4}))
    stage.discord.say(stage.general, stage.ben, "@bot book it")
    await gate.reached.wait()

    await stage.command(stage.ada, "mcp disable", name="port")
    assert (connection_tasks(), served.count("DELETE")) == ([], 2)  # the trial's session, and the turn's
    gate.opened.set()
    await stage.settle()
    assert "the call failed" in stage.model.last.results[0]
    assert (served.calls, connection_tasks()) == ([], [])


async def test_a_call_in_flight_ends_when_its_server_is_removed(stage, served):
    await add(stage, served)
    await offered(stage)
    served.answers.clear()
    before = len(served.requests)
    stage.model.will(Calls("mcp_port_tide", {"port": "Leith"}))
    stage.discord.say(stage.general, stage.ben, "@bot tide?")
    await eventually(lambda: len(served.requests) > before)

    await stage.command(stage.ada, "mcp remove", name="port")
    await stage.settle()
    assert "the call failed" in stage.model.last.results[0]


async def test_an_idle_connection_is_closed_and_opens_again_with_the_tools_as_they_then_are(stage, served):
    await add(stage, served)
    await offered(stage)
    await stage.run_periodic_task("mcp")
    assert len(connection_tasks()) == 1

    stage.clock.advance(11 * MINUTE)
    await stage.run_periodic_task("mcp")
    assert connection_tasks() == []

    served.server.add_tool(lambda: "Calm.", "weather")
    assert "High tide" in await result(stage, "mcp_port_tide", port="Leith")
    assert "mcp_port_weather" in await offered(stage)
    await stage.kill()
    assert connection_tasks() == []


async def test_a_purge_takes_the_servers_and_their_connections(stage, served):
    await add(stage, served)
    await offered(stage)
    await stage.command(stage.ada, "group purge", confirm=True)

    assert (await offered(stage), stage.query("SELECT * FROM mcp_servers")) == ({}, [])
    await eventually(lambda: not connection_tasks())


@pytest.mark.parametrize("streams", [False, True])
async def test_a_huge_result_is_cut_or_refused(stage, serve, streams):
    served = await serve(streams=streams)
    await stage.start()
    await add(stage, served)

    assert len(await result(stage, "mcp_port_tide", port="Leith", repeat=10_000)) < 51_000
    assert "the call failed" in await result(stage, "mcp_port_tide", port="Leith", repeat=100_000)
    assert stage.general.shown == ["Okay.", "Okay."]
