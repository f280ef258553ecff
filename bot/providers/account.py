"""Defines an account at a model provider: its address, its API keys, and who pays for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import httpx

from bot.core.clock import Clock
from bot.providers.catalogue import OPENAI_MODEL, UNKNOWN, LearnedModelInfo, ModelCatalogue, ModelInfo, ModelListing
from bot.providers.chain import ModelChainLink
from bot.providers.circuit_breaker import CircuitBreaker
from bot.providers.key_rotation import KeyRotatingModel
from bot.providers.model import ProviderClient
from bot.providers.price_list import published_model_info
from bot.providers.registry import ModelProvider
from bot.providers.streaming import ModelEndpoint, RetryPolicy
from repositories.spending.records import Payer

LINKS_KEPT = 64


@dataclass(frozen=True)
class ProviderCredentials:
    """A provider's address and its API keys, kept together so that no key is sent to another address."""

    provider: ModelProvider
    base_url: str = field(repr=False)
    keys: Sequence[str] = field(repr=False)


@dataclass(frozen=True)
class ProviderDependencies:
    """The HTTP client, retry policy, catalogue and clock that every provider account is built with."""

    http: httpx.AsyncClient
    retry_policy: RetryPolicy
    catalogue: ModelCatalogue
    clock: Clock


class ProviderAccount:
    """An account at one provider. It knows the models there, and builds a client for each of them."""

    def __init__(
        self, name: str, payer: Payer, credentials: ProviderCredentials, dependencies: ProviderDependencies
    ) -> None:
        self.name, self.payer, self.provider = name, payer, credentials.provider
        self._credentials, self._dependencies, self._learned = credentials, dependencies, LearnedModelInfo()
        self._keys = credentials.keys or [""]
        self._key_breakers = [CircuitBreaker(dependencies.clock) for _ in self._keys]
        self.pinned: dict[str, ModelInfo] = {}  # by the environment, which has the last word
        self.link = lru_cache(LINKS_KEPT)(self._link)  # a link keeps its breaker, and what its model refuses

    @property
    def learned(self) -> LearnedModelInfo:
        return self._learned

    @property
    def uses_official_url(self) -> bool:
        return self.provider.is_hosted and self._credentials.base_url == self.provider.base_url

    def learn(self, learned: LearnedModelInfo) -> None:
        if learned != self._learned:
            self._learned = learned
            self.link.cache_clear()

    def info(self, model: str) -> ModelInfo:
        found = self._dependencies.catalogue.find(self.provider.name, model, self._learned)
        if declared := self.provider.models.get(model):
            found = declared.overlaid(found)
        if found.input_price is None and self._has_list_prices(model):
            found = published_model_info(self.provider.name, model).overlaid(found)
        return found.overlaid(self.pinned.get(model, UNKNOWN))

    def text_models(self) -> list[str]:
        shipped = self._dependencies.catalogue.names(self.provider.name) if self.uses_official_url else []
        names = dict.fromkeys(
            [*self.pinned, *self._learned.registered, *shipped, *self.provider.models, *self._learned.listed]
        )
        return [name for name in names if self.info(name).kind in ("text", None)]

    def clients(self, model: str) -> list[ProviderClient]:
        """Build a client of the model for each of the account's keys."""
        dependencies, address, is_private = (
            self._dependencies,
            self._credentials.base_url,
            self.payer is not Payer.OPERATOR,
        )
        overrides = self._learned.registered.get(model, UNKNOWN).overlaid(self.pinned.get(model, UNKNOWN))
        endpoints = (ModelEndpoint(address, model, key, self.info(model), is_private, overrides) for key in self._keys)
        return [self.provider.api(dependencies.http, endpoint, dependencies.retry_policy) for endpoint in endpoints]

    async def fetch_listing(self) -> ModelListing:
        """Ask the provider for its list of models. Raises `ModelError`."""
        return await self.clients("")[0].list_models()

    def _has_list_prices(self, model: str) -> bool:
        """Whether published prices apply to the model.

        The provider `openai` also stands for any compatible server, whose models may be called anything.
        """
        return self.provider.name != "openai" or self.uses_official_url or bool(OPENAI_MODEL.match(model))

    def _link(self, model: str) -> ModelChainLink:
        rotating = KeyRotatingModel(self.clients(model), self._key_breakers)
        return ModelChainLink(f"{self.name}/{model}", rotating, self.payer, CircuitBreaker(self._dependencies.clock))
