"""The chat endpoint, bad requests, and monitoring."""

import asyncio
import json
import sys

from prometheus_client.parser import text_string_to_metric_families

from bot.web.requests import LARGEST_JSON
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate, Refuses, Reports

STAGES = {"admit", "wait", "plan", "tools", "context", "generate", "deliver"}


async def test_with_no_chat_platform_several_people_talk_and_the_reply_streams(stage, client):
    await stage.start(DISCORD_TOKEN="")
    await client.until_listening()
    home = await client.in_new_group("Home")
    [end] = await home.say("Ines", "I will bring\u2028the kayak", to_bot=False)
    assert end["disposition"] == "NOT_ADDRESSED"
    stage.model.will("Ines is bringing it. ", gate := Gate(), "Have\u2028fun!")

    async with home.open("POST", "chats/lobby", json={"speaker": "Omar", "text": "Who has the boat?"}) as response:
        first = json.loads((await response.content.readline()).removeprefix(b"data: "))
        gate.opened.set()
        lines = (await response.text()).splitlines()
    *_, whole, end = (json.loads(line.removeprefix("data: ")) for line in lines if line)

    assert first["text"].strip() == "Ines is bringing it."
    assert (whole["id"], whole["text"].split()[-1], end["state"]) == (first["id"], "fun!", "done")
    assert "Ines: I will bring" in stage.model.last.text
    stage.model.will("Ines does.")
    assert [(each["id"], each.get("text")) for each in await home.say("Omar", "/retry")][-1] == (None, None)
    page = await home.get(f"conversations/{end['conversation']}/messages")
    assert [each["author"] for each in page["messages"]] == ["Kith", "Omar", "Ines"]
    assert page["messages"][0]["text"] == "Ines does."


async def test_a_turn_outlives_its_caller_and_a_restart(stage, owner):
    stage.model.will("Half of ", gate := Gate())
    async with owner.open("POST", "chats/lobby", json={"speaker": "Omar", "text": "hello"}):
        await gate.reached.wait()
    stage.model.will("All of it.")

    await stage.start()
    await stage.settle()

    page = await owner.get(f"conversations/web:{owner.group}:lobby/messages")
    assert [each["text"] for each in page["messages"]] == ["All of it.", "hello"]


async def test_commands_and_tools_work_in_a_web_chat_until_it_is_unmapped(stage, owner):
    stage.model.will(Calls("remember", {"text": "Omar rows"}))
    *_, end = await owner.say("Omar", "remember that I row")
    listed, _ = await owner.say("Omar", "/memory list")
    exported, _ = await owner.say("Omar", "/export")
    assert "Omar rows" in listed["text"]
    assert exported["file"]["media_type"] == "application/zip"

    await owner.ok("DELETE", f"/api/v1/mappings/{end['conversation']}")

    answer = await owner.send("POST", "chats/lobby", {"speaker": "Omar", "text": "hello?"})
    assert answer.problem == (409, "GROUP_SELECTION_REQUIRED")


