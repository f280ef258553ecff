"""Defines the interface of a language model, with its request and response types, for every provider."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

import orjson

from bot.core.prompt import PromptMessage, ToolCall, estimate_tokens
from bot.providers.catalogue import Effort, ModelInfo, ModelListing
from bot.providers.errors import ModelErrorKind
from tools.tool import ToolSpec

OnText = Callable[[str], None]


@dataclass
class TrackedTextCallback:
    """Wraps an `OnText` callback, and records whether any text has been streamed through it."""

    on_text: OnText
    has_text: bool = False

    def __call__(self, text: str) -> None:
        self.has_text = True
        self.on_text(text)


@dataclass(frozen=True)
class ModelRequest:
    """One request to a language model: the prompt, the tools on offer, and the sampling options."""

    messages: Sequence[PromptMessage]
    max_tokens: int
    temperature: float | None = None
    tools: Sequence[ToolSpec] = ()
    on_connected: Callable[[], None] = lambda: None  # the provider has accepted it
    effort: Effort | None = None  # of reasoning; None leaves it to the model
    caches_prompt: bool = False  # later requests will begin like this one, so a prompt cache pays
    no_retry_on: frozenset[ModelErrorKind] = (
        frozenset()
    )  # not worth a second try, because there is somewhere else to turn
    samplers: Mapping[str, float] = field(default_factory=dict)  # besides temperature, by OpenRouter's names
    forbids_calls: bool = False  # the model must answer in words

    @property
    def estimated_tokens(self) -> int:
        """The estimated size of the prompt, the tools and the longest reply together."""
        schemas = orjson.dumps(self.tools, default=dict).decode() if self.tools else ""
        return self.max_tokens + estimate_tokens(schemas) + sum(estimate_tokens(each.text) for each in self.messages)


class FinishReason(StrEnum):
    """Why a model stopped writing: it was done, ran out of tokens, or was filtered."""

    COMPLETE = "complete"
    LENGTH = "length"
    FILTERED = "filtered"


@dataclass(frozen=True)
class TokenUsage:
    """The tokens that one or more model calls read and wrote."""

    prompt_tokens: int = 0  # including those that were read from the cache or written to it
    cached_tokens: int = 0
    completion_tokens: int = 0  # including reasoning
    cache_write_tokens: int = 0

    def __add__(self, other: "TokenUsage") -> "TokenUsage":
        return TokenUsage(
            self.prompt_tokens + other.prompt_tokens,
            self.cached_tokens + other.cached_tokens,
            self.completion_tokens + other.completion_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
        )


@dataclass(frozen=True)
class Completion:
    """A model's whole response: its text, reasoning, tool calls and token usage."""

    text: str
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish: FinishReason = FinishReason.COMPLETE
    usage: TokenUsage = field(default_factory=TokenUsage)
    opaque: Mapping[str, Any] = field(default_factory=dict)
    origin: str = ""  # the reference of the link that gave it, if it came through a chain

    def as_message(self) -> PromptMessage:
        return PromptMessage("assistant", self.text, self.tool_calls, opaque=self.opaque, origin=self.origin)


class LanguageModel(Protocol):
    """The interface of a chat model. Single clients, key rotation, metering and fallback chains all have it."""

    @property
    def name(self) -> str: ...

    @property
    def info(self) -> ModelInfo: ...

    @property
    def context_tokens(self) -> int | None:
        """The most tokens of prompt and reply together, if known."""

    @property
    def is_tiny(self) -> bool:
        """Whether it is so small that it copies whatever pattern it is shown, and so needs a plain prompt."""

    @property
    def sees_images(self) -> bool:
        """Whether it is known to take pictures."""

    @property
    def calls_tools(self) -> bool:
        """Whether it can call tools, as far as is known."""

    async def prepare(self) -> None:
        """Do what is slow and needed only once, such as a download. Raises `SetupError`."""

    async def refresh(self) -> None:
        """Bring its size and abilities up to date, if its server can tell them. This never fails."""

    async def check(self) -> None:
        """Find out whether it is within reach, at no cost. Raises `ModelError`."""

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        """Stream the reply into `on_text`, and return it whole. Raises `ModelError`."""


class ProviderClient(LanguageModel, Protocol):
    """A `LanguageModel` that calls one provider with one key."""

    async def list_models(self) -> ModelListing:
        """Fetch the models that the provider offers. Raises `ModelError`."""
