"""Talks to OpenAI or to any compatible server, whose address alone does not tell which dialect it needs."""

import asyncio
import math
import re

import httpx

from bot.providers.catalogue import OPENAI_MODEL
from bot.providers.dialect import ApiDialect
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.ollama import OllamaDialect
from bot.providers.openai import WANTS_RESPONSES, ChatCompletionsDialect
from bot.providers.responses import OpenAIResponsesDialect
from bot.providers.server_probe import ModelServerProbe, ServedModelInfo
from bot.providers.streaming import ModelEndpoint, RetryPolicy, StreamingModel

OPENAI_URL = "https://api.openai.com/v1"
PROBE_SECONDS = 5
FRESH_SECONDS = 60  # people load a model again with another context
NO_SUCH_ROUTE = (404, 405, 501)
WANTS_CHAT = re.compile(r"not supported (with|in|on) the (v1/)?responses", re.I)


class OpenAICompatibleModel(StreamingModel):
    """A model client that probes its server and picks a dialect for it.

    It uses Responses for OpenAI's models, Ollama's own API for Ollama, and chat completions for the rest.
    """

    def __init__(
        self,
        http: httpx.AsyncClient,
        endpoint: ModelEndpoint,
        retry_policy: RetryPolicy,
        dialect: type[ApiDialect] | None = None,
    ) -> None:
        is_openai = endpoint.base_url == OPENAI_URL
        usual = OpenAIResponsesDialect if is_openai or OPENAI_MODEL.match(endpoint.model) else ChatCompletionsDialect
        super().__init__(http, endpoint, retry_policy, dialect or usual)
        self._dialects = {type(self._dialect): self._dialect}  # each keeps what it has learned
        self._probe, self._probing = ModelServerProbe(self._fetch, endpoint.base_url, endpoint.model), asyncio.Lock()
        self._expects_ollama, self._probe_at = dialect is OllamaDialect, math.inf if is_openai else -math.inf

    def _change_dialect(self, error: ModelError, tried: set[ApiDialect]) -> bool:
        if isinstance(self._dialect, OpenAIResponsesDialect) and (
            error.status in NO_SUCH_ROUTE or WANTS_CHAT.search(error.detail)
        ):
            self._use_dialect(ChatCompletionsDialect)
            return True
        if WANTS_RESPONSES.search(error.detail) and self._dialects.get(OpenAIResponsesDialect) not in tried:
            self._use_dialect(OpenAIResponsesDialect)
            return True
        return False

    async def _identify(self) -> None:
        """Ask the server what it is, if that is due. Raises `ModelError` only if it cannot be reached."""
        loop = asyncio.get_running_loop()
        if loop.time() < self._probe_at:
            return
        async with self._probing:
            if loop.time() < self._probe_at:
                return
            try:
                async with asyncio.timeout(PROBE_SECONDS):
                    served = await self._probe.identify(expects_ollama=self._expects_ollama)
            except (ModelError, TimeoutError) as error:
                if isinstance(error, ModelError) and error.kind is ModelErrorKind.UNREACHABLE:
                    raise
                self._probe_at = loop.time() + PROBE_SECONDS  # it may still be loading
            else:
                self._learn(served)
                self._probe_at = loop.time() + FRESH_SECONDS if served.dialect else math.inf

    def _learn(self, served: ServedModelInfo) -> None:
        info = self._endpoint.info.overlaid(served.info).overlaid(self._endpoint.overrides)
        if served.token_limit and served.token_limit < (info.context_tokens or math.inf):
            info = info.model_copy(update={"context_tokens": served.token_limit})
        self._is_self_hosted = served.dialect is not None
        self._use_dialect(served.dialect or type(self._dialect))
        for dialect in self._dialects.values():
            dialect.info = info

    def _use_dialect(self, kind: type[ApiDialect]) -> None:
        self._dialect = self._dialects.setdefault(kind, kind(self.name, self.info))
