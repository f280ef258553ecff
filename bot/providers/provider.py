"""How a provider describes itself."""

from dataclasses import dataclass

from bot.providers.streaming import StreamingModel


@dataclass(frozen=True)
class Provider:
    name: str
    api: type[StreamingModel]
    base_url: str
    is_hosted: bool = True  # otherwise people run it themselves, and it needs no key
