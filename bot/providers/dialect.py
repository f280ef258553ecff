"""Defines a dialect: how one model API encodes requests and responses. `StreamingModel` does the sending."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import orjson

from bot.providers.catalogue import Effort, ModelInfo
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import Completion, FinishReason, ModelRequest, OnText

Json = dict[str, Any]
MALFORMED = (orjson.JSONDecodeError, AttributeError, TypeError, KeyError)
THINKING_SHARES = {"low": 0.25, "medium": 0.5, "high": 0.75}  # of a reply's tokens
# What to ask for, best first, since few models take every effort.
NEAREST_EFFORTS: Mapping[Effort, Sequence[Effort]] = {
    "none": ("none", "minimal", "low"),
    "low": ("low", "medium", "high"),
    "medium": ("medium", "high", "low"),
    "high": ("high", "medium", "low"),
}
# A plan's tokens for a minute, which the prompt and the reply's allowance count against together.
PLAN_LIMIT = re.compile(r"tokens per min.*Limit:? (\d{4,})", re.IGNORECASE)


class StreamDecoder(ABC):
    """Base class that builds one completion from a stream of JSON events."""

    def __init__(self, on_text: OnText) -> None:
        self._on_text = on_text
        self._text: list[str] = []
        self._finish = FinishReason.COMPLETE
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
            raise ModelError(
                ModelErrorKind.SERVER, f"the response is not a chat completion ({type(error).__name__})"
            ) from error

    @abstractmethod
    def completion(self) -> Completion: ...

    @abstractmethod
    def _read_chunk(self, chunk: Json) -> bool: ...

    def _emit_text(self, text: str | None) -> None:
        if text:
            self._text.append(text)
            self._on_text(text)


class ApiDialect(ABC):
    """Base class that encodes one model's requests, and learns from its refusals which parameters to leave out."""

    list_path: ClassVar[str]
    # Parameters that a request can do without, and how a server words its refusal of each.
    optional_parameters: ClassVar[Sequence[tuple[str, re.Pattern[str]]]]
    effort_refusal: ClassVar[re.Pattern[str]]

    def __init__(self, model: str, info: ModelInfo) -> None:
        self.model, self.info = model, info
        self._refused: set[str] = set()
        self._refused_efforts: set[Effort] = set()
        self._token_limit: int | None = None  # below the model's own, as a refusal has shown

    def url(self, base_url: str, path: str) -> str:
        return f"{base_url.rstrip('/')}/{path}"

    def headers(self, key: str) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def encode(self, request: ModelRequest) -> tuple[str, Json]:
        """Return the request's path and JSON body."""

    @abstractmethod
    def decoder(self, on_text: OnText) -> StreamDecoder: ...

    @abstractmethod
    def read_list(self, document: Any) -> Iterable[tuple[object, Json]]:
        """Read a list of models into each one's name and its fields of `ModelInfo`."""

    @property
    def context_tokens(self) -> int | None:
        return min(filter(None, (self.info.context_tokens, self._token_limit)), default=None)

    @property
    def calls_tools(self) -> bool:
        return self._takes("tools")

    def adapt(self, error: ModelError, request: ModelRequest) -> bool:
        """Learn from the refusal of a request, and return whether it would now be sent differently."""
        if error.kind is ModelErrorKind.TOO_LONG:
            if limit := PLAN_LIMIT.search(error.detail):
                self._token_limit = int(limit[1])
            return False
        sent = self._parameters(self.encode(request)[1])
        refused = {name for name, wording in self.optional_parameters if name in sent and wording.search(error.detail)}
        effort = self._effort(request)
        if (
            effort
            and not refused
            and error.kind is ModelErrorKind.REJECTED
            and self.effort_refusal.search(error.detail)
        ):
            self._refused_efforts.add(effort)
            return True
        self._refused |= refused
        return bool(refused)

    def _parameters(self, body: Json) -> set[str]:
        return set(body)

    def _takes(self, parameter: str) -> bool:
        known = {"temperature": self.info.takes_temperature, "tools": self.info.calls_tools}.get(parameter)
        return known is not False and parameter not in self._refused

    def _accepted(self, parameters: Json) -> Json:
        return {name: value for name, value in parameters.items() if value is not None and self._takes(name)}

    def _reply_tokens(self, request: ModelRequest) -> int:
        return min(request.max_tokens, self.info.reply_tokens or request.max_tokens)

    def _effort(self, request: ModelRequest) -> Effort | None:
        """Return the reasoning effort nearest to the requested one that the model takes."""
        if not request.effort or self.info.reasoning == "none":
            return None
        nearest = (each for each in NEAREST_EFFORTS[request.effort] if each not in self._refused_efforts)
        return next((each for each in nearest if self.info.efforts is None or each in self.info.efforts), None)

    def _thinking_budget(self, request: ModelRequest, effort: Effort) -> int:
        return int(self._reply_tokens(request) * THINKING_SHARES.get(effort, 0))


def new_call_id() -> str:
    """Make an id for a tool call. Nine letters and digits is the one form that Mistral accepts too."""
    return secrets.token_hex(5)[:9]
