"""The client for OpenAI and for any server that takes its place, where the address alone does not tell the dialect."""

import asyncio
import math
import re

import httpx

from bot.providers.catalogue import OPENAI_MODEL
from bot.providers.dialect import Dialect
from bot.providers.errors import Fault, ModelError
from bot.providers.ollama import OllamaChat
from bot.providers.openai import WANTS_RESPONSES, ChatCompletions
from bot.providers.responses import Responses
from bot.providers.servers import Served, ServerProbe
from bot.providers.streaming import Endpoint, RetryPolicy, StreamingModel

OPENAI_URL = "https://api.openai.com/v1"
PROBE_SECONDS = 5
FRESH_SECONDS = 60  # people load a model again with another context
NO_SUCH_ROUTE = (404, 405, 501)
WANTS_CHAT = re.compile(r"not supported (with|in|on) the (v1/)?responses", re.I)


class CompatibleModel(StreamingModel):
    """Speaks Responses to OpenAI's models, Ollama's own API to Ollama, and chat completions to the rest."""

    def __init__(
        self,
        http: httpx.AsyncClient,
        endpoint: Endpoint,
        retry_policy: RetryPolicy,
        dialect: type[Dialect] | None = None,
    ) -> None:
        is_openai = endpoint.base_url == OPENAI_URL
        usual = Responses if is_openai or OPENAI_MODEL.match(endpoint.model) else ChatCompletions
        super().__init__(http, endpoint, retry_policy, dialect or usual)
        self._dialects = {type(self._dialect): self._dialect}  # each keeps what it has learned
        self._probe, self._probing = ServerProbe(self._fetch, endpoint.base_url, endpoint.model), asyncio.Lock()
        self._expects_ollama, self._probe_at = dialect is OllamaChat, math.inf if is_openai else -math.inf

    def _change_dialect(self, error: ModelError, tried: set[Dialect]) -> bool:
        if isinstance(self._dialect, Responses) and (error.status in NO_SUCH_ROUTE or WANTS_CHAT.search(error.detail)):
            self._speak(ChatCompletions)
            return True
        if WANTS_RESPONSES.search(error.detail) and self._dialects.get(Responses) not in tried:
            self._speak(Responses)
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
                if isinstance(error, ModelError) and error.fault is Fault.UNREACHABLE:
                    raise
                self._probe_at = loop.time() + PROBE_SECONDS  # it may still be loading
            else:
                self._learn(served)
                self._probe_at = loop.time() + FRESH_SECONDS if served.dialect else math.inf

    def _learn(self, served: Served) -> None:
        info = self._endpoint.info.overlaid(served.info).overlaid(self._endpoint.overrides)
        if served.token_limit and served.token_limit < (info.context_tokens or math.inf):
            info = info.model_copy(update={"context_tokens": served.token_limit})
        self._is_self_hosted = served.dialect is not None
        self._speak(served.dialect or type(self._dialect))
        for dialect in self._dialects.values():
            dialect.info = info

    def _speak(self, kind: type[Dialect]) -> None:
        self._dialect = self._dialects.setdefault(kind, kind(self.name, self.info))