async def test_a_bad_request_gets_a_code_and_a_reason(owner):
    async def endless():
        for _ in range(5):
            yield b" " * (LARGEST_JSON // 4)

    for body in (
        b"",
        b"{",
        b"\xff",
        b"[" * 5000,
        b'{"text": 1}',
        b'{"text": "a", "txet": "b"}',
        b'{"text": "\\ud800"}',
    ):
        assert (await owner.send("POST", "facts", data=body)).problem == (422, "INVALID_REQUEST")
    for body in (b" " * (LARGEST_JSON + 1), endless()):
        assert (await owner.send("POST", "facts", data=body)).problem == (413, "TOO_LARGE")
    assert "limit" in (await owner.send("GET", "recall", query="a", limit=0)).json["message"]
    assert (await owner.send("GET", "fatcs")).problem == (404, "NO_SUCH_ROUTE")
    assert (await owner.send("PATCH", "facts")).headers["Allow"] == "GET, HEAD, POST"
    assert (await owner.send("POST", "/api/v1/groups", {"name": "harbour"})).problem == (409, "NAME_TAKEN")


async def test_what_is_not_http_is_not_logged(owner, caplog):
    reader, writer = await asyncio.open_connection(*owner.address.removeprefix("http://").split(":"))
    writer.write(b"GET /healthz HTTP/1.1\r\nAuthorization: Bearer kith_secret\0\r\n\r\n")

    assert b" 400 " in await reader.read()
    assert "kith_secret" not in caplog.text
    writer.close()


async def test_without_its_extra_the_mcp_server_names_it(owner, monkeypatch):
    monkeypatch.setitem(sys.modules, "bot.web.mcp.server", None)

    answer = await owner.send("POST", "/mcp", {}, group=owner.group)

    assert (answer.status, "kithbot[mcp]" in answer.json["message"]) == (501, True)


async def metrics(client):
    families = text_string_to_metric_families((await client.send("GET", "/metrics")).body.decode())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


async def test_metrics_count_turns_and_a_turn_keeps_its_stage_times(stage, owner, general):
    stage.model.will(gate := Gate(), "Done.")
    stage.model.will(Refuses(400))
    asked = stage.discord.say(stage.general, stage.ben, "@bot one")
    await gate.reached.wait()
    stage.discord.say(stage.general, stage.cleo, "@bot two")
    while not (busy := await metrics(owner))["kith_queue_depth", "triggers"]:
        pass
    gate.opened.set()
    await stage.settle()

    after, store = await metrics(owner), stage.storage.group(owner.group)
    assert (busy["kith_queue_depth", "turns"], after["kith_queue_depth", "turns"]) == (1, 0)
    assert [after["kith_turns_total", each] for each in ("done", "failed", "stopped")] == [1, 1, 0]
    assert {after["kith_stage_seconds_count", each] for each in STAGES} == {2}
    report = await store.turns.report(await store.timeline.find(general, str(asked.id)))
    assert report.stage_times.keys() == STAGES
    assert 0 < report.stage_times["generate"] <= after["kith_stage_seconds_sum", "generate"] * 1000


async def test_usage_and_metrics_tell_what_was_spent_and_a_token_only_its_own(stage, client):
    stage.model.responder = lambda request: ["Okay.", Reports(1000, 100)]  # $0.003 at the prices that are assumed
    await stage.start(BUDGET_INSTALLATION="$5/day", BUDGET_GROUP="$1/day")
    await stage.prompt()
    await (await client.in_new_group("Office")).say("Ines", "hello")

    own, of_all = await (await client.with_new_token()).get("usage"), await client.get("/api/v1/usage", period="day")
    counted = await metrics(client)

    assert (own["total"]["tokens"], own["by"]["purpose"]["reply"]["cost_usd"]) == (1100, 0.003)
    assert [(each["of"], each["amount"], each["spent"]) for each in own["limits"] if each["unit"] == "cost"] == [
        ("group", 1, 0.003)
    ]
    assert (of_all["total"]["cost_usd"], len(of_all["by"]["group_id"])) == (0.006, 2)
    assert [counted["kith_tokens_total", each] for each in ("prompt", "completion")] == [2000, 200]
    assert counted["kith_cost_dollars_total", "reply"] == (await metrics(client))["kith_cost_dollars_total", "reply"]
    assert counted["kith_cost_dollars_total", "reply"] == 0.006


async def test_a_web_chats_reply_names_its_source(stage, owner):
    await owner.say("Ana", "the spare key is under the gnome", to_bot=False)
    await owner.say("Ana", "/reset")
    stage.model.will("In the garden [m", "1].")
    events = await owner.say("Rui", "where is the spare key?")

    assert "In the garden (Ana, 20" in str(events[-2])
    assert "[m" not in str(events)


async def test_each_requests_stream_shows_its_own_reply_alone(stage, owner):
    stage.model.will("For Ana\n", gate := Gate(), "alone.")
    stage.model.will("For Rui.")
    first = asyncio.create_task(owner.say("Ana", "a slow question"))
    await gate.reached.wait()
    second = asyncio.create_task(owner.say("Rui", "a quick one"))
    await eventually(lambda: len(stage.query("SELECT 1 FROM triggers")) == 2)

    assert [each["type"] for each in await owner.say("Omar", "/status")] == ["answer", "end"]
    gate.opened.set()

    for events, own in zip(await asyncio.gather(first, second), ("For Ana", "For Rui"), strict=True):
        assert ({each["text"][:7] for each in events[:-1]}, events[-1]["state"]) == ({own}, "done")
