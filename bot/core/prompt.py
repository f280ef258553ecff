"""Defines provider-neutral prompt messages, and estimates and limits their size in tokens."""

import base64
import bisect
import contextlib
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import orjson

BYTES_PER_TOKEN = 3  # on the safe side for the Latin and Cyrillic scripts and for kana
# Other scripts take more tokens than their bytes suggest, so the first byte of each character counts as several.
HEAVY_BYTES = {
    range(0xCD, 0xD0): 2,  # Greek
    range(0xD4, 0xD8): 3,  # Armenian, Hebrew
    range(0xD8, 0xE1): 2,  # Arabic, Indic scripts, Thai
    range(0xE1, 0xE2): 5,  # Vietnamese, Georgian, Ethiopic
    range(0xE2, 0xE3): 3,  # symbols, and what joins emoji
    range(0xE4, 0xEF): 2,  # Chinese, Korean
    range(0xF0, 0xF5): 6,  # emoji
}
BYTE_WEIGHTS = bytes(next((weight for span, weight in HEAVY_BYTES.items() if byte in span), 1) for byte in range(256))
ELLIPSIS = "…"


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run one tool."""

    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may not be valid
    opaque: Mapping[str, Any] = field(default_factory=dict)  # what the provider wants back unchanged

    @property
    def parsed_arguments(self) -> Mapping[str, Any]:
        """The arguments as an object, or an empty one, for a provider that takes nothing else."""
        with contextlib.suppress(orjson.JSONDecodeError):
            if isinstance(parsed := orjson.loads(self.arguments), dict):
                return parsed
        return {}


@dataclass(frozen=True, slots=True)
class PromptImage:
    """A picture in a prompt, with the text that a model without vision gets in its place."""

    media_type: str  # JPEG, PNG and WebP are what every provider takes
    data: bytes = field(repr=False)
    if_unseen: str = ""  # what a model is told that does not get it

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True, slots=True)
class PromptMessage:
    """One message of a prompt: its role, its text, and any pictures or tool calls."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    answers_call: str | None = None
    opaque: Mapping[str, Any] = field(default_factory=dict)
    images: tuple[PromptImage, ...] = ()  # only a user's message may have them
    origin: str = ""  # the model that wrote it, which alone understands what is opaque in it

    def without_images(self) -> "PromptMessage":
        notes = (image.if_unseen for image in self.images if image.if_unseen)
        return replace(self, text="\n".join([*notes, self.text]), images=())

    def without_reasoning(self) -> "PromptMessage":
        """Drop the opaque reasoning, which some providers refuse once anything before it has changed."""
        return replace(self, opaque={})


def estimate_tokens(text: str) -> int:
    weight = len(text) if text.isascii() else sum(text.encode("utf-8", "replace").translate(BYTE_WEIGHTS))
    return -(-weight // BYTES_PER_TOKEN)


def clip(text: str, tokens: int) -> str:
    """The start of `text`, within this many tokens."""
    if estimate_tokens(text) <= tokens:
        return text
    room = max(tokens - estimate_tokens(ELLIPSIS), 0) * BYTES_PER_TOKEN
    start = text.encode("utf-8", "replace")[:room]
    kept = start[: bisect.bisect_right(list(itertools.accumulate(start.translate(BYTE_WEIGHTS))), room)]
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
