"""Finds model servers, and asks them for their models."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import urlsplit

from bot.plugins.discovery import BrokenPlugin
from bot.plugins.plugin import Plugin
from bot.providers.catalogue import LearnedModelInfo, ModelInfo
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.registry import PROVIDERS, ModelProvider
from bot.providers.streaming import base_url_of
from init.setup.settings import environment_of, require_portable
from init.wiring.models import open_models
from locales import SetupError

HOST_VARIABLES = {"ollama": "OLLAMA_HOST", "lmstudio": "LMSTUDIO_HOST"}
DETECTING_SECONDS, LISTING_SECONDS = 3, 30
# Most lists give only names, with every kind of model among them.
NOT_FOR_TEXT = re.compile(
    r"embed|rerank|moderation|whisper|transcribe|tts|audio|realtime|image|dall-e|sora|video", re.IGNORECASE
)


@dataclass(frozen=True)
class ModelServer:
    """A provider's API or a self-hosted server that set-up can offer, with its address and key."""

    provider: str
    url: str = ""  # empty for the provider's own
    key: str = field(default="", repr=False, compare=False)
    providers: Mapping[str, ModelProvider] = field(default_factory=lambda: PROVIDERS, repr=False, compare=False)

    @classmethod
    def at(
        cls, provider: str, url: str, key: str = "", providers: Mapping[str, ModelProvider] = PROVIDERS
    ) -> "ModelServer":
        base = base_url_of(url)
        return cls(
            provider, "" if provider in providers and base == providers[provider].base_url else base, key, providers
        )

    @property
    def address(self) -> str:
        return self.url or self.providers[self.provider].base_url

    @property
    def is_hosted(self) -> bool:
        return not self.url and self.providers[self.provider].is_hosted

    @property
    def is_from_a_plugin(self) -> bool:
        return self.provider in self.providers.keys() - PROVIDERS.keys()

    def variables(self, model: str) -> dict[str, str]:
        return {"LLM_PROVIDER": self.provider, "LLM_BASE_URL": self.url, "LLM_MODEL": model, "LLM_API_KEY": self.key}


def usual_server(provider: str) -> ModelServer:
    """Return where Ollama or LM Studio should be. Both variables are read as Ollama reads its own."""
    usual = urlsplit(PROVIDERS[provider].base_url)
    if not (host := os.environ.get(HOST_VARIABLES[provider], "").strip(" \"'").rstrip("/")):
        return ModelServer(provider)
    if "://" not in host:
        authority, slash, path = host.partition("/")
        port = "" if re.search(r":\d+$", authority) else f":{usual.port}"
        host = f"http://{authority}{port}{slash}{path}"
    host = re.sub(r"//(0\.0\.0\.0|\[::\]|)(?=:)", "//localhost", host)  # these say where to listen, not where to call
    return ModelServer.at(provider, host.removesuffix(usual.path) + usual.path)


async def running_servers() -> list[ModelServer]:
    async def answers(server: ModelServer) -> bool:
        try:
            return await text_models(server, seconds=DETECTING_SECONDS) is not None
        except (ModelError, SetupError):
            return False

    servers = [usual_server(provider) for provider in HOST_VARIABLES]
    return [
        server for server, found in zip(servers, await asyncio.gather(*map(answers, servers)), strict=True) if found
    ]


async def text_models(
    server: ModelServer, plugins: Sequence[Plugin | BrokenPlugin] = (), seconds: float = LISTING_SECONDS
) -> dict[str, ModelInfo] | None:
    """Return the listed models that can chat today, or None if there is no list. Raises `ModelError`, `SetupError`."""
    require_portable(server.url)
    async with open_models(environment_of(server.variables(model="none")).extended({}, plugins)) as models:
        [account] = models.accounts.values()
        try:
            async with asyncio.timeout(seconds):
                listing = await account.fetch_listing()
        except TimeoutError:
            raise ModelError(ModelErrorKind.UNREACHABLE, "timeout") from None
        except ModelError as error:
            if error.kind not in (ModelErrorKind.NOT_FOUND, ModelErrorKind.REJECTED):
                raise
            if not account.provider.models:
                return None
            listing = {}
        account.learn(LearnedModelInfo(listed=listing))
        offered = {*listing, *account.provider.models}
        listed = {name: account.info(name) for name in account.text_models() if name in offered}
    return {name: info for name, info in listed.items() if _can_chat(name, info)}


def _can_chat(name: str, info: ModelInfo) -> bool:
    is_retired = info.retires_on is not None and info.retires_on <= datetime.now(UTC).date()
    return not is_retired and (info.kind == "text" or not NOT_FOR_TEXT.search(name))
