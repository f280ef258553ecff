"""What every streaming provider shares: the exchange itself, retries, and the idle deadline."""

import asyncio
import contextlib
import random
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import aiohttp
import httpx
import orjson
from httpx_sse import EventSource

from bot.core.log import Log
from bot.providers.catalogue import UNKNOWN, Listing, ModelInfo, to_listing
from bot.providers.errors import PASSING_FAULTS, Fault, ModelError, PrivateModelError, error_from_status
from bot.providers.model import Completion, Finish, ModelRequest, OnText
from locales import Refusal

log = Log(__name__)
Json = dict[str, Any]
THINKING_SHARES = {"low": 0.25, "medium": 0.5, "high": 0.75}  # of a reply's tokens
MALFORMED = (orjson.JSONDecodeError, AttributeError, TypeError, KeyError)
LARGEST_MODEL_LIST = 16 << 20
LARGEST_BODY = 1 << 20  # of a response that is not a stream
# `ValueError` is for a port out of range, and `Refusal` is the guard's.
WIRE_ERRORS = (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, ValueError, Refusal)


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    model: str
    api_key: str = field(default="", repr=False)
    info: ModelInfo = UNKNOWN
    is_private: bool = False  # a group's or a member's, so nothing that it says may be logged


@dataclass(frozen=True)
class Patience:
    idle_seconds: float = 90  # without progress; keep-alives are not progress
    retry_seconds: tuple[float, ...] = (0.5, 2, 5)
    longest_retry_after: float = 60
    trailer_seconds: float = 5  # for what follows a whole response, such as its usage and the end of the stream


class JsonDecoder(ABC):
    """Assembles one response from events that each hold a JSON object."""

    def __init__(self, on_text: OnText) -> None:
        self._on_text = on_text
        self._text: list[str] = []
        self._finish = Finish.COMPLETE
        self.is_complete = False  # the provider has said that the response is whole

    @property
    def has_text(self) -> bool:
        return bool(self._text)

    def feed(self, data: str) -> bool:
        """Take one event's data, and return whether it was progress. Raises `ModelError`."""
        if data.strip() in ("", "[DONE]"):
            self.is_complete |= bool(data.strip())
            return False
        try:
            return self._read_chunk(orjson.loads(data))
        except MALFORMED as error:
            raise ModelError(Fault.SERVER, f"the response is not a chat completion ({type(error).__name__})") from error

    @abstractmethod
    def completion(self) -> Completion: ...

    @abstractmethod
    def _read_chunk(self, chunk: Json) -> bool: ...

    def _say(self, text: str | None) -> None:
        if text:
            self._text.append(text)
            self._on_text(text)


