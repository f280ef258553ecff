"""Records what went into a turn's prompt, and what its tools did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.core.prompt import PromptMessage, ToolCall, clip
from repositories.turns.stats import TurnToolUse

KEPT_TOKENS = 1000  # of a call's arguments, and of its result
NO_SUCH_TOOL = "?"


class TracedToolCall(NamedTuple):
    """One tool call of a turn, with its arguments and its result cut short."""

    name: str
    succeeded: bool
    arguments: str
    result: str


@dataclass
class TurnTrace:
    """The prompt, the offered tools and the tool calls of one turn. Only `tool_use` is ever stored."""

    prompt: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by source
    offered: Sequence[str] = ()
    calls: list[TracedToolCall] = field(default_factory=list)
    was_filtered: bool = False  # a plugin has changed or withheld words of the model's

    @property
    def tool_use(self) -> TurnToolUse:
        """The tools' names and outcomes. These quote nobody, and so may be stored."""
        return TurnToolUse(self.offered, [(call.name, call.succeeded) for call in self.calls])

    def record_prompt(self, rendered: Mapping[str, Sequence[PromptMessage]]) -> None:
        self.prompt = {source: [each.text for each in messages] for source, messages in rendered.items()}

    def record_call(self, call: ToolCall, result: str, *, succeeded: bool) -> None:
        name = call.name if call.name in self.offered else NO_SUCH_TOOL  # a made-up name could be anybody's words
        arguments = "" if self.was_filtered else clip(call.arguments, KEPT_TOKENS)
        self.calls.append(TracedToolCall(name, succeeded, arguments, clip(result, KEPT_TOKENS)))
