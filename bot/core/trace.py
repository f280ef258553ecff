"""What went into a turn, and what its tools did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.core.prompt import PromptMessage, ToolCall, clip
from repositories.turns.stats import TurnToolUse

KEPT_TOKENS = 1000  # of a call's arguments, and of its result
NO_SUCH_TOOL = "?"


class TracedToolCall(NamedTuple):
    name: str
    succeeded: bool
    arguments: str
    result: str


@dataclass
class TurnTrace:
    prompt: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by source
    offered: Sequence[str] = ()
    calls: list[TracedToolCall] = field(default_factory=list)

    @property
    def tool_use(self) -> TurnToolUse:
        """The part that quotes nobody, and so may be stored."""
        return TurnToolUse(self.offered, [(call.name, call.succeeded) for call in self.calls])

    def record_prompt(self, rendered: Mapping[str, Sequence[PromptMessage]]) -> None:
        self.prompt = {source: [each.text for each in messages] for source, messages in rendered.items()}

    def record_call(self, call: ToolCall, result: str, *, succeeded: bool) -> None:
        name = call.name if call.name in self.offered else NO_SUCH_TOOL  # a made-up name could be anybody's words
        self.calls.append(TracedToolCall(name, succeeded, clip(call.arguments, KEPT_TOKENS), clip(result, KEPT_TOKENS)))
