"""Starts the local model's server when it is first needed, and again if it dies."""

import asyncio
import contextlib
import importlib.util
import secrets
import sys
from dataclasses import replace

import httpx
import orjson

from bot.providers.catalogue import ModelInfo
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import Completion, ModelRequest, OnText
from bot.providers.openai import ChatCompletionsDialect
from bot.providers.streaming import ModelEndpoint, RetryPolicy, StreamingModel
from locales import SetupError

NEEDED_MODULES = ("xllamacpp", "huggingface_hub", "gguf")
TINY_MODEL_BYTES = 1 << 30
DEFAULT_CONTEXT_TOKENS = 2048  # a CPU reads about a hundred tokens a second, so the prompt is kept short


class LocalModel:
    """A `LanguageModel` that runs on this machine, in a llama.cpp server that it starts as a child process."""

    def __init__(
        self, http: httpx.AsyncClient, source: str, context_tokens: int | None, retry_policy: RetryPolicy
    ) -> None:
        self.name = source
        self.context_tokens: int | None = context_tokens or DEFAULT_CONTEXT_TOKENS
        self._http, self._retry_policy = http, retry_policy
        self._starting = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._client: StreamingModel | None = None
        self.calls_tools = True
        self.is_tiny = self.sees_images = False
        self.info = ModelInfo(kind="text", context_tokens=self.context_tokens, input_price=0, output_price=0)

    async def prepare(self) -> None:
        await self._running_client()

    async def refresh(self) -> None:
        """Do nothing, since its size and abilities are known once it has started."""

    async def check(self) -> None:
        await (await self._running_client()).check()

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        try:
            client = await self._running_client()
        except SetupError as error:
            raise ModelError(ModelErrorKind.UNREACHABLE, f"{error.key} {error.values}") from error
        return await client.complete(request if self.calls_tools else replace(request, tools=()), on_text)

    async def close(self) -> None:
        process, self._process, self._client = self._process, None, None
        if process and process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()  # it keeps no state
            await process.communicate()

    async def _running_client(self) -> StreamingModel:
        async with self._starting:
            if not (self._client and self._process and self._process.returncode is None):
                await self.close()
                self._client = await self._start()
            return self._client

    async def _start(self) -> StreamingModel:
        if not all(map(importlib.util.find_spec, NEEDED_MODULES)):
            raise SetupError("operator.local.not_installed")
        pipe, key = asyncio.subprocess.PIPE, secrets.token_urlsafe()
        self._process = process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "bot.providers.local.server", stdin=pipe, stdout=pipe
        )
        assert process.stdin is not None
        assert process.stdout is not None
        process.stdin.write(orjson.dumps({"source": self.name, "context": self.context_tokens, "key": key}) + b"\n")
        if not (line := await process.stdout.readline()):
            raise SetupError("operator.local.unloadable", source=self.name, cause=f"exit {await process.wait()}")
        report = orjson.loads(line)
        if "error" in report:
            raise SetupError(report["error"], **report["values"])
        self.calls_tools, self.is_tiny = report["knows_tools"], report["bytes"] < TINY_MODEL_BYTES
        endpoint = ModelEndpoint(
            f"{report['url']}/v1", self.name, key, ModelInfo(thinking_switch="chat_template_kwargs")
        )
        return StreamingModel(self._http, endpoint, self._retry_policy, ChatCompletionsDialect)
