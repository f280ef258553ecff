"""Servers that people run themselves are recognised, and asked what their models can take."""

import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import web

from bot.core.prompt import PromptMessage
from bot.providers.compatible import FRESH_SECONDS, OpenAICompatibleModel
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import ModelRequest
from bot.providers.ollama import OllamaDialect
from bot.providers.streaming import ModelEndpoint, RetryPolicy, StreamingModel
from tests.support.loopback import json_response, start_server
from tests.support.model import Calls

from .test_conversations import Ring
from .wire import QUESTION, Answer, in_pieces

NDJSON = {"Content-Type": "application/x-ndjson"}


@pytest.fixture
def ollama(apis):
    return apis["ollama"]


def behind(ollama, **more):
    return {"LLM_BASE_URL": ollama.url, "LLM_MODEL": ollama.model, **more}


def sizes(ollama):
    return [body["options"]["num_ctx"] for body in ollama.bodies]


async def chatter(stage, lines, words=20):
    for number in range(lines):
        stage.discord.say(stage.general, stage.cleo, f"line {number} " + "tide " * words)
    await stage.settle()


@pytest.fixture
async def serving():
    """Starts a server that answers a GET with the document that it has for the path."""
    runners = []

    async def serve(documents):
        async def answer(http):
            return json_response(documents.get(http.path, {}), 200 if http.path in documents else 404)

        runner, address = await start_server([web.get("/{path:.*}", answer)])
        runners.append(runner)
        return f"{address}/v1"

    yield serve
    for runner in runners:
        await runner.cleanup()


@pytest.mark.parametrize(("provider", "path"), [("", "/v1"), ("", ""), ("ollama", "/v1"), ("ollama", "/api/chat")])
async def test_ollama_is_recognised_and_asked_for_one_steady_context(ollama, stage, provider, path):
    address = ollama.url.removesuffix("/v1") + path
    await stage.start(tools=[Ring()], **behind(ollama, LLM_PROVIDER=provider, LLM_BASE_URL=address))
    await stage.say(stage.ben, "@bot hello")
    await chatter(stage, 190)
    ollama.will(Calls("ring", {"word": "one"}))
    await stage.say(stage.ben, "@bot ring")

    assert (stage.general.shown, sizes(ollama), ollama.declined) == (["Okay."] * 2, [16384] * 3, [])
    assert "line 189" in ollama.sent
    assert "temperature" not in ollama.sent  # so that the model's own applies
    assert "$0 in and $0 out" in (await stage.command(stage.ada, "model view")).text


async def test_a_larger_budget_doubles_the_context_for_good(ollama, stage):
    await stage.start(**behind(ollama))
    await stage.configure(context_tokens=25_000)
    await chatter(stage, 100, words=100)
    await stage.say(stage.ben, "@bot hello")
    await stage.say(stage.ben, "@bot hello", stage.discord.channel(stage.server, "quiet"))

    assert sizes(ollama) == [32768, 32768]


@pytest.mark.parametrize(
    ("facts", "variables", "size"),
    [
        ({"context": 4096}, {}, 4096),
        ({"context": 4096}, {"LLM_CONTEXT_TOKENS": "9000"}, 4096),
        ({}, {"LLM_CONTEXT_TOKENS": "6000"}, 6000),
        ({"running": [{"name": "qwen3:8b", "context_length": 32768}]}, {}, 32768),
        ({"fits_in_memory": 5000}, {}, 4096),
    ],
)
async def test_the_context_follows_the_model_the_operator_and_the_machine(ollama, stage, facts, variables, size):
    vars(ollama).update(facts)
    await stage.start(**behind(ollama, **variables))
    await chatter(stage, 190)
    await stage.say(stage.ben, "@bot what is the question?")

    assert (stage.general.shown, sizes(ollama)[-1]) == (["Okay."], size)
    assert "what is the question?" in ollama.sent
    assert len(ollama.sent) // 4 + ollama.bodies[-1]["options"]["num_predict"] < size


@pytest.mark.parametrize(
    ("facts", "effort", "think"),
    [
        ({}, "auto", None),
        ({}, "none", False),
        ({}, "high", True),
        ({"family": "gptoss"}, "high", "high"),
        ({"family": "gptoss"}, "none", "low"),
        ({"abilities": ["completion"]}, "high", None),
    ],
)
async def test_ollama_is_told_how_to_think(ollama, stage, facts, effort, think):
    vars(ollama).update(facts)
    await stage.start(**behind(ollama))
    await stage.configure(reasoning_effort=effort)
    await stage.say(stage.ben, "@bot hello")

    assert [body.get("think") for body in ollama.bodies] == [think]


async def test_switching_thinking_off_holds_for_background_work(ollama, stage):
    await stage.start(**behind(ollama))
    await stage.configure(reasoning_effort="none")
    await chatter(stage, 30)
    await stage.command(stage.ben, "catchup")

    assert {body["think"] for body in ollama.bodies} == {False}


