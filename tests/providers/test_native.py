"""What is particular to each API, and what the operator's settings come to."""

import json
from dataclasses import replace

import pytest

from bot.core.prompt import Image, PromptMessage, merge_runs
from bot.providers.catalogue import Catalogue
from bot.providers.errors import Fault, ModelError
from bot.providers.model import Finish, ModelRequest
from bot.providers.registry import PROVIDERS
from bot.providers.streaming import Endpoint, Patience
from init.environment import Environment
from init.models import check_replies, open_models
from locales import Catalog, SetupError
from tests.support.model import Refuses

from .wire import QUESTION, document, event, refusal, stream

ENDED = {
    "anthropic": event({"type": "message_stop"}),
    "gemini": event({"candidates": [{"finishReason": "STOP"}]}),
    "openai": b"data: [DONE]\n\n",
}


@pytest.fixture
def client(http, server, pauses):
    def client(provider, model="some-model"):
        return PROVIDERS[provider].api(
            http, Endpoint(server.url, model, "k", Catalogue().find(provider, model)), Patience()
        )

    return client


@pytest.mark.parametrize(
    ("provider", "encoded"),
    [
        ("anthropic", {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}}),
        ("gemini", {"inlineData": {"mimeType": "image/png", "data": "cG5n"}}),
        ("openai", {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}),
    ],
)
async def test_images_survive_merging_and_are_sent_in_the_providers_form(server, client, provider, encoded):
    server.will_send(stream(ENDED[provider]))
    messages = merge_runs([PromptMessage("user", text, images=(Image("image/png", b"png"),)) for text in "ab"])

    await client(provider).complete(ModelRequest(messages, 10), print)

    assert json.dumps(server.bodies[0]).count(json.dumps(encoded)) == 2


@pytest.mark.parametrize(
    ("provider", "last", "finish"),
    [
        ("anthropic", {"type": "message_delta", "delta": {"stop_reason": "refusal"}}, Finish.FILTERED),
        ("anthropic", {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}, Finish.LENGTH),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}, Finish.FILTERED),
        ("gemini", {"candidates": [{"finishReason": "MAX_TOKENS"}]}, Finish.LENGTH),
    ],
)
async def test_an_early_end_is_told_apart(server, client, provider, last, finish):
    server.will_send(stream(event({"type": "something_new"}), event(last)))

    assert (await client(provider).complete(QUESTION, print)).finish is finish


@pytest.mark.parametrize(
    ("provider", "answer", "fault"),
    [
        ("anthropic", stream(event({"type": "error", "error": {"type": "overloaded_error"}})), Fault.SERVER),
        ("anthropic", stream(event({"type": "error", "error": {"type": "rate_limit_error"}})), Fault.RATE_LIMITED),
        ("anthropic", refusal(400, "Your credit balance is too low to access the API."), Fault.NO_CREDIT),
        ("gemini", stream(event({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED"}})), Fault.RATE_LIMITED),
        ("gemini", stream(event({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})), Fault.SERVER),
    ],
)
async def test_failures_are_sorted(server, client, provider, answer, fault):
    server.will_send(answer)

    with pytest.raises(ModelError, match=f"^{fault}"):
        await client(provider).complete(QUESTION, print)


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
    catalogue = Catalogue()

    kinds = {catalogue.find(provider, name).kind for provider in PROVIDERS for name in catalogue.names(provider)}

    assert kinds == {"text", "embedding", "image"}


@pytest.mark.parametrize("given", [{"llm_provider": "DeepSeek"}, {"llm_base_url": "https://api.deepseek.com/"}])
async def test_a_preset_is_known_by_its_name_or_its_address(given):
    async with open_models(Environment(llm_model="deepseek-v4-pro", llm_api_key="k", **given)) as models:
        assert models.default.info.needs_reasoning_back
        assert models.offered() == ["deepseek/deepseek-v4-pro"]


async def test_the_doctor_tries_every_key_and_quotes_none(apis):
    api, texts = apis["anthropic"], Catalog().default
    api.refused_keys = {"second": Refuses(401)}
    given = {"llm_provider": "anthropic", "llm_base_url": api.url, "llm_model": api.model}

    with pytest.raises(SetupError) as failed:
        await check_replies(Environment(llm_api_key="first,second", **given), texts)
    with pytest.raises(SetupError) as malformed:
        await check_replies(Environment(llm_more_keys="sk-bare", **given), texts)

    assert "with key 2: The model's provider refuses the key" in failed.value.explain(texts)
    assert "sk-bare" not in malformed.value.explain(texts)
