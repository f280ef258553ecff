"""OpenAI's models get tools, whatever they are called and whatever stands in front of them."""

import json
from dataclasses import replace

import pytest

from bot.core.prompt import PromptImage, PromptMessage
from bot.providers import compatible
from bot.providers.catalogue import ModelCatalogue
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import FinishReason, ModelRequest, TokenUsage
from bot.providers.responses import OpenAIResponsesDialect
from bot.providers.streaming import ModelEndpoint, RetryPolicy, StreamingModel
from tests.support.model import Calls, Refuses

from . import sdk_types
from .strict import Thinks
from .test_conversations import Ring, chained
from .wire import QUESTION, document, event, refusal, stream

WITH_TOOLS = replace(QUESTION, tools=[Ring.spec], temperature=0.7)
TEXT_MODELS = [
    name for name in ModelCatalogue().names("openai") if ModelCatalogue().find("openai", name).kind == "text"
]


@pytest.fixture
def openai(apis):
    return apis["openai"]


@pytest.fixture
def client(http, openai):
    def client(model):
        endpoint = ModelEndpoint(openai.url, model, "k", ModelCatalogue().find("openai", model))
        return compatible.OpenAICompatibleModel(http, endpoint, RetryPolicy())

    return client


@pytest.fixture
def model(http, server, pauses):
    return StreamingModel(http, ModelEndpoint(server.url, "gpt-7"), RetryPolicy(), OpenAIResponsesDialect)


def ended(status="completed", **more):
    return event({"type": f"response.{status}", "response": {"status": status, **more}})


@pytest.mark.parametrize("effort", [None, "high"])
async def test_every_model_of_the_catalogue_takes_tools_at_the_first_try(openai, client, monkeypatch, effort):
    monkeypatch.setattr(compatible, "OPENAI_URL", openai.url)
    for name in TEXT_MODELS:
        await client(name).complete(replace(WITH_TOOLS, effort=effort), print)

    assert openai.declined == []
    assert all(body["tools"] and "input" in body for body in openai.bodies)
    assert openai.bodies[0]["reasoning"].get("effort") == effort


@pytest.mark.parametrize("name", ["gpt-4.2-new", "next-year"])
async def test_an_unknown_model_at_openai_works(openai, client, monkeypatch, name):
    monkeypatch.setattr(compatible, "OPENAI_URL", openai.url)

    assert (await client(name).complete(replace(WITH_TOOLS, effort="low"), print)).text == "Okay."
    assert ("input" in openai.bodies[-1], "tools" in openai.bodies[-1]) == (True, True)


@pytest.mark.parametrize(
    ("name", "real", "has_responses", "expected"),
    [
        ("gpt-6.3-astra", "gpt-6.3-astra", True, {"input", "tools"}),
        ("our-bot", "gpt-6-luna", True, {"input", "tools"}),
        ("gpt-5.6", "gpt-5.6", False, {"messages", "tools"}),
        ("our-bot", "gpt-6-luna", False, {"messages", "tools"}),
        ("our-bot", "gpt-6-astra", False, {"messages"}),
        ("llama-5", "gpt-4o", True, {"messages", "tools"}),
    ],
)
async def test_behind_a_gateway_the_model_decides_the_dialect(openai, client, name, real, has_responses, expected):
    openai.aliases, openai.has_responses, openai.is_verified = {name: real}, has_responses, False
    model = client(name)

    await model.complete(WITH_TOOLS, print)
    learned = len(openai.bodies)
    await model.complete(WITH_TOOLS, print)

    assert len(openai.bodies) == learned + 1
    assert openai.bodies[-1].keys() & {"input", "messages", "tools"} == expected
    assert model.calls_tools == ("tools" in expected)


async def test_reasoning_is_handed_back_sealed_and_the_turn_is_metered(apis, openai, stage):
    outcomes = []

    async def note(outcome):
        outcomes.append(outcome)

    await stage.start(tools=[Ring()], effects=[note], **chained(apis, "openai"))
    openai.will(Thinks("a musing"), Calls("ring", {"word": "one"}))
    openai.will("Rung.", "Anything else?")
    await stage.say(stage.ben, "@bot ring")

    kinds = [item.get("type") or item["role"] for item in openai.bodies[1]["input"]]
    assert kinds == ["system", "user", "reasoning", "function_call", "function_call_output"]
    assert stage.general.shown == ["Rung.\n\nAnything else?"]
    assert outcomes[0].usage == TokenUsage(480, 400, 14, 60)
    assert outcomes[0].turn.model.completions[0].reasoning == "a musing"