class StreamingModel(ABC):
    is_tiny = False
    list_path: ClassVar[str]
    # Parameters that a request can do without, and how a server words its refusal of each.
    dispensable: ClassVar[Sequence[tuple[str, re.Pattern[str]]]]

    def __init__(self, http: httpx.AsyncClient, endpoint: Endpoint, patience: Patience) -> None:
        self._http, self._endpoint, self._patience = http, endpoint, patience
        self.name, self.info = endpoint.model, endpoint.info
        self.context_tokens, self.sees_images = self.info.context_tokens, bool(self.info.sees_images)
        taken = {"temperature": self.info.takes_temperature, "tools": self.info.calls_tools}
        self._refused = {name for name, is_taken in taken.items() if is_taken is False}

    @abstractmethod
    def _headers(self) -> Mapping[str, str]: ...

    @abstractmethod
    def _encode(self, request: ModelRequest) -> tuple[str, Json]:
        """The path and the JSON body."""

    @abstractmethod
    def _decoder(self, on_text: OnText) -> JsonDecoder: ...

    @abstractmethod
    def _read_list(self, document: Any) -> Iterable[tuple[object, Json]]:
        """Each model's name, and fields of `ModelInfo`."""

    @property
    def calls_tools(self) -> bool:
        return "tools" not in self._refused

    async def prepare(self) -> None:
        """A remote model needs no preparation."""
        return

    async def check(self) -> None:
        try:
            body = await self._fetch_list()
        except ModelError as error:
            if error.fault in (Fault.NOT_FOUND, Fault.REJECTED):
                return  # it is there, but lists no models
            raise
        if body.lstrip().startswith(b"<"):
            raise ModelError(Fault.NOT_FOUND, "the address answers with a web page")
        with contextlib.suppress(*MALFORMED):
            names = [str(name) for name, _ in self._read_list(orjson.loads(body))]
            # A server with one model answers to any name, and a tag or a variant may follow a colon.
            if len(names) > 1 and not any(self.name.partition(":")[0] in name for name in names):
                raise ModelError(Fault.NOT_FOUND, f"{self.name} is not among {', '.join(names)}")

    async def list_models(self) -> Listing:
        """Raises `ModelError`."""
        with self._discretion():
            try:
                return to_listing(self._read_list(orjson.loads(await self._fetch_list())))
            except MALFORMED:
                raise ModelError(Fault.NOT_FOUND, "the response is not a list of models") from None

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        with self._discretion():
            return await self._complete(request, on_text)

    async def _complete(self, request: ModelRequest, on_text: OnText) -> Completion:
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
                    await self._wait_to_retry(error, None if error.fault in request.gives_up_on else next(pauses, None))
            else:
                return decoder.completion()

    @contextlib.contextmanager
    def _discretion(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            if self._endpoint.is_private:
                raise PrivateModelError(error) from None
            raise

    async def _fetch_list(self) -> bytes:
        async with self._exchange("GET", self.list_path) as (response, _):
            return await read_body(response, LARGEST_MODEL_LIST)

    def _accepted(self, parameters: Json) -> Json:
        return {name: value for name, value in parameters.items() if value is not None and name not in self._refused}

    def _room(self, request: ModelRequest) -> int:
        return min(request.max_tokens, self.info.reply_tokens or request.max_tokens)

    def _thinking_budget(self, request: ModelRequest) -> int:
        if not request.effort or self.info.reasoning != "budget":
            return 0
        return int(self._room(request) * THINKING_SHARES[request.effort])

    def _parameters(self, body: Json) -> set[str]:
        return set(body)

    def _adapt(self, error: ModelError, body: Json) -> bool:
        """Learn from the refusal of `body`, and return whether the next request will differ."""
        if error.fault is Fault.TOO_LONG:
            return False
        sent = self._parameters(body)
        refused = {name for name, wording in self.dispensable if name in sent and wording.search(error.detail)}
        self._refused |= refused
        return bool(refused)

    async def _wait_to_retry(self, error: ModelError, pause: float | None) -> None:
        asked = error.retry_after or 0
        if pause is None or error.fault not in PASSING_FAULTS or asked > self._patience.longest_retry_after:
            raise error
        log.debug("model_retry", fault=error.fault, cause=None if self._endpoint.is_private else error.detail)
        await asyncio.sleep(max(asked, pause * random.uniform(0.75, 1.25)))

    async def _stream(
        self, path: str, body: Mapping[str, Any], decoder: JsonDecoder, on_connected: Callable[[], None]
    ) -> None:
        async with self._exchange("POST", path, body) as (response, idle):
            on_connected()
            if "text/event-stream" not in response.headers.get("content-type", ""):
                decoder.feed((await read_body(response)).decode("utf-8", "replace"))
            else:
                await self._read_events(response, decoder, idle)
        if not decoder.is_complete:
            raise ModelError(Fault.CUT, "the response ended without its last event")

    async def _read_events(self, response: httpx.Response, decoder: JsonDecoder, idle: asyncio.Timeout) -> None:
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


def base_of(url: str) -> str:
    """People paste the whole address of the call."""
    return url.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")


def new_call_id() -> str:
    """Nine letters and digits is the one form of id that Mistral accepts too."""
    return secrets.token_hex(5)[:9]
