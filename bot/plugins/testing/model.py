"""Provides a language model that answers from a script, and records its prompts."""

import re
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

import orjson

from bot.core.prompt import PromptMessage, ToolCall, estimate_tokens
from bot.providers.catalogue import ModelInfo
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import Completion, ModelRequest, OnText, TokenUsage
from tools.tool import ToolSpec

UNSCRIPTED_ANSWER = "OK."


class ToolUse:
    """A step of a script: the model calls a tool, as in `ToolUse("give_karma", points=2)`."""

    def __init__(self, name: str, /, **arguments: object) -> None:
        self.name, self.arguments = name, orjson.dumps(arguments).decode()


class ModelFailure:
    """A step of a script: the request fails for good, as with "server" or "rate_limited", maybe `after` some text."""

    def __init__(self, kind: str = "server", *, after: str = "") -> None:
        self.kind, self.after = ModelErrorKind(kind), after


@dataclass(frozen=True, repr=False)
class Prompt:
    """One request that the model was sent."""

    messages: Sequence[PromptMessage]
    tools: Mapping[str, ToolSpec]  # those on offer, by name

    @property
    def text(self) -> str:
        return "\n".join(each.text for each in self.messages)

    @property
    def tool_results(self) -> list[str]:
        return [each.text for each in self.messages if each.role == "tool"]

    def __repr__(self) -> str:
        return f"<Prompt {self.text!r}>"


class ScriptedModel:
    """A `LanguageModel` that takes one step of its script for each request, and says "OK." once that has run out.

    It streams word by word, and costs a dollar for a million tokens, so that budgets apply.
    """

    name = "scripted"
    context_tokens = 128_000
    is_tiny = sees_images = False
    calls_tools = True
    info = ModelInfo(kind="text", context_tokens=context_tokens, calls_tools=True, input_price=1, output_price=1)

    def __init__(self, after_each_word: Callable[[], Awaitable[None]]) -> None:
        self.prompts: list[Prompt] = []
        self._script: deque[str | ToolUse | ModelFailure] = deque()
        self._after_each_word = after_each_word

    def will(self, *steps: str | ToolUse | ModelFailure) -> None:
        """Add steps to the script. A string is a text to say."""
        self._script.extend(steps)

    @property
    def last_prompt(self) -> Prompt:
        if not self.prompts:
            raise AssertionError("The model has not been asked anything.")
        return self.prompts[-1]

    async def prepare(self) -> None:
        """Do nothing: there is nothing to load."""

    async def refresh(self) -> None:
        """Do nothing: its abilities are fixed."""

    async def check(self) -> None:
        """Do nothing: it is always within reach."""

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        self.prompts.append(prompt := Prompt(tuple(request.messages), {each.name: each for each in request.tools}))
        step = self._script.popleft() if self._script else UNSCRIPTED_ANSWER
        if isinstance(step, ModelFailure):
            await self._stream(step.after, on_text)
            raise ModelError(step.kind, "as the script says")
        request.on_connected()
        if isinstance(step, ToolUse):
            call = ToolCall(f"call_{len(self.prompts)}", step.name, step.arguments)
            return Completion("", tool_calls=(call,), usage=_usage(prompt, step.arguments))
        await self._stream(step, on_text)
        return Completion(step, usage=_usage(prompt, step))

    async def _stream(self, text: str, on_text: OnText) -> None:
        for word in re.findall(r"\s*\S+", text):
            on_text(word)
            await self._after_each_word()


def _usage(prompt: Prompt, written: str) -> TokenUsage:
    return TokenUsage(prompt_tokens=estimate_tokens(prompt.text), completion_tokens=estimate_tokens(written))
