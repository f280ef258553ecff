"""Declares a plugin's model providers, import formats and platforms, which are needed before the bot is assembled."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from bot.plugins.callbacks import require_hook
from bot.plugins.platform_spec import PlatformSpec
from bot.plugins.text_platform import TextPlatform, spec_of
from bot.providers.catalogue import ModelListing
from bot.providers.function_model import FunctionModel, ProviderFunction
from bot.providers.registry import ModelProvider, hosted_provider
from bot.transfer.chat_log import ChatLogReader, ReadFunction
from bot.transfer.formats import ImportFormat

P = TypeVar("P", bound=TextPlatform)


@dataclass(kw_only=True)
class Integrations(ABC):
    """The part of `Plugin` that connects Kith to other services."""

    providers: list[ModelProvider] = field(default_factory=list)
    import_formats: list[ImportFormat] = field(default_factory=list)
    platforms: list[PlatformSpec] = field(default_factory=list)

    def provider(
        self, name: str, *, base_url: str = "", models: ModelListing | None = None, takes_own_keys: bool = False
    ) -> Callable[[ProviderFunction], ProviderFunction]:
        """Declare `async def complete(call: ProviderCall) -> Completion | str` as a model provider.

        `takes_own_keys` lets groups and members bring their own key and address. Set it only if the function pays with
        `call.endpoint.api_key` alone, and connects through `call.http` alone.
        """
        if callable(name):
            raise TypeError('a provider needs a name, as in `@plugin.provider("name")`')

        def declare(function: ProviderFunction) -> ProviderFunction:
            require_hook(function, "call: ProviderCall")
            api = partial(FunctionModel, function)
            self.providers.append(
                ModelProvider(name, api, base_url, models=models or {}, takes_own_keys=takes_own_keys)
            )
            return function

        return declare

    def compatible_provider(self, name: str, base_url: str, *, models: ModelListing | None = None) -> None:
        """Declare a provider that speaks OpenAI's chat completions."""
        self.providers.append(hosted_provider(name, base_url, models=models))

    def import_format(
        self, name: str, *, recognises: Callable[[bytes], object], title: str = "", platform: str = ""
    ) -> Callable[[ReadFunction], ReadFunction]:
        """Declare a function that yields a file's `ImportedMessage`s as an import format.

        `recognises` gets the file's first 64 KiB. With `platform`, the chats and people are those of that platform.
        """

        def declare(function: ReadFunction) -> ReadFunction:
            reader = partial(ChatLogReader, platform or f"{name}-export", recognises, function)
            self.import_formats.append(ImportFormat(name, lambda options: reader(options.zone)))
            self._describe(f"transfer.format.{name}", title or name)
            return function

        return declare

    def platform(self, kind: type[P]) -> type[P]:
        """Declare a subclass of `TextPlatform` as a platform."""
        self.platforms.append(spec_of(kind))
        return kind

    @abstractmethod
    def _describe(self, key: str, text: str) -> None: ...
