"""What is particular to each API, and what the operator's settings come to."""

import contextlib
import json
from dataclasses import replace

import pytest

from bot.core.prompt import PromptImage, PromptMessage, merge_runs
from bot.providers.catalogue import ModelCatalogue
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import FinishReason, ModelRequest, TokenUsage
from bot.providers.registry import PROVIDERS
from bot.providers.streaming import ModelEndpoint, RetryPolicy
from init.environment import Environment
from init.wiring.models import open_models

from .wire import QUESTION, document, event, refusal, stream

ENDED = {
    "anthropic": event({"type": "message_stop"}),
    "gemini": event({"candidates": [{"finishReason": "STOP"}]}),
    "groq": b"data: [DONE]\n\n",
}


def openrouter_403(message, **metadata):
    return document({"error": {"code": 403, "message": message, "metadata": metadata}}, 403)


@pytest.fixture
def client(http, server, pauses):
    def client(provider, model="some-model"):
        return PROVIDERS[provider].api(
            http, ModelEndpoint(server.url, model, "k", ModelCatalogue().find(provider, model)), RetryPolicy()
        )

    return client


@pytest.mark.parametrize(
    ("provider", "encoded"),
    [
        ("anthropic", {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}}),
        ("gemini", {"inlineData": {"mimeType": "image/png", "data": "cG5n"}}),
        ("groq", {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}),
    ],
)
async def test_images_survive_merging_and_are_sent_in_the_providers_form(server, client, provider, encoded):
    server.will_send(stream(ENDED[provider]))
    messages = merge_runs([PromptMessage("user", text, images=(PromptImage("image/png", b"png"),)) for text in "ab"])

    await client(provider).complete(ModelRequest(messages, 10), print)

    assert json.dumps(server.bodies[0]).count(json.dumps(encoded)) == 2


@pytest.mark.parametrize(
    ("provider", "last", "finish"),
    [
        ("anthropic", {"type": "message_delta", "delta": {"stop_reason": "refusal"}}, FinishReason.FILTERED),
        ("anthropic", {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}, FinishReason.LENGTH),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}, FinishReason.FILTERED),
        ("gemini", {"candidates": [{"finishReason": "MAX_TOKENS"}]}, FinishReason.LENGTH),
    ],
)
async def test_an_early_end_is_told_apart(server, client, provider, last, finish):
    server.will_send(stream(event({"type": "something_new"}), event(last)))

    assert (await client(provider).complete(QUESTION, print)).finish is finish


