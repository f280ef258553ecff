"""The MCP server, through the official client."""

import contextlib
import json
import sys
from dataclasses import replace

import pytest

from init.cli import build_parser
from init.environment import Environment
from init.subcommands import tokens
from locales import Catalog
from tests.story.conftest import Tale
from tests.support.process import ROOT

mcp = pytest.importorskip("mcp")


@contextlib.asynccontextmanager
async def over_http(client, query="", **options):
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {client.token}"}, trust_env=False) as http,
        mcp.Client(streamable_http_client(f"{client.address}/mcp{query}", http_client=http), **options) as session,
    ):
        yield session


async def ask(session, tool, **arguments):
    result = await session.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content["result"]
    return result.structured_content["result"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_assistant_asks_what_the_group_decided(stage, owner, general, mode):
    await Tale(stage).scene("@bot we leave at NOON")
    await stage.command(stage.ben, "memory add", text="Ben brings the kayak")
    await stage.command(stage.ben, "notes set", key="venue", value="lighthouse")
    staff = stage.discord.channel(stage.server, "staff", is_hidden=True)
    await stage.say(stage.ada, "the picnic is really a surprise party", staff)

    async with over_http(await owner.with_new_token(read_only=True), mode=mode) as session:
        assert all(tool.annotations.read_only_hint for tool in (await session.list_tools()).tools)
        found = await ask(session, "recall", query="picnic")
        assert "lighthouse" in found[0]["text"]
        assert "surprise" not in str(found)
        assert [each["text"] for each in await ask(session, "list_facts")] == ["Ben brings the kayak"]
        assert await ask(session, "get_notes") == {"venue": "lighthouse"}
        assert [each["id"] for each in await ask(session, "list_conversations")] == [general]
        assert "NOON" in (await ask(session, "get_recaps", conversation=general))["story_so_far"]
        for tool, arguments in [
            ("get_recaps", {"conversation": f"discord:{staff.id}"}),
            ("recall", {"query": "picnic", "group": "another"}),
            ("recall", {}),
            ("add_fact", {"text": "Not offered"}),
        ]:
            assert (await session.call_tool(tool, arguments)).is_error


async def test_working_memory_is_the_same_by_rest_by_mcp_and_in_a_prompt(stage, owner, general):
    path, script = f"conversations/{general}/working-memory", await owner.with_new_token()
    assert (await owner.send("POST", "/mcp")).problem == (422, "API_MCP_WHICH_GROUP")

    async def resolves_to(**expected):
        prompt = await stage.prompt()
        in_prompt = {
            part: value for part in ("goal", "mood") for value in ("old", "new") if f"- {part}: {value}" in prompt
        }
        assert in_prompt == expected
        for client in (owner, script):
            async with over_http(client, f"?group={owner.group}") as session:
                assert await ask(session, "get_working_memory", conversation=general) == expected
            assert await client.get(path) == expected

    for part in ("goal", "mood"):  # no scene is open yet, so these are fallbacks
        await script.ok("PUT", f"{path}/{part}", {"value": "old"})
    await resolves_to(goal="old", mood="old")
    await script.ok("PUT", f"{path}/goal", {"value": "new"})
    await resolves_to(goal="new", mood="old")
    await stage.execute("UPDATE working_parts SET part = 'goal'")  # as damage might leave it: both records of one part
    await script.ok("PUT", "notes/cache", {"value": "dropped"})
    await resolves_to(goal="new")
    await script.ok("DELETE", f"{path}/goal")
    await resolves_to()


@pytest.mark.slow
async def test_on_stdio_it_follows_the_running_bot_until_its_token_is_revoked(stage, owner, capsys):
    catalog, line = Catalog(), ["tokens", "--group", "Harbour", "--create", "Ben's assistant", "--read-only"]
    environment = Environment(data_dir=stage.data_dir, database_url=stage.variables["DATABASE_URL"] or None)
    await tokens.main(build_parser(catalog.default).parse_args(line), environment, catalog)
    reader = replace(owner, token=capsys.readouterr().out.strip())
    [token] = await owner.get("tokens")
    assert (token["name"], token["read_only"]) == ("Ben's assistant", True)
    variables = stage.variables | {"PYTHONPATH": str(ROOT), "API_TOKEN": reader.token}
    program = mcp.StdioServerParameters(
        command=sys.executable, args=["-m", "bot", "mcp"], env=variables, cwd=stage.data_dir.parent
    )

    async with mcp.Client(program) as session:
        assert "lighthouse" in (await ask(session, "recall", query="picnic"))[0]["text"]
        assert await ask(session, "get_notes") == {}
        await stage.command(stage.ben, "notes set", key="venue", value="pier")
        assert await ask(session, "get_notes") == await reader.get("notes") == {"venue": "pier"}

        await owner.ok("DELETE", f"tokens/{token['id']}")
        assert (await session.call_tool("get_notes", {})).is_error
