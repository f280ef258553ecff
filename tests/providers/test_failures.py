import socket
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot.core.clock import to_milliseconds
from bot.providers import errors
from bot.providers.compatible import OpenAICompatibleModel
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.streaming import ModelEndpoint, RetryPolicy
from locales import Catalog
from tools.tool import ToolSpec

from .wire import DONE, HANG_UP, QUESTION, delta, document, event, refusal, says, stream

FULL_REQUEST = replace(QUESTION, temperature=0.7, tools=[ToolSpec("time", "The time.", {"type": "object"})])
# The wording is the providers' own, as quoted in public bug reports and clients. The figures are ours.
TOO_LONG = {
    "OpenAI": refusal(400, "Your input exceeds the context window of this model."),
    "OpenAI, by code": document({"error": {"code": "context_length_exceeded"}}, 400),
    "OpenAI, allowance": refusal(429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30, Requested 90."),
    "OpenRouter": refusal(400, "This endpoint's maximum context length is 80 tokens. However, you requested about 90"),
    "OpenRouter, passed on": document(
        {"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}}, 400
    ),
    "llama.cpp": refusal(400, "request (90 tokens) exceeds the available context size (80 tokens)"),
    "llama.cpp, in a 200": stream(
        event({"error": {"code": 500, "message": "the request exceeds the available context size."}}), DONE
    ),
    "vLLM": refusal(400, "The decoder prompt (length 90) is longer than the maximum model length of 80."),
    "vLLM, reply too": refusal(
        400, "'max_tokens' or 'max_completion_tokens' is too large: 50. This model's maximum context length is 80"
    ),
    "Groq": refusal(400, "Please reduce the length of the messages or completion."),
    "Groq, allowance": refusal(413, "Request too large for model `small` on tokens per minute (TPM): Limit 60"),
    "Mistral": document(
        {"object": "error", "message": "Prompt contains 90 tokens, too large for model with 80 maximum context length"},
        400,
    ),
    "DeepSeek": refusal(400, "This model's maximum context length is 80 tokens. However, you requested 90 tokens"),
    "Ollama": document({"error": "prompt too long; exceeded max context length"}, 400),
}


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503])
async def test_a_passing_failure_is_tried_again(server, ask, status):
    server.will_send(document("<h1>Busy</h1>", status), stream(HANG_UP), says("Hi"))

    assert (await ask()).text == "Hi"


async def test_retries_slow_down_and_come_to_an_end(server, ask, pauses):
    server.will_send(refusal(503, "overloaded"))

    with pytest.raises(ModelError, match="HTTP 503: overloaded"):
        await ask()
    assert len(server.requests) == 4
    assert pauses == pytest.approx(RetryPolicy().retry_seconds, rel=0.25)


async def test_what_people_have_read_is_not_said_again(server, ask, shown):
    server.will_send(stream(delta(content="Well,"), event({"error": "overloaded"})), says("Hi"))

    with pytest.raises(ModelError, match="overloaded"):
        await ask()
    assert shown == ["Well,"]


@pytest.mark.parametrize(
    ("retry_after", "seconds"),
    [
        ("7", 7),
        ("2.5", 2.5),
        ("Tue, 01 Jan 2030 12:00:20 GMT", 20),
        ("Tue Jan  1 12:00:20 2030", 20),
        ("Tue, 01 Jan 2030 11:00:00 GMT", pytest.approx(0.5, rel=0.25)),
        ("soon", pytest.approx(0.5, rel=0.25)),
        ("-5", pytest.approx(0.5, rel=0.25)),
    ],
)
async def test_retry_after_is_obeyed(server, ask, pauses, monkeypatch, retry_after, seconds):
    monkeypatch.setattr(errors, "system_clock", lambda: to_milliseconds(datetime(2030, 1, 1, 12, tzinfo=UTC)))
    server.will_send(refusal(429, "slow down", {"Retry-After": retry_after}), says("Hi"))

    assert (await ask()).text == "Hi"
    assert pauses == [seconds]


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (refusal(400, "bad request"), ModelErrorKind.REJECTED),
        (refusal(401, "bad key"), ModelErrorKind.UNAUTHORISED),
        (refusal(402, "Insufficient Balance"), ModelErrorKind.NO_CREDIT),
        (document({"error": {"code": "insufficient_quota"}}, 429), ModelErrorKind.NO_CREDIT),
        (document({"error": "model not found"}, 404), ModelErrorKind.NOT_FOUND),
        (refusal(429, "Too many tokens today", {"Retry-After": "3600"}), ModelErrorKind.RATE_LIMITED),
    ],
)
async def test_a_lasting_failure_is_reported_at_once_with_advice(server, ask, answer, fault):
    server.will_send(answer)

    with pytest.raises(ModelError, match=f"^{fault}") as failure:
        await ask()
    assert len(server.requests) == 1
    assert f"HTTP {answer.status}" in failure.value.advice(Catalog().default)


