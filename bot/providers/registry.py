"""Lists the model providers that Kith knows, each with its address and its client."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import httpx

from bot.providers.anthropic import AnthropicDialect
from bot.providers.compatible import OPENAI_URL, OpenAICompatibleModel
from bot.providers.dialect import ApiDialect
from bot.providers.gemini import GeminiDialect
from bot.providers.ollama import OllamaDialect
from bot.providers.openai import ChatCompletionsDialect
from bot.providers.streaming import ModelEndpoint, RetryPolicy, StreamingModel


@dataclass(frozen=True)
class ModelProvider:
    """A company or a program that serves models: its name, its usual address, and how to build a client for it."""

    name: str
    api: Callable[[httpx.AsyncClient, ModelEndpoint, RetryPolicy], StreamingModel]
    base_url: str
    is_hosted: bool = True  # otherwise people run it themselves, and it needs no key


def _hosted(name: str, base_url: str, dialect: type[ApiDialect] = ChatCompletionsDialect) -> ModelProvider:
    return ModelProvider(name, partial(StreamingModel, dialect=dialect), base_url)


PROVIDERS: Mapping[str, ModelProvider] = {
    provider.name: provider
    for provider in (
        ModelProvider("openai", OpenAICompatibleModel, OPENAI_URL),
        _hosted("anthropic", "https://api.anthropic.com/v1", AnthropicDialect),
        _hosted("gemini", "https://generativelanguage.googleapis.com/v1beta", GeminiDialect),
        _hosted("openrouter", "https://openrouter.ai/api/v1"),
        _hosted("deepseek", "https://api.deepseek.com/v1"),
        _hosted("groq", "https://api.groq.com/openai/v1"),
        _hosted("mistral", "https://api.mistral.ai/v1"),
        _hosted("xai", "https://api.x.ai/v1"),
        _hosted("cerebras", "https://api.cerebras.ai/v1"),
        _hosted("together", "https://api.together.ai/v1"),
        _hosted("fireworks", "https://api.fireworks.ai/inference/v1"),
        ModelProvider(
            "ollama",
            partial(OpenAICompatibleModel, dialect=OllamaDialect),
            "http://localhost:11434/v1",
            is_hosted=False,
        ),
        ModelProvider("lmstudio", OpenAICompatibleModel, "http://localhost:1234/v1", is_hosted=False),
    )
}


def provider_at(base_url: str) -> ModelProvider:
    """The hosted provider at this address. Any other server is taken to speak as OpenAI does."""
    hosted = {each.base_url.removesuffix("/v1"): each for each in PROVIDERS.values() if each.is_hosted}
    return hosted.get(base_url.removesuffix("/v1"), PROVIDERS["openai"])
