"""Finds out which program serves an address, and what it says of one model. Such servers are in no catalogue."""

import contextlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import orjson

from bot.providers.catalogue import UNKNOWN, ModelInfo, to_listing, valid_model_info
from bot.providers.dialect import MALFORMED, ApiDialect, Json
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.ollama import OllamaDialect, server_root
from bot.providers.openai import ChatCompletionsDialect, read_model_list
from tools.addresses import is_on_own_network

Fetch = Callable[[str, Json | None], Awaitable[bytes]]  # a GET, or with a body a POST
FREE = {"input_price": 0, "output_price": 0}
OLLAMA_BANNER = b"Ollama is running"
DEFAULT_CONTEXT = 4096  # with which Ollama and LM Studio load a model, unless they are told otherwise
ABSENT = (
    ModelErrorKind.NOT_FOUND,
    ModelErrorKind.REJECTED,
    ModelErrorKind.UNAUTHORISED,
)  # what servers answer for a route that they lack


@dataclass(frozen=True)
class ServedModelInfo:
    """What a probed server says of one model, and which dialect the server needs."""

    dialect: type[ApiDialect] | None = None  # None: the program is none that Kith knows
    info: ModelInfo = UNKNOWN
    token_limit: int | None = None  # which no setting of ours can raise


@dataclass(frozen=True)
class ModelServerProbe:
    """Recognises Ollama, llama.cpp, LM Studio, vLLM and the like, and asks for a model's size and abilities."""

    fetch: Fetch
    base_url: str
    model: str

    async def identify(self, *, expects_ollama: bool) -> ServedModelInfo:
        """Find out which program the server is, and what it says of the model. Raises `ModelError`."""
        try:
            listing = await self._document(f"{self.base_url.rstrip('/')}/models")
            match next((entry.get("owned_by") for entry in listing.get("data") or ()), None):
                case "llamacpp":
                    return await self._llama_cpp()
                case "organization_owner":
                    return await self._lm_studio()
                case "vllm" | "sglang":
                    return self._vllm(listing)
                case "koboldcpp" | "tabbyAPI":
                    return ServedModelInfo(
                        ChatCompletionsDialect, self._listed(listing).overlaid(valid_model_info(FREE))
                    )
            if expects_ollama and "models" not in await self._document(f"{self._root}/api/tags"):
                return ServedModelInfo(
                    ChatCompletionsDialect, ModelInfo(context_tokens=DEFAULT_CONTEXT)
                )  # a proxy passes on only /v1
            if expects_ollama or await self._body(f"{self._root}/") == OLLAMA_BANNER:
                return await self._ollama()
            return ServedModelInfo(info=self._listed(listing))
        except (*MALFORMED, ValueError):
            return ServedModelInfo()

    async def _ollama(self) -> ServedModelInfo:
        shown = await self._document(f"{self._root}/api/show", {"model": self.model}) if self.model else {}
        details, capabilities = shown.get("model_info") or {}, shown.get("capabilities")
        family = details.get("general.architecture")
        running = (await self._document(f"{self._root}/api/ps")).get("models") or ()
        sizes = [each.get("context_length", 0) for each in running if self._is_named(each["name"])]
        sizes += map(int, re.findall(r"^num_ctx\s+(\d+)", shown.get("parameters", ""), re.MULTILINE))
        fields = {
            "context_tokens": details.get(f"{family}.context_length"),
            "loaded_tokens": max(sizes, default=None),
            "efforts": ("low", "medium", "high") if family == "gptoss" else None,
        }
        if capabilities:
            fields |= {"calls_tools": "tools" in capabilities, "sees_images": "vision" in capabilities}
            fields |= {"reasoning": "effort" if "thinking" in capabilities else "none"}
        info = valid_model_info(fields | FREE)
        return ServedModelInfo(OllamaDialect, info, info.context_tokens)

    async def _llama_cpp(self) -> ServedModelInfo:
        properties = await self._document(f"{self._root}/props?model={quote(self.model, safe='')}")
        fields = {
            "context_tokens": properties.get("default_generation_settings", {}).get("n_ctx"),  # of one request
            "sees_images": properties.get("modalities", {}).get("vision"),
            "calls_tools": properties.get("chat_template_caps", {}).get("supports_tools"),
            "thinking_switch": "chat_template_kwargs",
        }
        info = valid_model_info(fields | FREE)
        return ServedModelInfo(ChatCompletionsDialect, info, info.context_tokens)

    def _vllm(self, listing: Json) -> ServedModelInfo:
        """Describe a model on vLLM.

        Paid services run it too, so it counts as free only on the operator's own network.
        """
        fields = {"thinking_switch": "chat_template_kwargs", **(FREE if is_on_own_network(self.base_url) else {})}
        info = self._listed(listing).overlaid(valid_model_info(fields))
        return ServedModelInfo(ChatCompletionsDialect, info, info.context_tokens)

    async def _lm_studio(self) -> ServedModelInfo:
        entry: Json = {}
        for each in (await self._document(f"{self._root}/api/v1/models")).get("models") or ():
            if self.model in (each["key"], *(instance["id"] for instance in each["loaded_instances"])):
                entry = each
        loaded = min((each["config"]["context_length"] for each in entry.get("loaded_instances", ())), default=None)
        fields = {
            "context_tokens": loaded or DEFAULT_CONTEXT,
            "sees_images": entry.get("capabilities", {}).get("vision"),
        }
        limit = valid_model_info({"context_tokens": loaded or entry.get("max_context_length")}).context_tokens
        return ServedModelInfo(ChatCompletionsDialect, valid_model_info(fields | FREE), limit)

    @property
    def _root(self) -> str:
        return server_root(self.base_url)

    def _is_named(self, name: str) -> bool:
        return name in (self.model, f"{self.model}:latest")

    def _listed(self, listing: Json) -> ModelInfo:
        return to_listing(read_model_list(listing)).get(self.model, UNKNOWN)

    async def _document(self, url: str, body: Json | None = None) -> Any:
        """Fetch a JSON document, which is empty if the server has nothing at that address."""
        with contextlib.suppress(orjson.JSONDecodeError):
            return orjson.loads(await self._body(url, body))
        return {}

    async def _body(self, url: str, body: Json | None = None) -> bytes:
        try:
            return await self.fetch(url, body)
        except ModelError as error:
            if error.kind in ABSENT:
                return b""
            raise
