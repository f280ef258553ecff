"""Defines `ModelProvider`, and declares Kith's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import httpx

from bot.providers.anthropic import AnthropicDialect
from bot.providers.catalogue import ModelListing
from bot.providers.compatible import OPENAI_URL, OpenAICompatibleModel
from bot.providers.dialect import ApiDialect
from bot.providers.gemini import GeminiDialect
from bot.providers.model import ProviderClient
from bot.providers.ollama import OllamaDialect
from bot.providers.openai import ChatCompletionsDialect
from bot.providers.streaming import ModelEndpoint, RetryPolicy, StreamingModel


@dataclass(frozen=True)
class ModelProvider:
    """A company or a program that serves models: its name, its usual address, and how to build a client for it."""

    name: str
    api: Callable[[httpx.AsyncClient, ModelEndpoint, RetryPolicy], ProviderClient]
    base_url: str
    is_hosted: bool = True  # otherwise people run it themselves, and it needs no key
    models: ModelListing = field(default_factory=dict)  # what is known of them, besides the catalogue's
    takes_own_keys: bool = True  # a group or a member may bring a key and an address for it


def hosted_provider(
    name: str, base_url: str, dialect: type[ApiDialect] = ChatCompletionsDialect, models: ModelListing | None = None
) -> ModelProvider:
    return ModelProvider(name, partial(StreamingModel, dialect=dialect), base_url, models=models or {})


PROVIDERS: Mapping[str, ModelProvider] = {
    provider.name: provider
    for provider in (
        ModelProvider("openai", OpenAICompatibleModel, OPENAI_URL),
        hosted_provider("anthropic", "https://api.anthropic.com/v1", AnthropicDialect),
        hosted_provider("gemini", "https://generativelanguage.googleapis.com/v1beta", GeminiDialect),
        hosted_provider("openrouter", "https://openrouter.ai/api/v1"),
        hosted_provider("deepseek", "https://api.deepseek.com/v1"),
        hosted_provider("groq", "https://api.groq.com/openai/v1"),
        hosted_provider("mistral", "https://api.mistral.ai/v1"),
        hosted_provider("xai", "https://api.x.ai/v1"),
        hosted_provider("cerebras", "https://api.cerebras.ai/v1"),
        hosted_provider("together", "https://api.together.ai/v1"),
        hosted_provider("fireworks", "https://api.fireworks.ai/inference/v1"),
        ModelProvider(
            "ollama",
            partial(OpenAICompatibleModel, dialect=OllamaDialect),
            "http://localhost:11434/v1",
            is_hosted=False,
        ),
        ModelProvider("lmstudio", OpenAICompatibleModel, "http://localhost:1234/v1", is_hosted=False),
    )
}


def provider_at(base_url: str, providers: Mapping[str, ModelProvider]) -> ModelProvider:
    """The first hosted provider at this address. Any other server is taken to speak as OpenAI does."""
    hosted = (each for each in providers.values() if each.is_hosted and each.base_url)
    root = base_url.removesuffix("/v1")
    return next((each for each in hosted if each.base_url.removesuffix("/v1") == root), providers["openai"])
