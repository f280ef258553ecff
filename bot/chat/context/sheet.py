"""The speaking persona as lore and presets see it: the sections of its card, and the macros that quote them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bot.chat.context.source import Material
from bot.core.clock import to_datetime
from bot.core.macros import Macros, inert
from bot.core.prompt import clip
from bot.core.transcript import one_line
from bot.memory.personas.cards import character_of, sections_of
from repositories.personas import Persona

QUOTED_TOKENS = 500


@dataclass(frozen=True)
class Sheet:
    persona: Persona
    sections: Mapping[str, str]  # of its prompt, by the card's field
    labels: Collection[str]  # its name and tags, case-folded
    macros: Macros

    def framed(self, frame: str | None, text: str) -> str:
        """`text` in one of a preset's formats."""
        return self.macros.expand(frame).replace("{0}", text, 1) if frame else text


async def read_sheet(material: Material) -> Sheet:
    turn, persona = material.turn, material.turn.persona
    character = character_of(persona, await turn.room.store.personas.card(persona.id) if turn.author.persona_id else {})
    sections, asked = sections_of(persona, character), turn.record.questions[-1]
    quoted = inert(one_line(clip(asked.text, QUOTED_TOKENS)))
    values = sections | {
        "charprompt": sections["system_prompt"],
        "charjailbreak": persona.post_history,
        "mesexamples": "\n\n".join(persona.sample_dialogues),
        "persona": "",  # SillyTavern's word for a description of the user
        "lastmessage": quoted,
        "lastusermessage": quoted,
    }
    now, user = to_datetime(material.now, turn.room.zone), material.transcript.label(asked.author)
    labels = {each.casefold() for each in (persona.name, *character.tags)}
    return Sheet(persona, sections, labels, Macros(persona.name, user, now, values, seed=turn.id))
