"""Makes a full model client of one function, which is all that a plugin's provider has to write."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

import httpx

from bot.core.log import Log
from bot.providers.catalogue import ModelListing
from bot.providers.errors import ModelError, ModelErrorKind, error_from_status
from bot.providers.model import Completion, ModelRequest, OnText
from bot.providers.streaming import ModelEndpoint, RetryPolicy, hiding_private_errors

log = Log(__name__)


@dataclass(frozen=True)
class ProviderCall:
    """One try at a model request: what is asked, where to ask it, and where the reply streams to."""

    request: ModelRequest
    endpoint: ModelEndpoint
    http: httpx.AsyncClient  # shared, so do not close it
    write: OnText  # takes each new piece of the reply. An empty one only says that the model is still at work


ProviderFunction = Callable[[ProviderCall], Awaitable[Completion | str]]


@dataclass
class _Attempt:
    """Tracks one try: its idle deadline, whether the provider may bill it, and whether people have read any of it."""

    request: ModelRequest
    on_text: OnText
    idle_seconds: float
    deadline: asyncio.Timeout
    is_billable: bool = False
    has_text: bool = False

    def accept(self) -> None:
        if not self.is_billable:
            self.is_billable = True
            self.request.on_connected()

    def write(self, text: str) -> None:
        self.accept()
        if not self.deadline.expired():
            self.deadline.reschedule(asyncio.get_running_loop().time() + self.idle_seconds)
        if text:
            self.has_text = True
            self.on_text(text)


class FunctionModel:
    """A `ProviderClient` that calls a function, with the retries and the idle deadline of the built-in clients."""

    is_tiny = False

    def __init__(
        self, function: ProviderFunction, http: httpx.AsyncClient, endpoint: ModelEndpoint, retry_policy: RetryPolicy
    ) -> None:
        self._function, self._http, self._endpoint, self._retry_policy = function, http, endpoint, retry_policy
        self.name, self.info, self.context_tokens = endpoint.model, endpoint.info, endpoint.info.context_tokens
        # A function that ignores tools would leave the model told of abilities that it lacks.
        self.sees_images, self.calls_tools = bool(self.info.sees_images), bool(self.info.calls_tools)

    async def prepare(self) -> None:
        """A function needs no preparation."""

    async def refresh(self) -> None:
        """What is known of the model was declared."""

    async def check(self) -> None:
        """Do nothing. Such a model can only be checked by a request, which `kith doctor` makes."""

    async def list_models(self) -> ModelListing:
        return {}

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        pauses = iter(self._retry_policy.retry_seconds)
        with hiding_private_errors(self._endpoint):
            while True:
                attempt = _Attempt(
                    request, on_text, seconds := self._retry_policy.idle_seconds, asyncio.timeout(seconds)
                )
                try:
                    return await self._try(attempt)
                except ModelError as error:
                    if attempt.has_text:  # people have read it, so another try would say it twice
                        raise
                    pause = None if error.kind in request.no_retry_on else next(pauses, None)
                    await self._retry_policy.wait(error, pause, self._endpoint)

    async def _try(self, attempt: _Attempt) -> Completion:
        request = replace(attempt.request, on_connected=attempt.accept)
        try:
            async with attempt.deadline:
                answer = await self._function(ProviderCall(request, self._endpoint, self._http, attempt.write))
                completion = Completion(answer) if isinstance(answer, str) else answer
                attempt.write("" if attempt.has_text else completion.text)
        except ModelError:
            raise
        except Exception as error:
            raise self._classified(error, attempt) from error
        return completion

    def _classified(self, error: Exception, attempt: _Attempt) -> ModelError:
        cause = f"{type(error).__name__}: {error}"
        match error:
            case httpx.HTTPStatusError(response=response):
                body = b""
                with contextlib.suppress(httpx.ResponseNotRead):
                    body = response.content
                return error_from_status(response.status_code, body, response.headers)
            case TimeoutError() | httpx.ReadTimeout():
                return ModelError(ModelErrorKind.STALLED, f"no progress for {attempt.idle_seconds:g} s")
            case httpx.TransportError() | OSError():
                return ModelError(ModelErrorKind.CUT if attempt.is_billable else ModelErrorKind.UNREACHABLE, cause)
        attempt.accept()  # the fault may lie in reading an answer that has been paid for
        if not self._endpoint.is_private:
            log.exception("provider_crashed", model=self.name)
        return ModelError(ModelErrorKind.REJECTED, cause)
