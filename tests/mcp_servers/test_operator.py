"""The servers in the operator's file."""

import json
import os
import sys

import pytest

from init.checks.mcp import check_mcp_servers
from init.environment import Environment
from locales import Catalog, SetupError
from tests.mcp_servers import harbour
from tests.mcp_servers.conftest import TOKEN, add, listed, offered, result
from tests.support.process import kith
from tools.mcp import connection, manager

PROGRAM = {"command": sys.executable, "args": [harbour.__file__]}
TEXTS = Catalog().default


def configure(world, **servers):
    world.data_dir.mkdir(exist_ok=True)
    (world.data_dir / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


@pytest.mark.slow
async def test_a_program_gets_none_of_our_secrets_is_started_again_and_ends_with_the_bot(stage, monkeypatch):
    monkeypatch.setattr(connection, "GRACE_SECONDS", 60)
    monkeypatch.setenv("DISCORD_TOKEN", stage.discord.token)
    configure(stage, Local=PROGRAM | {"env": {"PORT": 7}})
    await stage.start()

    async def surroundings():
        return json.loads((await result(stage, "mcp_local_surroundings")).partition("\n")[2])

    first = await surroundings()
    assert (first["PORT"], "DISCORD_TOKEN" in first) == ("7", False)

    stage.clock.advance(2 * connection.STEADY_AFTER)
    assert "the call failed" in await result(stage, "mcp_local_crash")
    await listed(stage)
    second = await surroundings()
    assert second["pid"] != first["pid"]

    await stage.kill()
    with pytest.raises(ProcessLookupError):
        os.kill(second["pid"], 0)


@pytest.mark.slow
@pytest.mark.parametrize("is_shared", [False, True])
async def test_each_group_has_a_process_of_its_own_until_it_is_idle(stage, monkeypatch, is_shared):
    monkeypatch.setattr(connection, "GRACE_SECONDS", 60)
    configure(stage, local=PROGRAM | {"shared": is_shared})
    await stage.start()

    async def process_of(channel):
        return json.loads((await result(stage, "mcp_local_surroundings", channel)).partition("\n")[2])["pid"]

    servers, bens, servers_again = [await process_of(each) for each in (None, stage.discord.dm(stage.ben), None)]
    assert (servers == servers_again, servers == bens) == (True, is_shared)

    stage.clock.advance(2 * manager.IDLE_AFTER)
    await stage.run_periodic_task("mcp")
    assert await process_of(None) == servers
    assert (await process_of(stage.discord.dm(stage.ben)) == bens) is is_shared


async def test_each_entry_stands_or_falls_alone(stage, serve):
    served, old = await serve(is_allowed=False), await serve(is_allowed=False, sse=True)
    served.token = TOKEN
    configure(
        stage,
        web={"type": "http", "url": served.url, "headers": {"Authorization": f"Bearer {TOKEN}"}},
        old={"type": "sse", "url": old.url},
        missing={"command": str(stage.data_dir / "no-such-program")},
        wrong={"command": "x", "args": "y"},
        off=PROGRAM | {"disabled": True},
    )
    await stage.start()

    assert {name.split("_")[1] for name in await offered(stage)} == {"web", "old"}
    assert "High tide" in await result(stage, "mcp_web_tide", port="Leith")
    assert "High tide" in await result(stage, "mcp_old_tide", port="Leith")
    assert (await listed(stage)).splitlines()[2:] == [
        "`missing` (set up by the operator): Down. The server's program could not be started.",
        "`wrong` (set up by the operator): Down. Its entry in the MCP file has an invalid `args`.",
    ]
    assert "Choose another name" in await add(stage, served, "web")

    with pytest.raises(SetupError) as failure:
        await check_mcp_servers(Environment(data_dir=stage.data_dir), TEXTS)
    assert "web: Tools: 3. old: Tools: 3. missing: Down." in failure.value.explain(TEXTS)


async def test_doctor_names_a_file_that_is_no_json(stage):
    configure(stage)
    (stage.data_dir / "mcp.json").write_text('{"mcpServers": {,}}')
    finished = await kith(stage, "doctor", DISCORD_TOKEN="")

    assert finished.status == 1
    assert "FAIL  MCP servers:" in finished.out
    assert "line 1 column 17" in finished.out