@pytest.mark.parametrize(
    ("provider", "answer", "fault"),
    [
        ("anthropic", stream(event({"type": "error", "error": {"type": "overloaded_error"}})), ModelErrorKind.SERVER),
        (
            "anthropic",
            stream(event({"type": "error", "error": {"type": "rate_limit_error"}})),
            ModelErrorKind.RATE_LIMITED,
        ),
        ("anthropic", refusal(400, "Your credit balance is too low to access the API."), ModelErrorKind.NO_CREDIT),
        (
            "gemini",
            stream(event({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED"}})),
            ModelErrorKind.RATE_LIMITED,
        ),
        ("gemini", stream(event({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})), ModelErrorKind.SERVER),
        (
            "openrouter",
            openrouter_403("Blocked", reasons=["violence"], flagged_input="chatword"),
            ModelErrorKind.FILTERED,
        ),
        (
            "openrouter",
            openrouter_403("Provider error", error_type="content_policy_violation"),
            ModelErrorKind.FILTERED,
        ),
        ("openrouter", openrouter_403("Key limit exceeded (total limit)"), ModelErrorKind.NO_CREDIT),
        ("openrouter", openrouter_403("This key is disabled"), ModelErrorKind.UNAUTHORISED),
    ],
)
async def test_failures_are_sorted(server, client, provider, answer, fault):
    server.will_send(answer)

    with pytest.raises(ModelError, match=f"^{fault}") as failure:
        await client(provider).complete(QUESTION, print)

    assert "chatword" not in failure.value.detail


async def test_no_ending_of_gemini_but_stop_passes_for_a_whole_reply(server, client):
    from google.genai import types

    whole = []
    for reason in types.FinishReason:
        server.will_send(stream(event({"candidates": [{"finishReason": reason.value}]})))
        with contextlib.suppress(ModelError):
            whole += (
                [reason] if (await client("gemini").complete(QUESTION, print)).finish is FinishReason.COMPLETE else []
            )

    assert whole == [types.FinishReason.STOP]


@pytest.mark.parametrize("is_in_stream", [False, True])
async def test_gemini_is_given_the_time_that_it_asks_for(server, client, pauses, is_in_stream):
    delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37.5s"}
    error = {"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Quota.", "details": [delay]}}
    server.will_send(stream(event(error)) if is_in_stream else document(error, 429), stream(ENDED["gemini"]))

    await client("gemini").complete(QUESTION, print)

    assert pauses == [37.5]


@pytest.mark.parametrize(("written", "total"), [(100, 2600), (1600, 2600), (1600, None)])
async def test_reasoning_is_counted_once_wherever_it_is_reported(server, client, written, total):
    usage = {"prompt_tokens": 1000, "completion_tokens": written, "total_tokens": total}
    usage["completion_tokens_details"] = {"reasoning_tokens": 1500}
    server.will_send(stream(event({"choices": [], "usage": usage}), ENDED["groq"]))

    assert (await client("xai").complete(QUESTION, print)).usage == TokenUsage(1000, 0, 1600)


@pytest.mark.parametrize(
    ("provider", "model", "effort", "sent"),
    [
        ("mistral", "mistral-small-latest", "low", {"reasoning_effort": "high"}),
        ("mistral", "mistral-small-latest", "none", {"reasoning_effort": "none"}),
        ("mistral", "mistral-large-latest", "medium", {"reasoning_effort": "medium"}),
        ("groq", "openai/gpt-oss-20b", "none", {"reasoning_effort": "low"}),
        ("xai", "grok-4.3", "none", {"reasoning_effort": "none"}),
        ("openrouter", "qwen/qwen3-32b", "none", {"reasoning_effort": "none"}),
        ("deepseek", "deepseek-v4-pro", "none", {"thinking": {"type": "disabled"}}),
        ("together", "zai-org/GLM-5", "none", {"reasoning": {"enabled": False}}),
        ("anthropic", "claude-opus-5", "none", {"thinking": {"type": "disabled"}}),
        ("anthropic", "claude-sonnet-5-5", "none", {"thinking": {"type": "between_tools"}}),
        ("anthropic", "claude-haiku-4-5", "none", {}),
        ("gemini", "gemini-2.5-flash", "none", {"thinkingConfig": {"includeThoughts": False, "thinkingBudget": 0}}),
        (
            "gemini",
            "gemini-3.5-flash",
            "none",
            {"thinkingConfig": {"includeThoughts": True, "thinkingLevel": "MINIMAL"}},
        ),
    ],
)
async def test_an_effort_is_sent_as_the_nearest_that_the_model_takes(server, client, provider, model, effort, sent):
    server.will_send(stream(ENDED.get(provider, ENDED["groq"])))

    await client(provider, model).complete(replace(QUESTION, effort=effort), print)

    body = server.bodies[0].get("generationConfig", server.bodies[0])
    assert {name: value for name, value in body.items() if name.startswith(("think", "reason"))} == sent


@pytest.mark.parametrize(
    ("provider", "model", "lowest"),
    [
        ("anthropic", "claude-opus-5-6", '"effort": "low"'),
        ("gemini", "gemini-4-hydrogen", '"thinkingLevel": "LOW"'),
        ("openai", "gpt-6.3-astra", '"effort": "low"'),
    ],
)
async def test_a_new_model_that_must_think_is_found_to_and_thinks_least(apis, http, provider, model, lowest):
    api = apis[provider]
    client = PROVIDERS[provider].api(http, ModelEndpoint(api.url, model, "k"), RetryPolicy())

    for _ in range(2):
        await client.complete(replace(QUESTION, effort="none"), print)

    assert (lowest in api.sent, len(api.declined)) == (True, 2)


@pytest.mark.parametrize(
    ("given", "price"),
    [
        ({"llm_provider": "anthropic", "llm_model": "claude-opus-5-6"}, 20),
        ({"llm_provider": "openai", "llm_model": "gpt-6.2-sol"}, 10),
        ({"llm_provider": "xai", "llm_model": "no-such-model"}, None),
        ({"llm_base_url": "http://127.0.0.1:9/v1", "llm_model": "gpt-5.5-pro"}, 180),
        ({"llm_base_url": "http://127.0.0.1:9/v1", "llm_model": "gpt-3.5-turbo"}, None),
    ],
)
async def test_the_published_list_prices_what_the_catalogue_lacks(given, price):
    async with open_models(Environment(llm_api_key="k", **given)) as models:
        assert models.default.info.output_price == price


async def test_older_models_think_on_a_budget(server, client):
    request = replace(QUESTION, max_tokens=4000, temperature=0.5, effort="medium")
    server.will_send(stream(ENDED["anthropic"]), stream(ENDED["gemini"]))

    await client("anthropic", "claude-haiku-4-5-20251001").complete(request, print)
    await client("gemini", "gemini-2.5-flash").complete(request, print)

    claude, gemini = server.bodies
    assert (claude["thinking"], claude.get("temperature")) == ({"type": "enabled", "budget_tokens": 2000}, None)
    assert gemini["generationConfig"]["thinkingConfig"] == {"includeThoughts": True, "thinkingBudget": 2000}


async def test_model_lists_give_sizes_and_no_prices(server, client):
    gemini = {"name": "models/new", "inputTokenLimit": 9000, "supportedGenerationMethods": ["generateContent"]}
    server.will_send(document({"data": [{"id": "new", "max_input_tokens": 9000}]}), document({"models": [gemini]}))

    for provider in ("anthropic", "gemini"):
        info = (await client(provider).list_models())["new"]
        assert (info.context_tokens, info.input_price) == (9000, None)


def test_every_shipped_entry_is_valid():
    catalogue = ModelCatalogue()

    kinds = {catalogue.find(provider, name).kind for provider in PROVIDERS for name in catalogue.names(provider)}

    assert kinds == {"text", "embedding"}


@pytest.mark.parametrize("given", [{"llm_provider": "DeepSeek"}, {"llm_base_url": "https://api.deepseek.com/"}])
async def test_a_preset_is_known_by_its_name_or_its_address(given):
    async with open_models(Environment(llm_model="deepseek-v4-pro", llm_api_key="k", **given)) as models:
        assert models.default.info.needs_reasoning_back
        assert models.offered() == ["deepseek/deepseek-v4-pro"]
