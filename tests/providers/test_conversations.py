"""Whole conversations through each API, and from one to another."""

import json

import pytest

from bot.chat.generation.stage import MOST_ROUNDS
from bot.core.clock import HOUR
from bot.plugins import Plugin
from bot.providers.model import TokenUsage
from tests.support.model import Calls, Cut, Refuses, Reports
from tools.tool import Tool, ToolSpec

from .strict import Thinks

WORD = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {"word": {"type": "string"}},
}


class Ring(Tool):
    spec, has_effects = ToolSpec("ring", "Rings the bell.", WORD), True

    def __init__(self):
        self.rung = []

    async def run(self, turn, arguments):
        self.rung.append(arguments["word"])
        return f"rang {arguments['word']}"


class Unfit(Ring):
    spec = ToolSpec(
        "unfit", "Its schema is elsewhere.", {"type": "object", "properties": {"a": {"$ref": "other.json"}}}
    )


def chained(apis, main, *fallbacks):
    return {
        "LLM_PROVIDER": main,
        "LLM_BASE_URL": apis[main].url,
        "LLM_MODEL": apis[main].model,
        "LLM_MORE_KEYS": ",".join(f"{name}=key-of-{name}" for name in fallbacks),
        "LLM_MORE_URLS": ",".join(f"{name}={apis[name].url}" for name in fallbacks),
        "LLM_FALLBACKS": ",".join(f"{name}/{apis[name].model}" for name in fallbacks),
    }


@pytest.mark.parametrize("name", ["anthropic", "gemini", "deepseek", "openai", "ollama"])
async def test_a_conversation_with_reasoning_and_tools_breaks_no_rule(apis, stage, name, caplog):
    api, bell = apis[name], Ring()
    await stage.start(tools=[bell, Unfit()], **chained(apis, name))
    await stage.configure(temperature=1.5, reasoning_effort="low")
    api.will(Thinks("hidden"), "Let me see.", Calls("ring", {"word": "one"}), Calls("ring", {"word": "two"}))
    api.will(Thinks("hidden again"), Calls("ring", {"word": "three"}))
    api.will("Done.")
    await stage.say(stage.ben, "@bot ring")

    assert stage.general.shown == ["Let me see.\n\nDone."]
    assert sorted(bell.rung) == ["one", "three", "two"]
    assert all(f"rang {word}" in api.sent for word in bell.rung)
    assert "unfit" not in api.sent
    assert "tool_skipped" in caplog.text

    api.will(Thinks("hidden, and nothing else"))
    await stage.say(stage.ben, "@bot think")
    for number in range(MOST_ROUNDS - 1):
        api.will(Thinks("hidden"), Calls("ring", {"word": str(number)}))
    api.will("Enough.")
    await stage.say(stage.ben, "@bot ring on")

    assert "gave an empty reply" in stage.general.shown[1]
    assert stage.general.shown[2:] == ["Enough."]
    assert (set(api.keys), api.declined) == ({"a-key-for-tests"}, [])
    assert "tools" not in api.bodies[-1] or '"none"' in api.sent.lower()


@pytest.mark.parametrize("name", ["anthropic", "gemini", "deepseek", "openai", "ollama"])
async def test_a_turn_that_shrinks_between_rounds_keeps_its_results_and_tools(apis, stage, name):
    api = apis[name]
    await stage.start(tools=[Ring()], **chained(apis, name))
    for _ in range(10):
        stage.discord.say(stage.general, stage.cleo, "words " * 200)
    api.will(Thinks("hidden"), Calls("ring", {"word": "one"}))
    api.will(Refuses(400, "prompt is too long"))
    api.will("Done.")
    await stage.say(stage.ben, "@bot ring")

    assert stage.general.shown == ["Done."]
    assert len(api.sent) < len(json.dumps(api.bodies[-2]))
    assert api.bodies[-1]["tools"] == api.bodies[0]["tools"]
    assert ("rang" in api.sent, "hidden" in api.sent) == (True, False)


@pytest.mark.parametrize(("counted", "shrinks"), [(3000, False), (5990, True)])
async def test_a_round_that_would_not_fit_is_shrunk_before_it_is_sent(stage, counted, shrinks):
    await stage.start(tools=[Ring()], LLM_CONTEXT_TOKENS="6000")
    await stage.configure(reply_tokens=200)
    for _ in range(10):
        stage.discord.say(stage.general, stage.cleo, "words " * 100)
    stage.model.will(Calls("ring", {"word": "one"}), Reports(counted, 10))
    await stage.say(stage.ben, "@bot ring")

    first, second = stage.model.requests
    assert (len(second.text) < len(first.text), "rang" in second.results[0]) == (shrinks, True)


async def test_a_plan_that_counts_the_replys_allowance_costs_no_tool_and_one_refusal(apis, stage):
    groq = apis["groq"]
    await stage.start(**chained(apis, "groq"))
    await stage.say(stage.ben, "@bot hello")
    for number in range(160):
        stage.discord.say(stage.general, stage.cleo, f"line {number}: " + "some chatter " * 6)
    await stage.settle()
    await stage.say(stage.ben, "@bot remind me at nine")
    await stage.say(stage.ben, "@bot thanks")

    assert (stage.general.shown, len(groq.declined)) == (["Okay."] * 3, 1)
    assert all(body["tools"] == groq.bodies[0]["tools"] for body in groq.bodies)
    assert "create_reminder" in groq.sent


