"""Shares the token budget out among the sources, and joins what they render into one prompt."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.chat.context.history import divide
from bot.chat.context.source import ContextSource, Material
from bot.chat.planning import Turn
from bot.config.chat import CONTEXT_TOKENS, HISTORY_MESSAGES, REPLY_TOKENS
from bot.core.clock import Clock
from bot.core.prompt import PromptMessage, estimate_tokens, merge_runs
from bot.core.transcript import Transcript

LARGEST_REPLY = 0.25  # of a model's whole context
RESERVED_FOR_HISTORY = 0.25  # of the budget, whatever the other sources would like


@dataclass(frozen=True, slots=True)
class Budget:
    prompt: int
    reply: int


SMALLEST = Budget(prompt=500, reply=50)


@dataclass(frozen=True)
class Context:
    turn: Turn
    budget: Budget
    messages: tuple[PromptMessage, ...]
    tokens: Mapping[str, int]  # by source
    speakers: frozenset[str]


@dataclass(frozen=True)
class ContextBuilder:
    sources: Sequence[ContextSource]  # in the order of the prompt: what changes least comes first
    clock: Clock

    async def build(self, turn: Turn, budget: Budget | None = None) -> Context:
        budget = budget or _full_budget(turn)
        material = await self._gather(turn)
        rendered: dict[str, Sequence[PromptMessage]] = {source.name: () for source in self.sources}
        tokens = dict.fromkeys(rendered, 0)
        for source in sorted(self.sources, key=_need):
            left = budget.prompt - sum(tokens.values())
            if source.share is not None:
                left = min(int(budget.prompt * source.share), left - int(budget.prompt * RESERVED_FOR_HISTORY))
            rendered[source.name] = await source.render(material, max(left, 0))
            tokens[source.name] = sum(estimate_tokens(message.text) for message in rendered[source.name])
        messages = merge_runs(itertools.chain.from_iterable(rendered.values()))
        return Context(turn, budget, messages, tokens, material.transcript.speakers)

    async def shrink(self, context: Context) -> Context:
        """The same turn at half the size, which takes no model. The reply counts against the context too."""
        most = _full_budget(context.turn)  # a smaller model may have taken over
        prompt = min(sum(context.tokens.values()) // 2, most.prompt)
        reply = min(context.budget.reply // 2, most.reply)
        return await self.build(context.turn, Budget(max(prompt, SMALLEST.prompt), max(reply, SMALLEST.reply)))

    async def _gather(self, turn: Turn) -> Material:
        room, record = turn.room, turn.record
        limit = room.settings[HISTORY_MESSAGES] + 1  # one more, to tell that the window is overfull
        window = await room.store.timeline.window(room.id, record, limit)
        transcript = Transcript(turn.persona.name, room.zone, room.texts, marks_time=not turn.model.is_tiny)
        for message in window.messages:  # so that namesakes keep their labels from turn to turn
            transcript.label(message.author)
        return Material(turn, self.clock(), window, *divide(window, record.questions), transcript)


def _need(source: ContextSource) -> float:
    """Larger shares are served first, and the source that takes the rest last."""
    return -(source.share or 0)


def _full_budget(turn: Turn) -> Budget:
    prompt, reply = turn.room.settings[CONTEXT_TOKENS], turn.room.settings[REPLY_TOKENS]
    if capacity := turn.model.context_tokens:
        reply = min(reply, int(capacity * LARGEST_REPLY))
        prompt = min(prompt, capacity - reply)
    return Budget(prompt, reply)