async def test_a_huge_error_page_is_cut_short(server, ask):
    server.will_send(document("<p>gone</p>\n" * 200_000, 404))

    with pytest.raises(ModelError) as failure:
        await ask()
    assert len(failure.value.detail) == errors.LONGEST_DETAIL


async def test_a_server_that_is_not_running_is_unreachable(http, pauses):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        model = OpenAICompatibleModel(
            http, ModelEndpoint(f"http://127.0.0.1:{reserved.getsockname()[1]}", "small"), RetryPolicy()
        )

        with pytest.raises(ModelError, match=f"^{ModelErrorKind.UNREACHABLE}"):
            await model.complete(QUESTION, print)
    assert len(pauses) == 3


@pytest.mark.parametrize("port", ["eleven", "114340"])
async def test_a_mistyped_address_is_unreachable(http, port):
    with pytest.raises(ModelError, match=f"^{ModelErrorKind.UNREACHABLE}"):
        await OpenAICompatibleModel(http, ModelEndpoint(f"http://127.0.0.1:{port}/v1", "small"), RetryPolicy()).check()


@pytest.mark.parametrize("provider", TOO_LONG)
async def test_too_long_is_recognised_and_left_to_the_caller(server, ask, provider):
    server.will_send(TOO_LONG[provider])

    with pytest.raises(ModelError, match=f"^{ModelErrorKind.TOO_LONG}"):
        await ask(FULL_REQUEST)
    assert len(server.requests) == 1


async def test_a_request_holds_all_that_was_asked_for(server, ask):
    server.will_send(says("Hi"))

    await ask(FULL_REQUEST)

    [request], [body] = server.requests, server.bodies
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", "Bearer sk-test")
    assert body == {
        "model": "small",
        "messages": [{"role": "user", "content": "Ines: hello"}],
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": 100,
        "temperature": 0.7,
        "tools": [
            {
                "type": "function",
                "function": {"name": "time", "description": "The time.", "parameters": {"type": "object"}},
            }
        ],
    }


@pytest.mark.parametrize(
    ("status", "message", "changed"),
    [
        (400, "'max_tokens' is not supported. Use 'max_completion_tokens'.", {"max_tokens", "max_completion_tokens"}),
        (400, "Unsupported value: 'temperature' does not support 0.7 with this model.", {"temperature"}),
        (422, "Extra inputs are not permitted: body.stream_options", {"stream_options"}),
        (400, "library/small does not support tools", {"tools"}),
        (404, "No endpoints found that support tool use.", {"tools"}),
        (500, "tools param requires --jinja flag", {"tools"}),
    ],
)
async def test_a_refused_parameter_is_left_out_from_then_on(server, ask, pauses, status, message, changed):
    server.will_send(refusal(status, message), says("Hi"))

    await ask(FULL_REQUEST)
    await ask(FULL_REQUEST)

    refused, accepted, next_one = server.bodies
    assert refused.keys() ^ accepted.keys() == changed
    assert next_one == accepted
    assert pauses == []


async def test_a_refusal_that_leaving_out_does_not_mend_ends_the_tries(server, ask):
    server.will_send(refusal(400, "max_completion_tokens must be at least 200"))

    with pytest.raises(ModelError, match=f"^{ModelErrorKind.REJECTED}"):
        await ask(FULL_REQUEST)
    assert len(server.requests) == 2
