"""A prompt, in terms that belong to no provider, and the measuring of its size."""

import base64
import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import orjson

BYTES_PER_TOKEN = 3  # on the safe side for English, and about right for Chinese and Japanese
ELLIPSIS = "…"


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may not be valid
    opaque: Mapping[str, Any] = field(default_factory=dict)  # what the provider wants back unchanged

    @property
    def parsed_arguments(self) -> Mapping[str, Any]:
        """For a provider that takes nothing but an object."""
        with contextlib.suppress(orjson.JSONDecodeError):
            if isinstance(parsed := orjson.loads(self.arguments), dict):
                return parsed
        return {}


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str  # JPEG, PNG and WebP are what every provider takes
    data: bytes = field(repr=False)
    if_unseen: str = ""  # what a model is told that does not get it

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()


@dataclass(frozen=True, slots=True)
class PromptMessage:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    answers_call: str | None = None
    opaque: Mapping[str, Any] = field(default_factory=dict)
    images: tuple[Image, ...] = ()  # only a user's message may have them
    origin: str = ""  # the model that wrote it, which alone understands what is opaque in it

    def without_images(self) -> "PromptMessage":
        notes = (image.if_unseen for image in self.images if image.if_unseen)
        return replace(self, text="\n".join([*notes, self.text]), images=())


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode("utf-8", "replace")) // BYTES_PER_TOKEN)


def clip(text: str, tokens: int) -> str:
    """The start of `text`, within this many tokens."""
    if estimate_tokens(text) <= tokens:
        return text
    kept = text.encode("utf-8", "replace")[: max(tokens - 1, 0) * BYTES_PER_TOKEN]
    return kept.decode("utf-8", "ignore") + ELLIPSIS


def fitting(lines: Iterable[str], tokens: int) -> list[str]:
    """As many of the first lines as fit."""
    kept = []
    for line in lines:
        if (tokens := tokens - estimate_tokens(f"{line}\n")) < 0:
            break
        kept.append(line)
    return kept


def merge_runs(messages: Iterable[PromptMessage]) -> tuple[PromptMessage, ...]:
    """Join neighbours of the same role, since strict back ends insist that roles alternate."""
    merged: list[PromptMessage] = []
    for message in messages:
        if merged and merged[-1].role == message.role:
            gap = "\n" if message.role == "user" else "\n\n"
            last = merged[-1]
            merged[-1] = replace(last, text=last.text + gap + message.text, images=last.images + message.images)
        else:
            merged.append(message)
    return tuple(merged)
