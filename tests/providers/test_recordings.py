"""Responses that real providers once sent, replayed over HTTP."""

import json
from pathlib import Path

import pytest

from bot.providers.errors import ModelError
from bot.providers.model import FinishReason, TokenUsage
from bot.providers.registry import PROVIDERS
from bot.providers.responses import OpenAIResponsesDialect
from bot.providers.streaming import ModelEndpoint, RetryPolicy, StreamingModel

from .wire import QUESTION, Answer, in_pieces

RECORDINGS = Path(__file__).parents[3] / "shared/data/samples/streams"
FINISHES = {
    None: FinishReason.COMPLETE,
    "stop": FinishReason.COMPLETE,
    "tool_calls": FinishReason.COMPLETE,
    "length": FinishReason.LENGTH,
}
CHUNKINGS = {"whole": [1 << 20], "uneven": [3, 211, 17, 1, 64, 1000], "bytewise": [1]}


def expected_of(name):
    return json.loads((RECORDINGS / f"{name}.expected.json").read_text("utf-8"))


def recordings(*, failing, dialect="openai-chat"):
    if not RECORDINGS.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason="../shared, which holds the recordings, is absent"))]
    expected = {path.stem: expected_of(path.stem) for path in sorted(RECORDINGS.glob("*.sse"))}
    return [name for name, it in expected.items() if it["dialect"] == dialect and bool(it["error"]) == failing]


@pytest.fixture(params=CHUNKINGS)
def expected(request, server, name):
    server.will_send(Answer(list(in_pieces((RECORDINGS / f"{name}.sse").read_bytes(), *CHUNKINGS[request.param]))))
    return expected_of(name)


@pytest.mark.parametrize("name", recordings(failing=False))
async def test_a_recording_gives_its_expected_result(expected, ask, shown):
    completion = await ask()

    calls = [{"id": it.id, "name": it.name, "arguments": json.loads(it.arguments)} for it in completion.tool_calls]
    signatures = [it["signature"] for it in completion.opaque.get("reasoning_details", []) if it.get("signature")]
    usage = expected["usage"]
    cached = usage.get("prompt_tokens_details", {}).get("cached_tokens", 0)
    assert completion.text == "".join(shown) == expected["text"]
    assert completion.reasoning == expected["reasoning"]
    assert calls == expected["tool_calls"]
    assert signatures == expected["signatures"]
    assert completion.finish == FINISHES[expected["finish_reason"]]
    assert completion.usage == TokenUsage(usage["prompt_tokens"], cached, usage["completion_tokens"])


@pytest.mark.parametrize("name", recordings(failing=True))
async def test_a_recorded_failure_is_raised_in_the_providers_words(expected, ask, shown):
    with pytest.raises(ModelError) as failure:
        await ask()

    assert failure.value.detail == f"{expected['error']['code']} {expected['error']['message']}"
    assert "".join(shown) == expected["text"]


@pytest.mark.parametrize(
    "name", recordings(failing=False, dialect="anthropic") + recordings(failing=False, dialect="gemini")
)
async def test_a_recording_of_a_native_api_gives_its_expected_result(expected, http, server, shown):
    model = PROVIDERS[expected["dialect"]].api(http, ModelEndpoint(server.url, "small"), RetryPolicy())

    completion = await model.complete(QUESTION, shown.append)

    calls, usage = completion.tool_calls, expected["usage"]
    if expected["dialect"] == "anthropic":
        ids, signatures = [it.id for it in calls], [it.get("signature") for it in completion.opaque["content"]]
        counts = TokenUsage(usage["input_tokens"], 0, usage["output_tokens"])
    else:
        ids = [it.opaque.get("id") for it in calls]
        signatures = [it.opaque.get("thoughtSignature") for it in (completion, *calls)]
        counts = TokenUsage(usage["promptTokenCount"], 0, usage["totalTokenCount"] - usage["promptTokenCount"])
    assert completion.text == "".join(shown) == expected["text"]
    assert completion.reasoning == expected["reasoning"]
    assert [(key, it.name, json.loads(it.arguments)) for key, it in zip(ids, calls, strict=True)] == [
        (it["id"], it["name"], it["arguments"]) for it in expected["tool_calls"]
    ]
    assert list(filter(None, signatures)) == expected["signatures"]
    assert (completion.finish, completion.usage) == (FinishReason.COMPLETE, counts)


@pytest.mark.parametrize("name", recordings(failing=False, dialect="openai-responses"))
async def test_a_recording_of_the_responses_api_gives_its_expected_result(expected, http, server, shown):
    model = StreamingModel(http, ModelEndpoint(server.url, "small"), RetryPolicy(), OpenAIResponsesDialect)

    completion = await model.complete(QUESTION, shown.append)

    calls = [{"id": it.id, "name": it.name, "arguments": json.loads(it.arguments)} for it in completion.tool_calls]
    assert (completion.text, completion.reasoning) == (expected["text"], expected["reasoning"])
    assert calls == expected["tool_calls"]
    assert completion.usage == TokenUsage(expected["usage"]["input_tokens"], 0, expected["usage"]["output_tokens"])
