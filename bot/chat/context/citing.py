"""Asks the model to cite its sources, in a turn that has shown it some."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.chat.planning import Turn
from bot.core.prompt import PromptMessage, fitting


def request_to_cite(turn: Turn) -> str:
    """A tiny model would only be confused by it, and a persona's footnotes would break its character."""
    is_wanted = turn.references.has_any and not turn.model.is_tiny and not turn.author.persona_id
    return turn.room.texts("prompt.cite") if is_wanted else ""


class CitingRequestSource:
    """Adds the request to cite. Its small share has it rendered after the sources that give references."""

    name = "citing"
    share = 0.05

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        return [PromptMessage("user", each) for each in fitting([request_to_cite(material.turn)], tokens) if each]