async def test_reasoning_that_another_key_cannot_read_is_left_out(apis, openai, stage):
    await stage.start(tools=[Ring()], **chained(apis, "openai"))
    openai.will(Thinks("a musing"), Calls("ring", {"word": "one"}))
    openai.will(Refuses(400, "invalid_encrypted_content"))
    await stage.say(stage.ben, "@bot ring")

    assert (stage.general.shown, "sealed" in openai.sent, "rang one" in openai.sent) == (["Okay."], False, True)


async def test_a_picture_is_sent_as_an_input_image(openai, client):
    seen = PromptMessage("user", "look", images=(PromptImage("image/png", b"png"),))

    await client("gpt-6-luna").complete(ModelRequest([seen], 5), print)

    assert '"image_url": "data:image/png;base64,cG5n"' in openai.sent


@pytest.mark.parametrize(
    ("reason", "finish"), [("max_output_tokens", FinishReason.LENGTH), ("content_filter", FinishReason.FILTERED)]
)
async def test_an_incomplete_response_is_told_apart(server, ask, reason, finish):
    server.will_send(stream(event({"type": "keepalive"}), ended("incomplete", incomplete_details={"reason": reason})))

    assert (await ask()).finish is finish


@pytest.mark.parametrize(
    ("last", "fault"),
    [
        (ended("failed", error={"code": "server_error", "message": "Oops"}), ModelErrorKind.SERVER),
        (ended("failed", error={"code": "rate_limit_exceeded", "message": "Wait"}), ModelErrorKind.RATE_LIMITED),
        (event({"type": "error", "code": "context_length_exceeded", "message": "No"}), ModelErrorKind.TOO_LONG),
        (event({"type": "error", "error": {"code": "insufficient_quota", "message": "Pay"}}), ModelErrorKind.NO_CREDIT),
        (event({"type": "error", "code": "invalid_prompt", "message": "It was flagged"}), ModelErrorKind.FILTERED),
        (event({"type": "response.in_progress"}), ModelErrorKind.CUT),
    ],
)
async def test_a_failure_within_the_stream_is_sorted(server, ask, last, fault):
    server.will_send(stream(last))

    with pytest.raises(ModelError, match=f"^{fault}"):
        await ask()


async def test_an_organisation_that_may_not_stream_gets_the_reply_whole(server, ask, shown):
    message = {"type": "message", "content": [{"type": "output_text", "text": "Hello."}]}
    whole = {"object": "response", "status": "completed", "error": None, "output": [message]}
    server.will_send(refusal(400, "Your organization must be verified to stream this model."), document(whole))

    assert ((await ask()).text, shown) == ("Hello.", ["Hello."])


async def test_a_list_leaves_out_what_cannot_chat(server, model):
    names = ["gpt-7", "whisper-1", "gpt-4o-mini-tts", "text-embedding-4", "gpt-image-3", "gpt-realtime"]
    server.will_send(document({"data": [{"id": name} for name in names]}))

    kinds = {name: info.kind for name, info in (await model.list_models()).items()}

    assert kinds == {"gpt-7": None, "text-embedding-4": "embedding", "gpt-image-3": "image"}


@pytest.mark.parametrize(
    ("check", "right"),
    [
        (sdk_types.in_responses, {"model": "m", "stream": True, "input": [{"role": "user", "content": "hi"}]}),
        (
            sdk_types.in_chat_completions,
            {"model": "m", "stream": True, "messages": [{"role": "user", "content": "hi"}]},
        ),
        (
            sdk_types.in_messages,
            {"model": "m", "stream": True, "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]},
        ),
        (sdk_types.in_generate_content, {"contents": [{"role": "user", "parts": [{"text": "hi"}]}]}),
    ],
)
def test_the_fakes_notice_an_unknown_field_and_a_wrong_type(check, right):
    wrong = [json.dumps(right).replace(*edit) for edit in (('"role"', '"mood": 1, "role"'), ('"hi"', "5"))]

    assert check(right) is None
    assert all(check(json.loads(each)) for each in wrong)
