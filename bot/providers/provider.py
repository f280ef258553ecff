"""How a provider describes itself."""

from collections.abc import Callable
from dataclasses import dataclass

import httpx

from bot.providers.streaming import ModelEndpoint, RetryPolicy, StreamingModel


@dataclass(frozen=True)
class ModelProvider:
    name: str
    api: Callable[[httpx.AsyncClient, ModelEndpoint, RetryPolicy], StreamingModel]
    base_url: str
    is_hosted: bool = True  # otherwise people run it themselves, and it needs no key
