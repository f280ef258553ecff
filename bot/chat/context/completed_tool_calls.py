"""Tells a turn that was interrupted what its tools have done already."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.chat.generation.tool_calls import earlier_effects
from bot.core.prompt import PromptMessage, clip, fitting
from bot.core.transcript import one_line

RESULT_TOKENS = 60


class CompletedToolCallsSource:
    """Lists the tool calls that took effect before a restart, so that the model does not repeat them.

    An identical call is never run twice, but a model that starts over seldom uses the same arguments.
    """

    name = "already_done"
    share = 0.15

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        if not (effects := await earlier_effects(material.turn)):
            return []
        calls = [f"  {tool}: {one_line(clip(result, RESULT_TOKENS))}" for tool, result in effects]
        lines = fitting([material.turn.room.texts("tools.already_done"), *calls], tokens)
        return [PromptMessage("user", "\n".join(lines))] if len(lines) > 1 else []
