"""Tells the model that it may stay silent, in a turn that nobody clearly asked for."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.chat.planning import Turn
from bot.core.prompt import PromptMessage, fitting
from tools.silence import STAY_SILENT


def way_to_stay_silent(turn: Turn) -> str | None:
    """Return how the model can be told to, if at all. A tiny model would only repeat the note."""
    if not turn.record.may_stay_silent or turn.model.is_tiny:
        return None
    if not turn.model.calls_tools:
        return "in_writing"
    return "by_tool" if STAY_SILENT in turn.trace.offered else None  # an admin may have switched it off


class MayStaySilentSource:
    """Says how to stay silent: by the tool, or in writing for a model without tools.

    A schedule's own text says what is wanted, and so do a help desk's instructions.
    """

    name = "silence"
    share = 0.15

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn = material.turn
        if turn.record.is_scheduled or turn.record.is_for_help_desk or not (way := way_to_stay_silent(turn)):
            return []
        texts, is_in_character = turn.room.texts, turn.author.persona_id and not turn.record.is_volunteered
        case = "follow_up" if turn.record.has_follow_up else "in_character" if is_in_character else "unaddressed"
        note = texts(f"prompt.silence.{case}", way=texts(f"prompt.silence.{way}"))
        return [PromptMessage("user", each) for each in fitting([note], tokens)]
