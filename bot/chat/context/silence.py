"""Tells the model that it may stay silent, in a turn that nobody clearly asked for."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.core.prompt import PromptMessage, fitting
from tools.silence import STAY_SILENT


class MayStaySilentSource:
    """Says how to stay silent: by the tool, or in writing for a model without tools.

    A tiny model would only repeat the note, and a schedule's own text says what is wanted.
    """

    name = "silence"
    share = 0.15

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn = material.turn
        if not turn.record.may_stay_silent or turn.record.is_scheduled or turn.model.is_tiny:
            return []
        if turn.model.calls_tools and STAY_SILENT not in turn.trace.offered:  # an admin has switched it off
            return []
        note = turn.room.texts(f"prompt.silence.{'by_tool' if turn.model.calls_tools else 'in_writing'}")
        return [PromptMessage("user", each) for each in fitting([note], tokens)]
