"""All the providers that exist. Each module lists its own in `PROVIDERS`."""

from collections.abc import Mapping

from bot.providers import anthropic, gemini, openai
from bot.providers.provider import Provider

PROVIDERS: Mapping[str, Provider] = {
    provider.name: provider for module in (openai, anthropic, gemini) for provider in module.PROVIDERS
}


def provider_at(base_url: str) -> Provider:
    """The hosted provider at this address. Any other server is taken to speak as OpenAI does."""
    hosted = {each.base_url.removesuffix("/v1"): each for each in PROVIDERS.values() if each.is_hosted}
    return hosted.get(base_url.removesuffix("/v1"), PROVIDERS["openai"])
