"""Sends the model a task and some material, for scene recaps, message recaps and period summaries."""

import asyncio
from collections.abc import Sequence

from bot.core.prompt import PromptImage, PromptMessage, clip
from bot.core.transcript import TranscriptRenderer, indent
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import Completion, LanguageModel, ModelRequest
from repositories.records import Message


class NoUsableSummary(Exception):
    """Raised when the model's answer to a request for a recap or a summary holds no usable text."""


def numbered(messages: Sequence[Message], transcript: TranscriptRenderer, longest: int) -> list[str]:
    """Write a line for each message, counted from 1, so that the model can point at one."""
    return [
        f"[{number}] {transcript.speaker(message)}: {indent(clip(message.text, longest))}"
        for number, message in enumerate(messages, 1)
    ]


async def ask_model(
    model: LanguageModel,
    task: str,
    lines: Sequence[str],
    *,
    tokens: int,
    seconds: float,
    images: tuple[PromptImage, ...] = (),
) -> Completion:
    """Make one request. Raises `ModelError`, also when the time is up."""
    prompt = [PromptMessage("system", task), PromptMessage("user", "\n".join(lines), images=images)]
    try:
        async with asyncio.timeout(seconds):
            return await model.complete(ModelRequest(prompt, tokens), lambda _: None)
    except TimeoutError:
        raise ModelError(ModelErrorKind.STALLED, f"no end after {seconds:g} s") from None
