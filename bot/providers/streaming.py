"""What every streaming provider shares: the exchange itself, retries, and the idle deadline."""

import asyncio
import contextlib
import random
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import aiohttp
import httpx
import orjson
from httpx_sse import EventSource

from bot.core.log import Log
from bot.providers.errors import PASSING_FAULTS, Fault, ModelError, error_from_status
from bot.providers.model import Completion, ModelRequest, OnText

log = Log(__name__)
LARGEST_BODY = 1 << 20  # of a response that is not a stream
WIRE_ERRORS = (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, ValueError)  # the last: a port out of range


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    model: str
    api_key: str = field(default="", repr=False)
    context_tokens: int | None = None


@dataclass(frozen=True)
class Patience:
    idle_seconds: float = 90  # without progress; keep-alives are not progress
    retry_seconds: tuple[float, ...] = (0.5, 2, 5)
    longest_retry_after: float = 60
    trailer_seconds: float = 5  # for what follows a whole response, such as its usage and the end of the stream


class Decoder(Protocol):
    """Assembles one response."""

    @property
    def has_text(self) -> bool: ...

    @property
    def is_complete(self) -> bool:
        """Whether the provider has said that the response is whole."""

    def feed(self, data: str) -> bool:
        """Take one event's data, and return whether it was progress. Raises `ModelError`."""

    def completion(self) -> Completion: ...


class StreamingModel(ABC):
    is_tiny = False

    def __init__(self, http: httpx.AsyncClient, endpoint: Endpoint, patience: Patience) -> None:
        self._http, self._endpoint, self._patience = http, endpoint, patience
        self.name, self.context_tokens = endpoint.model, endpoint.context_tokens

    @abstractmethod
    def _headers(self) -> Mapping[str, str]: ...

    @abstractmethod
    def _encode(self, request: ModelRequest) -> tuple[str, Mapping[str, Any]]:
        """The path and the JSON body."""

    @abstractmethod
    def _decoder(self, on_text: OnText) -> Decoder: ...

    @abstractmethod
    def _adapt(self, error: ModelError, body: Mapping[str, Any]) -> bool:
        """Learn from the refusal of `body`, and return whether the next request will differ."""

    async def prepare(self) -> None:
        """A remote model needs no preparation."""
        return

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        pauses = iter(self._patience.retry_seconds)
        while True:
            decoder, (path, body) = self._decoder(on_text), self._encode(request)
            try:
                await self._stream(path, body, decoder, request.on_connected)
            except ModelError as error:
                if decoder.is_complete and error.fault in (Fault.CUT, Fault.STALLED):
                    return decoder.completion()  # only the trailer is missing
                if decoder.has_text:  # people have read it, so another try would say it twice
                    raise
                if not self._adapt(error, body):
                    await self._wait_to_retry(error, next(pauses, None))
            else:
                return decoder.completion()

    async def _wait_to_retry(self, error: ModelError, pause: float | None) -> None:
        asked = error.retry_after or 0
        if pause is None or error.fault not in PASSING_FAULTS or asked > self._patience.longest_retry_after:
            raise error
        log.debug("model_retry", fault=error.fault, cause=error.detail)
        await asyncio.sleep(max(asked, pause * random.uniform(0.75, 1.25)))

    async def _stream(
        self, path: str, body: Mapping[str, Any], decoder: Decoder, on_connected: Callable[[], None]
    ) -> None:
        async with self._exchange("POST", path, body) as (response, idle):
            on_connected()
            if "text/event-stream" not in response.headers.get("content-type", ""):
                decoder.feed((await read_body(response)).decode("utf-8", "replace"))
            else:
                await self._read_events(response, decoder, idle)
        if not decoder.is_complete:
            raise ModelError(Fault.CUT, "the response ended without its last event")

    async def _read_events(self, response: httpx.Response, decoder: Decoder, idle: asyncio.Timeout) -> None:
        loop, renew_at, is_trailing = asyncio.get_running_loop(), 0.0, False
        response.encoding = "utf-8-sig"
        async with contextlib.aclosing(EventSource(response).aiter_sse()) as events:
            async for event in events:
                has_progressed = decoder.feed(event.data)
                if decoder.is_complete and (has_progressed or not is_trailing):
                    is_trailing = True
                    idle.reschedule(loop.time() + self._patience.trailer_seconds)
                elif has_progressed and (now := loop.time()) > renew_at:
                    # Moving a timer costs as much as decoding a chunk, so it is not done for every one.
                    idle.reschedule(now + self._patience.idle_seconds)
                    renew_at = now + self._patience.idle_seconds / 100

    @contextlib.asynccontextmanager
    async def _exchange(
        self, method: str, path: str, body: Mapping[str, Any] | None = None
    ) -> AsyncIterator[tuple[httpx.Response, asyncio.Timeout]]:
        """A successful response and its idle deadline. Whatever goes wrong on the wire becomes a `ModelError`."""
        url = f"{self._endpoint.base_url.rstrip('/')}/{path}"
        headers = {"Content-Type": "application/json", **self._headers()}
        content = None if body is None else orjson.dumps(body)
        fault = Fault.UNREACHABLE
        try:
            async with (
                asyncio.timeout(self._patience.idle_seconds) as idle,
                self._http.stream(method, url, headers=headers, content=content) as response,
            ):
                fault = Fault.CUT
                if not response.is_success:
                    raise error_from_status(response.status_code, await read_body(response), response.headers)
                yield response, idle
        except TimeoutError:
            raise ModelError(Fault.STALLED, f"no progress for {self._patience.idle_seconds:g} s") from None
        except WIRE_ERRORS as error:
            raise ModelError(fault, str(error) or type(error).__name__) from error


async def read_body(response: httpx.Response, limit: int = LARGEST_BODY) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) >= limit:
            break
    return bytes(body)
