"""Tells a persona which of the speakers are personas too, and how to give one of them the next turn."""

from collections.abc import Sequence

from bot.chat.context.source import Material
from bot.config.personas import MOST_HANDOFFS
from bot.core.prompt import PromptMessage, fitting


class OtherPersonasSource:
    """Names the personas that have spoken in view or are about to answer. The group's others are not in this story."""

    name = "other_personas"
    share = 0.05

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, room = material.turn, material.turn.room
        present = {*turn.record.round.waiting, *(each.author.persona_id for each in material.window.messages)}
        others = [each for each in room.personas if each.id in present and each.id != turn.persona.id]
        if not others or turn.model.is_tiny:
            return []
        names = ", ".join(material.transcript.label(each.author) for each in others)
        lines = [room.texts("personas.prompt.others", names=names)]
        lines += [room.texts("personas.prompt.hand_on")] if room.settings[MOST_HANDOFFS] else []
        return [PromptMessage("user", each) for each in fitting(lines, tokens)]