@pytest.mark.parametrize("command", ["catchup", "compact"])
async def test_background_work_fits_a_model_that_has_had_no_turn(ollama, stage, command):
    ollama.context = 4096
    await stage.start(LLM_MORE_URLS=f"ollama={ollama.url}", LLM_BACKGROUND_MODEL=f"ollama/{ollama.model}")
    await stage.say(stage.ada, "@bot hello")
    await chatter(stage, 30)
    await stage.command(stage.ada, command)
    await stage.settle()

    assert (set(sizes(ollama)), ollama.declined) == ({4096}, [])


async def test_ollama_lists_its_models_by_kind(ollama, http):
    listing = await OpenAICompatibleModel(http, ModelEndpoint(ollama.url, ""), RetryPolicy()).list_models()

    assert {name: info.kind for name, info in listing.items()} == {"qwen3:8b": "text", "all-minilm:latest": "embedding"}


@pytest.mark.parametrize("size", [1, 7, 1000])
async def test_lines_are_read_in_any_pieces_and_a_late_error_is_one(http, server, shown, size):
    lines = [{"message": {"content": "é\u2028😀"}, "done": False}, {"error": "the runner has crashed"}]
    body = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines).encode()
    server.will_send(Answer(list(in_pieces(body, size)), headers=NDJSON))

    with pytest.raises(ModelError, match=r"^server: the runner"):
        await StreamingModel(http, ModelEndpoint(server.url, "m"), RetryPolicy(), OllamaDialect).complete(
            QUESTION, shown.append
        )

    assert shown == ["é\u2028😀"]


@pytest.mark.parametrize(("no_retry_on", "is_answered"), [(frozenset(), True), (frozenset(ModelErrorKind), False)])
async def test_a_slow_start_is_waited_for_unless_a_fallback_is_ready(ollama, http, pass_time, no_retry_on, is_answered):
    ollama.check = lambda *_: pass_time(200)
    model = OpenAICompatibleModel(http, ModelEndpoint(ollama.url, ollama.model), RetryPolicy(loading_seconds=300))

    [outcome] = await asyncio.gather(
        model.complete(replace(QUESTION, no_retry_on=no_retry_on), print), return_exceptions=True
    )

    assert isinstance(outcome, ModelError) != is_answered


async def test_llama_cpp_tells_its_context_and_abilities(http, serving):
    properties = {
        "default_generation_settings": {"n_ctx": 2048},
        "modalities": {"vision": True},
        "chat_template_caps": {"supports_tools": False},
    }
    url = await serving({"/v1/models": {"data": [{"id": "a.gguf", "owned_by": "llamacpp"}]}, "/props": properties})

    await (model := OpenAICompatibleModel(http, ModelEndpoint(url, "any name"), RetryPolicy())).refresh()

    assert (model.context_tokens, model.sees_images, model.calls_tools, model.info.input_price) == (
        2048,
        True,
        False,
        0,
    )


async def test_lm_studio_is_followed_as_it_loads_a_model(http, serving, pass_time):
    entry = {"key": "gemma", "loaded_instances": [], "max_context_length": 131072, "capabilities": {"vision": True}}
    listing = {"data": [{"id": "gemma", "owned_by": "organization_owner"}]}
    url = await serving({"/v1/models": listing, "/api/v1/models": {"models": [entry]}})
    model = OpenAICompatibleModel(http, ModelEndpoint(url, "gemma"), RetryPolicy())

    with pytest.raises(ModelError, match=r"^too_long"):  # and it is not sent, to be cut there
        await model.complete(ModelRequest([PromptMessage("user", "word " * 5000)], 100), print)
    assert (model.context_tokens, model.sees_images) == (4096, True)

    entry["loaded_instances"] = [{"id": "gemma", "config": {"context_length": 20000}}]
    pass_time(FRESH_SECONDS + 1)
    await model.refresh()
    assert model.context_tokens == 20000


@pytest.mark.parametrize(
    ("documents", "dialect", "context"),
    [
        ({"/v1/models": {"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 9000}]}}, None, 9000),
        ({"/v1/models": {"data": [{"id": "m"}]}}, OllamaDialect, 4096),
        ({"/v1/models": ["m"]}, None, None),
        ({"/v1/models": {"data": [{"id": "m", "owned_by": "llamacpp"}]}, "/props": []}, None, None),
        ({}, None, None),
    ],
)
async def test_other_servers_tell_what_they_can(http, serving, documents, dialect, context):
    await (
        model := OpenAICompatibleModel(http, ModelEndpoint(await serving(documents), "m"), RetryPolicy(), dialect)
    ).refresh()

    assert model.context_tokens == context
