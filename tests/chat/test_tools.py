import asyncio
import re
from dataclasses import replace

import pytest

from bot.chat.generation.stage import MOST_ROUNDS
from locales import Refusal
from repositories.records import Role
from tests.support.model import Calls, Gate, Refuses
from tools.tool import Tool, ToolSpec

WORD = {"type": "object", "properties": {"word": {"type": "string"}}, "additionalProperties": False}


class Echo(Tool):
    spec = ToolSpec("echo", "Repeats a word.", WORD)

    def __init__(self):
        self.calls = []

    async def run(self, turn, arguments):
        self.calls.append(arguments)
        match arguments.get("word"):
            case "refuse":
                raise Refusal("commands.errors.needs_admin")
            case "crash":
                raise RuntimeError("secret")
            case "flood":
                return "x" * 2_000_000
        return f"{turn.member.name} said {arguments.get('word')}"


class Narrowed(Echo):
    def assemble(self, turn):
        if turn.member.name == "Cleo":
            return None
        return replace(self.spec, parameters={"type": "object", "properties": {"word": {"enum": ["yes"]}}})


async def test_a_result_goes_back_to_the_model_and_only_its_words_reach_the_chat(stage):
    await stage.start(tools=[Echo()])
    stage.model.will({"reasoning_content": "hm"}, "Let me see.", Calls("echo", {"word": "tide"}))
    stage.model.will("It is the tide.")
    await stage.prompt()

    call, result = stage.model.last.messages[-2:]
    assert result == {"role": "tool", "content": "Ben said tide", "tool_call_id": call["tool_calls"][0]["id"]}
    assert call["reasoning_content"] == "hm"
    assert stage.general.shown == ["Let me see.\n\nIt is the tide."]


async def test_a_tool_is_offered_only_to_those_with_its_role_and_only_as_assembled(stage):
    tool = Narrowed()
    await stage.start(tools=[tool])
    await stage.prompt(author=stage.cleo)
    assert "echo" not in stage.model.last.tools

    stage.model.will(Calls("echo", {"word": "no"}))
    await stage.prompt()
    assert stage.model.last.tools["echo"]["parameters"]["properties"]["word"] == {"enum": ["yes"]}
    assert "do not fit" in stage.model.last.results[0]

    tool.role = Role.ADMIN
    stage.model.will(Calls("echo", {"word": "yes"}))
    await stage.prompt()
    assert "no such tool" in stage.model.last.results[0]
    await stage.prompt(author=stage.ada)
    assert "echo" in stage.model.last.tools
    assert tool.calls == []


@pytest.mark.parametrize(
    ("arguments", "result", "runs"),
    [
        ("", "Ben said None", 1),
        ('{"word": "ti', "not valid JSON", 0),
        ("[]", "do not fit", 0),
        ({"word": 7}, "do not fit the schema at $.word", 0),
        ({"word": "refuse"}, "Only an admin", 1),
        ({"word": "crash"}, "Error: the tool failed.", 1),
    ],
)
async def test_whatever_goes_wrong_with_a_call_is_its_result(stage, caplog, arguments, result, runs):
    await stage.start(tools=[tool := Echo()])
    stage.model.will(Calls("echo", arguments))
    await stage.prompt()

    assert result in stage.model.last.results[0]
    assert len(tool.calls) == runs
    assert stage.general.shown == ["Okay."]
    caplog.clear()


async def test_a_huge_result_is_capped_and_shrinks_with_its_call_beside_it(stage):
    await stage.start(tools=[Echo()])
    stage.model.will(Calls("echo", {"word": "flood"}))
    stage.model.will(Refuses(400, "context length exceeded"))
    await stage.prompt()

    _, capped, shrunk = stage.model.requests
    assert len(shrunk.results[0]) < len(capped.results[0]) < 10_000
    assert [message["role"] for message in shrunk.messages[-2:]] == ["assistant", "tool"]


async def test_the_last_round_is_offered_no_tools(stage):
    await stage.start(tools=[Echo()])
    stage.model.responder = lambda request: [Calls("echo")] if request.tools else ["Enough."]
    await stage.prompt()

    assert len(stage.model.requests) == MOST_ROUNDS
    assert stage.general.shown == ["Enough."]


async def test_two_chats_that_use_one_tool_at_once_each_get_their_own_result(stage):
    both_inside = asyncio.Barrier(2)

    class Meeting(Echo):
        async def run(self, turn, arguments):
            await both_inside.wait()
            return turn.member.name

    await stage.start(tools=[Meeting()])
    stage.model.responder = lambda request: request.results or [Calls("echo")]
    other = stage.discord.channel(stage.server, "other")
    stage.discord.say(other, stage.cleo, "@bot hi")
    await stage.say(stage.ben, "@bot hi")

    assert (stage.general.shown, other.shown) == (["Ben"], ["Cleo"])


async def test_an_effect_is_not_repeated_by_recovery(stage):
    tool = Echo()
    tool.has_effects = True
    await stage.start(tools=[tool])
    stage.model.will(Calls("echo", {"word": "once"}))
    stage.model.will(gate := Gate())
    stage.discord.say(stage.general, stage.ben, "@bot hi")
    await gate.reached.wait()
    stage.model.will(Calls("echo", {"word": "once"}))
    await stage.start(tools=[tool])

    assert stage.model.last.results == ["Ben said once"]
    assert len(tool.calls) == 1


async def test_status_says_of_each_tool_that_it_is_offered_or_why_not(stage):
    def named(name, **traits):
        return type(name, (Echo,), {"spec": replace(Echo.spec, name=name), **traits})()

    tools = [Echo(), named("mine", role=Role.ADMIN), named("typed", platforms=frozenset({"terminal"})), named("off")]
    await stage.start(tools=[*tools, named("dear", is_paid=True)], PAID_CALLS_A_DAY="0")
    await stage.configure(disabled_tools="off, remember")
    await stage.prompt()
    lines = (await stage.command(stage.ben, "status")).text.splitlines()

    def listed(heading):
        return set(re.findall(r"`(\w+)`", next(line for line in lines if heading in line)))

    assert listed("Tools:") == set(stage.model.last.tools) > {"echo"}
    assert (listed("your role"), listed("this platform"), listed("in the settings")) == (
        {"mine", "schedule_digest"},
        {"typed"},
        {"off", "remember"},
    )
    assert "dear" in listed("allowance")


async def test_a_model_that_refuses_tools_is_offered_none(world):
    world.model.will(Refuses(400, "this model does not support tools"))
    await world.prompt()

    assert "the model cannot call tools): `remember`" in (await world.command(world.ben, "status")).text


async def test_a_tool_that_breaks_in_assembly_or_hangs_costs_only_itself(stage, caplog):
    class Broken(Echo):
        spec = replace(Echo.spec, name="broken")

        def assemble(self, turn):
            raise KeyError

    class Hanging(Echo):
        spec, seconds = replace(Echo.spec, name="hanging"), 0

        async def run(self, turn, arguments):
            await asyncio.Event().wait()

    await stage.start(tools=[Broken(), Hanging(), Echo()])
    stage.model.will(Calls("hanging"), Calls("echo", {"word": "hi"}))
    await stage.prompt()

    assert "broken" not in stage.model.last.tools
    assert stage.model.last.results == ["Error: the tool took too long.", "Ben said hi"]
    caplog.clear()