async def test_the_reasoning_behind_a_reply_that_a_filter_rewrote_is_not_kept(apis, stage):
    plugin = Plugin("spoilers")

    @plugin.filter_reply
    async def hide(event):
        return event.text.replace("butler", "culprit")

    await stage.start(plugins=[plugin], **chained(apis, "deepseek", "anthropic"))
    apis["deepseek"].will(Thinks("I will say: The butler."), "The butler.")
    await stage.say(stage.ben, "@bot who?")

    assert stage.general.shown == ["The culprit."]
    assert b"butler" not in stage.stored_bytes()


async def test_reasoning_outlives_a_restart_follows_its_swipe_and_goes_to_no_other_model(apis, stage):
    deepseek, variables = apis["deepseek"], chained(apis, "deepseek", "anthropic")
    await stage.start(**variables)
    deepseek.will(Thinks("first musing"), "One.")
    deepseek.will(Thinks("second musing"), "Two.")
    question = await stage.say(stage.ben, "@bot count")
    await stage.command(stage.ben, "retry")
    await stage.start(**variables)
    deepseek.will(Refuses(503))
    await stage.say(stage.ben, "@bot and?")

    assert [each.get("reasoning_content") for each in deepseek.bodies[-1]["messages"]] == [
        None,
        None,
        "second musing",
        None,
    ]
    assert "musing" not in apis["anthropic"].sent + "".join(stage.general.shown)

    stage.discord.delete(question)
    await stage.settle()
    assert stage.query("SELECT * FROM reasonings") == []


async def test_a_turn_passes_through_three_providers_and_says_and_does_each_thing_once(apis, stage):
    deepseek, anthropic, gemini = apis["deepseek"], apis["anthropic"], apis["gemini"]
    bell, outcomes = Ring(), []

    async def note(outcome):
        outcomes.append(outcome)

    await stage.start(tools=[bell], effects=[note], **chained(apis, "deepseek", "anthropic", "gemini"))
    deepseek.will(Thinks("of deepseek"), "Ringing.", Calls("ring", {"word": "one"}))
    deepseek.will(Refuses(500))
    anthropic.will(Thinks("of anthropic"), Calls("ring", {"word": "one"}))
    anthropic.will(Refuses(529))
    gemini.will("Rung.")
    await stage.say(stage.ben, "@bot ring")

    assert (stage.general.shown, bell.rung) == (["Ringing.\n\nRung."], ["one"])
    assert "of deepseek" not in anthropic.sent + gemini.sent
    assert "signed" not in gemini.sent
    assert (set(anthropic.keys), gemini.keys) == ({"key-of-anthropic"}, ["key-of-gemini"])
    assert outcomes[0].usage == TokenUsage(249, 200, 7, 30)
    assert (await stage.command(stage.ben, "status")).text.count("resting") == 2

    await stage.say(stage.ben, "@bot while they rest")
    stage.clock.advance(HOUR)
    deepseek.will("Half a", Cut())
    await stage.say(stage.ben, "@bot afterwards")

    assert [len(api.bodies) for api in (deepseek, anthropic, gemini)] == [3, 2, 2]
    assert stage.general.shown[-1].startswith("Half a")

    await stage.say(stage.ben, "@bot once more")
    cached = [
        block for each in anthropic.bodies[-1]["messages"] for block in each["content"] if "cache_control" in block
    ]
    assert len(cached) == 1
    assert "cache_control" in anthropic.bodies[-1]["system"][-1]


async def test_a_smaller_fallback_gets_a_prompt_that_fits(apis, stage):
    await stage.start(**chained(apis, "anthropic", "gemini"))
    await stage.command(stage.discord.owner, "model register", model=f"gemini/{apis['gemini'].model}", context=2000)
    await stage.start(**chained(apis, "anthropic", "gemini"))
    await stage.run_periodic_task("models")
    for number in range(10):
        stage.discord.say(stage.general, stage.cleo, f"{number} " + "words " * 300)
    apis["anthropic"].will(Refuses(500))
    await stage.say(stage.ben, "@bot well?")

    [body] = apis["gemini"].bodies
    size = len(json.dumps([body["contents"], body["systemInstruction"]])) // 3
    assert size + body["generationConfig"]["maxOutputTokens"] <= 2000
    assert stage.general.shown == ["Okay."]


async def test_keys_take_turns_and_a_failing_one_rests(apis, stage):
    gemini = apis["gemini"]
    gemini.refused_keys = {"b": Refuses(400, "API key not valid."), "c": Refuses(429)}
    await stage.start(**chained(apis, "gemini"), LLM_API_KEY="a, b,c,d")
    for _ in range(3):
        await stage.say(stage.ben, "@bot hello")
    assert "".join(gemini.keys) == "abcdd"

    gemini.refused_keys, gemini.keys = {}, []
    stage.clock.advance(HOUR)
    for _ in range(3):
        await stage.say(stage.ben, "@bot hello")
    assert "".join(gemini.keys) == "dab"
    assert stage.general.shown == ["Okay."] * 6


async def test_signed_reasoning_through_a_router_keeps_its_tools_in_the_last_round(stage):
    await stage.start(tools=[Ring()], LLM_PROVIDER="openrouter")
    signed = {"reasoning_details": [{"type": "reasoning.text", "text": "hm", "signature": "s", "index": 0}]}
    for number in range(MOST_ROUNDS - 1):
        stage.model.will(signed, Calls("ring", {"word": str(number)}))
    await stage.prompt()

    assert (stage.model.last.tools, stage.model.last.body["tool_choice"]) == (stage.model.requests[0].tools, "none")
