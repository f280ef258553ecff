"""What the bot asks of a language model, whoever provides it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from bot.core.prompt import PromptMessage, ToolCall
from tools.tool import ToolSpec

OnText = Callable[[str], None]


@dataclass(frozen=True)
class ModelRequest:
    messages: Sequence[PromptMessage]
    max_tokens: int
    temperature: float | None = None
    tools: Sequence[ToolSpec] = ()
    on_connected: Callable[[], None] = lambda: None  # the provider has accepted it


class Finish(StrEnum):
    COMPLETE = "complete"
    LENGTH = "length"
    FILTERED = "filtered"


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.cached_tokens + other.cached_tokens,
            self.completion_tokens + other.completion_tokens,
        )


@dataclass(frozen=True)
class Completion:
    text: str
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish: Finish = Finish.COMPLETE
    usage: Usage = field(default_factory=Usage)
    opaque: Mapping[str, Any] = field(default_factory=dict)

    def as_message(self) -> PromptMessage:
        return PromptMessage("assistant", self.text, self.tool_calls, opaque=self.opaque)


class Model(Protocol):
    name: str
    context_tokens: int | None  # of prompt and reply together, if known
    is_tiny: bool  # it copies whatever pattern it is shown, so it gets a plain prompt

    @property
    def calls_tools(self) -> bool:
        """As far as is known."""

    async def prepare(self) -> None:
        """Do what is slow and needed only once, such as a download. Raises `SetupError`."""

    async def check(self) -> None:
        """Find out whether it is within reach, at no cost. Raises `ModelError`."""

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        """Stream the reply into `on_text`, and return it whole. Raises `ModelError`."""
