"""Sends requests to any model API and streams the responses, with retries and an idle deadline."""

import asyncio
import contextlib
import random
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from dataclasses import dataclass, field, replace

import aiohttp
import httpx
import orjson
from httpx_sse import EventSource

from bot.core.log import Log
from bot.providers.catalogue import UNKNOWN, ModelInfo, ModelListing, to_listing
from bot.providers.dialect import MALFORMED, ApiDialect, Json, StreamDecoder
from bot.providers.errors import (
    TRANSIENT_ERRORS,
    ModelError,
    ModelErrorKind,
    PrivateAccountModelError,
    error_from_status,
)
from bot.providers.model import Completion, ModelRequest, OnText
from locales import Refusal

log = Log(__name__)
LARGEST_DOCUMENT = 16 << 20  # such as a list of models
LARGEST_BODY = 1 << 20  # of a response that is not a stream, and of one line of a stream
# `ValueError` is for a port out of range, and `Refusal` is the guard's.
TRANSPORT_ERRORS = (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, ValueError, Refusal)
# Signed reasoning holds only for the prompt that led to it, or for the organisation whose key asked for it.
STALE_REASONING = re.compile(
    r"bound to a different conversation|invalid.{0,3}signature|invalid_encrypted_content", re.I
)


@dataclass(frozen=True)
class ModelEndpoint:
    """Where to reach one model: the address, its name there, the API key, and what is known of it."""

    base_url: str
    model: str
    api_key: str = field(default="", repr=False)
    info: ModelInfo = UNKNOWN
    is_private: bool = False  # a group's or a member's, so nothing that it says may be logged
    overrides: ModelInfo = UNKNOWN  # the part of `info` that people have set, which outweighs what a server says


@dataclass(frozen=True)
class RetryPolicy:
    """The timeouts of a model request, and the pauses between its retries."""

    idle_seconds: float = 90  # without progress; keep-alives are not progress
    retry_seconds: tuple[float, ...] = (0.5, 2, 5)
    longest_retry_after: float = 60
    trailer_seconds: float = 5  # for what follows a whole response, such as its usage and the end of the stream
    loading_seconds: float = 0  # until the first token of a self-hosted server, if that is longer than the idle time

    async def wait(self, error: ModelError, pause: float | None, endpoint: ModelEndpoint) -> None:
        """Wait for another try, or raise the error if there is no pause left or it is not worth one."""
        asked = error.retry_after or 0
        if pause is None or error.kind not in TRANSIENT_ERRORS or asked > self.longest_retry_after:
            raise error
        log.debug("model_retry", fault=error.kind, cause=None if endpoint.is_private else error.detail)
        await asyncio.sleep(max(asked, pause * random.uniform(0.75, 1.25)))


@contextlib.contextmanager
def hiding_private_errors(endpoint: ModelEndpoint) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        if endpoint.is_private:
            raise PrivateAccountModelError(error) from None
        raise


