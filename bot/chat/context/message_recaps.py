"""Puts the recaps of long posts that have left the window in front of the history."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context.source import ContextSource, Material
from bot.chat.personas.witnessed import witnessed
from bot.config.message_recaps import MESSAGE_RECAP_TOKENS, MESSAGE_RECAPS
from bot.core.prompt import PromptMessage, clip, estimate_tokens, fitting
from bot.core.transcript import one_line
from bot.memory.message_recaps import passes_filters, recap_text
from repositories.audience.predicate import NO_HORIZON

LARGEST_SHARE = 0.3  # of the history's tokens
SHORT_RECAP_TOKENS = 10
FEWEST_SCANNED, MOST_SCANNED = 50, 500


@dataclass(frozen=True)
class HistoryWithRecapsSource:
    """Renders the history, preceded by the recaps of long posts that have left it.

    It wraps the history's source, because only that knows which posts leave the window in this turn.
    """

    history: ContextSource
    name = "history"
    share = None

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        reserved = reserved_for_recaps(material, tokens)
        history = await self.history.render(material, tokens - reserved)
        return [*await _recaps(material, reserved), *history] if reserved else history


def reserved_for_recaps(material: Material, tokens: int) -> int:
    """Return how many of the history's tokens are set aside for recaps."""
    room = material.turn.room
    is_on = room.settings[MESSAGE_RECAPS] and room.shows_history
    return min(room.settings[MESSAGE_RECAP_TOKENS], int(tokens * LARGEST_SHARE)) if is_on else 0


async def _recaps(material: Material, tokens: int) -> list[PromptMessage]:
    room, transcript = material.turn.room, material.transcript
    first_shown = min(message.position for message in (*material.history_shown, *material.current))
    scanned = min(max(tokens // SHORT_RECAP_TOKENS, FEWEST_SCANNED), MOST_SCANNED)
    found = await room.store.message_recaps.latest(room.id, scanned, before=first_shown)
    seen = set(await witnessed(room, [message for message, _ in found]))
    usable = [
        (message, recap)
        for message, recap in found
        if message in seen and message.seq <= room.horizon and passes_filters(room.settings, message, recap)
    ]
    heading = room.texts("recaps.heading")
    left = tokens - estimate_tokens(f"{heading}\n")
    worded = ((post, one_line(clip(recap_text(room.settings, recap), left // 2))) for post, recap in usable)
    lines = fitting((f"- {transcript.speaker(post)}: {text}" for post, text in worded), left)
    included = {message for message, _ in usable[: len(lines)]}
    if room.horizon == NO_HORIZON and included != {message for message, recap in found if recap.is_included}:
        await room.store.message_recaps.note_included(room.id, included)
    return [PromptMessage("user", "\n".join([heading, *reversed(lines)]))] if lines else []
