"""Shows the model the version of its reply that it is to continue, or to write again with a direction."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.core.model_output.continuation import last_words
from bot.core.prompt import ELLIPSIS, PromptMessage, clip, estimate_tokens
from bot.core.transcript import one_line, without_speaker_lines

SMALLEST_VERSION = 60  # tokens


class EarlierVersionSource:
    """Adds the earlier version as the model's own message, and a note that says what to do with it.

    The note comes last, because not every provider accepts a prompt that ends with the assistant.
    """

    name = "earlier_version"
    share = 0.3

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, texts = material.turn, material.turn.room.texts
        if not ((redo := turn.record.redo) and (turn.continues or redo.direction)):
            return []
        text = redo.earlier.text if redo.earlier else ""
        if turn.continues:
            note = texts("prompt.redo.continue", words=last_words(text))
        else:
            note = texts(f"prompt.redo.{'rewrite' if text else 'write'}", direction=one_line(redo.direction))
        room = max(tokens - estimate_tokens(note), SMALLEST_VERSION)
        shown = _ending(text, room) if turn.continues else clip(text, room)
        shown = without_speaker_lines(shown) if redo.was_edited else shown
        return [*([PromptMessage("assistant", shown)] if shown else []), PromptMessage("user", note)]


def _ending(text: str, tokens: int) -> str:
    return text if estimate_tokens(text) <= tokens else ELLIPSIS + text[-len(clip(text[::-1], tokens)) + 1 :]