class StreamingModel:
    """A `LanguageModel` that calls one model over HTTP with one key, in the dialect that it is given."""

    is_tiny = False

    def __init__(
        self, http: httpx.AsyncClient, endpoint: ModelEndpoint, retry_policy: RetryPolicy, dialect: type[ApiDialect]
    ) -> None:
        self._http, self._endpoint, self._retry_policy = http, endpoint, retry_policy
        self.name, self._dialect = endpoint.model, dialect(endpoint.model, endpoint.info)
        self._is_self_hosted = False

    @property
    def info(self) -> ModelInfo:
        return self._dialect.info

    @property
    def context_tokens(self) -> int | None:
        return self._dialect.context_tokens

    @property
    def sees_images(self) -> bool:
        return bool(self.info.sees_images)

    @property
    def calls_tools(self) -> bool:
        return self._dialect.calls_tools

    async def prepare(self) -> None:
        """A remote model needs no preparation."""

    async def refresh(self) -> None:
        with contextlib.suppress(ModelError):  # the request will tell
            await self._identify()

    async def check(self) -> None:
        await self._identify()
        try:
            body = await self._fetch_list()
        except ModelError as error:
            if error.kind in (ModelErrorKind.NOT_FOUND, ModelErrorKind.REJECTED):
                return  # it is there, but lists no models
            raise
        if body.lstrip().startswith(b"<"):
            raise ModelError(ModelErrorKind.NOT_FOUND, "the address answers with a web page")
        with contextlib.suppress(*MALFORMED):
            names = [str(name) for name, _ in self._dialect.read_list(orjson.loads(body))]
            # A server with one model answers to any name, and a tag or a variant may follow a colon.
            if len(names) > 1 and not any(self.name.partition(":")[0] in name for name in names):
                raise ModelError(ModelErrorKind.NOT_FOUND, f"{self.name} is not among {', '.join(names)}")

    async def list_models(self) -> ModelListing:
        """Fetch the models that the server offers. Raises `ModelError`."""
        await self.refresh()
        with hiding_private_errors(self._endpoint):
            try:
                return to_listing(self._dialect.read_list(orjson.loads(await self._fetch_list())))
            except MALFORMED:
                raise ModelError(ModelErrorKind.NOT_FOUND, "the response is not a list of models") from None

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        with hiding_private_errors(self._endpoint):
            return await self._complete(request, on_text)

    async def _complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        pauses, tried, assumed = iter(self._retry_policy.retry_seconds), set[ApiDialect](), self.context_tokens
        while True:
            dialect, decoder = self._dialect, None
            try:
                await self._identify()
                if (size := self.context_tokens) and size != assumed and size < request.estimated_tokens:
                    # The prompt was made for another size, and some servers would cut it without a word.
                    raise ModelError(ModelErrorKind.TOO_LONG, f"{self.name} has a context of {size} tokens")
                dialect = self._dialect
                await self._stream(dialect, request, decoder := dialect.decoder(on_text))
                return decoder.completion()
            except ModelError as error:
                if decoder and decoder.is_complete and error.kind in (ModelErrorKind.CUT, ModelErrorKind.STALLED):
                    return decoder.completion()  # only the trailer is missing
                if decoder and decoder.has_text:  # people have read it, so another try would say it twice
                    raise
                tried.add(dialect)
                if STALE_REASONING.search(error.detail) and any(message.opaque for message in request.messages):
                    request = replace(request, messages=[each.without_reasoning() for each in request.messages])
                elif not (self._change_dialect(error, tried) or dialect.adapt(error, request)):
                    pause = None if error.kind in request.no_retry_on else next(pauses, None)
                    await self._retry_policy.wait(error, pause, self._endpoint)

    async def _identify(self) -> None:
        """Find out what serves the address. A provider's own needs no asking."""

    def _change_dialect(self, error: ModelError, tried: set[ApiDialect]) -> bool:
        """Return whether the failure calls for a dialect that this request has not been sent in."""
        return False

    async def _fetch_list(self) -> bytes:
        return await self._fetch(self._dialect.url(self._endpoint.base_url, self._dialect.list_path))

    async def _fetch(self, url: str, body: Json | None = None) -> bytes:
        async with self._exchange(url, body, self._retry_policy.idle_seconds) as (response, _):
            return await read_body(response, LARGEST_DOCUMENT)

    async def _stream(self, dialect: ApiDialect, request: ModelRequest, decoder: StreamDecoder) -> None:
        (path, body), seconds = dialect.encode(request), self._retry_policy.idle_seconds
        if self._is_self_hosted and ModelErrorKind.STALLED not in request.no_retry_on:
            seconds = max(seconds, self._retry_policy.loading_seconds)  # a CPU takes minutes over a long prompt
        async with self._exchange(dialect.url(self._endpoint.base_url, path), body, seconds) as (response, idle):
            request.on_connected()
            loop, renew_at, is_trailing = asyncio.get_running_loop(), 0.0, False
            async with contextlib.aclosing(_events(response)) as events:
                async for data in events:
                    has_progressed = decoder.feed(data)
                    if decoder.is_complete and (has_progressed or not is_trailing):
                        is_trailing = True
                        idle.reschedule(loop.time() + self._retry_policy.trailer_seconds)
                    elif has_progressed and (now := loop.time()) > renew_at:
                        # Moving a timer costs as much as decoding a chunk, so it is not done for every one.
                        idle.reschedule(now + self._retry_policy.idle_seconds)
                        renew_at = now + self._retry_policy.idle_seconds / 100
        if not decoder.is_complete:
            raise ModelError(ModelErrorKind.CUT, "the response ended without its last event")

    @contextlib.asynccontextmanager
    async def _exchange(
        self, url: str, body: Json | None, seconds: float
    ) -> AsyncIterator[tuple[httpx.Response, asyncio.Timeout]]:
        """Send a request, and yield its successful response and idle deadline. Any failure becomes a `ModelError`."""
        headers = {"Content-Type": "application/json", **self._dialect.headers(self._endpoint.api_key)}
        method, content = ("GET", None) if body is None else ("POST", orjson.dumps(body))
        kind = ModelErrorKind.UNREACHABLE
        try:
            async with (
                asyncio.timeout(seconds) as idle,
                self._http.stream(method, url, headers=headers, content=content) as response,
            ):
                kind = ModelErrorKind.CUT
                if not response.is_success:
                    raise error_from_status(response.status_code, await read_body(response), response.headers)
                yield response, idle
        except TimeoutError:
            raise ModelError(ModelErrorKind.STALLED, f"no progress for {self._retry_policy.idle_seconds:g} s") from None
        except TRANSPORT_ERRORS as error:
            raise ModelError(kind, str(error) or type(error).__name__) from error


async def _events(response: httpx.Response) -> AsyncGenerator[str]:
    """The JSON texts of a response: its server-sent events, its lines, or the whole of it."""
    kind = response.headers.get("content-type", "")
    if "text/event-stream" in kind:
        response.encoding = "utf-8-sig"
        async with contextlib.aclosing(EventSource(response).aiter_sse()) as events:
            async for event in events:
                yield event.data
    elif "ndjson" in kind:
        rest = ""
        async for text in response.aiter_text():  # `aiter_lines` would also split at a U+2028 within a string
            *lines, rest = (rest + text).split("\n")
            for line in lines:
                yield line
            if len(rest) > LARGEST_BODY:
                raise ModelError(ModelErrorKind.SERVER, "a line of the response has no end")
        yield rest
    else:
        yield (await read_body(response)).decode("utf-8", "replace")


async def read_body(response: httpx.Response, limit: int = LARGEST_BODY) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) >= limit:
            break
    return bytes(body)


def base_url_of(url: str) -> str:
    """Strip the call's own path from an address, since people often paste all of it."""
    return re.sub(r"/(chat/completions|responses|messages|api/chat)$", "", url.rstrip("/"))
