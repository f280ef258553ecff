"""Converts between character cards and personas. A card is kept beside its persona, so an export loses nothing."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import NonNegativeInt

from bot.core.lenient_model import LenientModel, StringList, without_blanks
from bot.core.prompt_slots import PromptSlot
from locales import Refusal
from repositories.db.database import storable
from repositories.personas.personas import Card, Persona

EXAMPLE_START = re.compile(r"<START>", re.IGNORECASE)
OWN_EXTENSION = "kith"
SECTIONS = {
    "system_prompt": PromptSlot.MAIN,
    "description": PromptSlot.DESCRIPTION,
    "personality": PromptSlot.PERSONALITY,
    "scenario": PromptSlot.SCENARIO,
}
# Of the cards that Pygmalion's and oobabooga's editors wrote.
OLD_NAMES = {
    "char_name": "name",
    "char_persona": "description",
    "world_scenario": "scenario",
    "char_greeting": "first_mes",
    "example_dialogue": "mes_example",
}
REQUIRED_TEXTS = (
    *SECTIONS,
    "first_mes",
    "mes_example",
    "post_history_instructions",
    "creator_notes",
    "creator",
    "character_version",
)
REQUIRED_LISTS = ("alternate_greetings", "group_only_greetings", "tags")


class KithCardExtension(LenientModel):
    """The fields of a persona that a card has no place for, kept under `extensions.kith`."""

    attributes: tuple[str, ...] = ()
    trigger_words: tuple[str, ...] | None = None
    image_tags: str = ""


class CharacterNote(LenientModel):
    """SillyTavern's "character's note": a prompt that is put at some depth in the chat history."""

    prompt: str = ""
    depth: NonNegativeInt = 4
    role: Literal["system", "user", "assistant"] = "system"


class CharacterCard(LenientModel):
    """The fields of a character card that a persona is made from, under their present or their old names."""

    name: str
    nickname: str = ""
    system_prompt: str = ""
    description: str = ""
    personality: str = ""
    scenario: str = ""
    first_mes: str = ""
    alternate_greetings: tuple[str, ...] = ()
    group_only_greetings: tuple[str, ...] = ()
    mes_example: str = ""
    post_history_instructions: str = ""
    tags: StringList = ()
    extras: KithCardExtension | None = None

    @classmethod
    def prepare(cls, given: dict[str, Any]) -> dict[str, Any]:
        fields = without_blanks({OLD_NAMES[old]: given.get(old) for old in OLD_NAMES}) | without_blanks(given)
        for name in ("alternate_greetings", "group_only_greetings"):
            if isinstance(listed := fields.get(name), str | list):
                fields[name] = [listed] if isinstance(listed, str) else list(filter(None, listed))
        return fields | {"extras": extensions_of(given).get(OWN_EXTENSION)}

    @property
    def sections(self) -> dict[str, str]:
        """The parts of its prompt, by field."""
        attributes = "\n".join(self.extras.attributes) if self.extras else ""
        texts = {name: storable(getattr(self, name)).strip() for name in SECTIONS}
        return texts | {"description": texts["description"].removesuffix(attributes).strip()}

    @property
    def persona(self) -> Persona:
        extras, greetings = self.extras or KithCardExtension(), (*self.alternate_greetings, *self.group_only_greetings)
        return Persona(
            self.name,
            "\n\n".join(filter(None, self.sections.values())),
            self.post_history_instructions.strip(),
            extras.image_tags,
            attributes=extras.attributes,
            sample_dialogues=_texts(*EXAMPLE_START.split(self.mes_example)),
            trigger_words=_texts(self.nickname) if extras.trigger_words is None else extras.trigger_words,
            greetings=_texts(self.first_mes, *greetings),
        )


def data_of(card: Card) -> dict[str, Any]:
    """A card's fields, which are under `data`, or in a V1 card at the top."""
    return dict(card["data"] if isinstance(card.get("data"), dict) else card)


def extensions_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    return dict(fields["extensions"]) if isinstance(fields.get("extensions"), dict) else {}


def note_of(card: Card) -> CharacterNote | None:
    """A card's character's note. None if it has none, or one that cannot be read."""
    try:
        note = CharacterNote.read(extensions_of(data_of(card)).get("depth_prompt") or {})
    except Refusal:
        return None
    return note if note.prompt.strip() else None


def character_of(persona: Persona, card: Card) -> CharacterCard:
    """Parse a persona's card. One that cannot be read, as an edited archive may hold, counts as none."""
    try:
        return CharacterCard.read({"name": persona.name} | without_blanks(data_of(card)))
    except Refusal:
        return CharacterCard(name=persona.name)


def sections_of(persona: Persona, character: CharacterCard) -> dict[str, str]:
    """The parts of a persona's prompt, by card field. A prompt that was edited is all description."""
    if character.persona.prompt == persona.prompt:
        return character.sections
    return dict.fromkeys(SECTIONS, "") | {"description": persona.prompt}


def macro_values(persona: Persona, card: Card) -> dict[str, str]:
    """The texts that macros such as `{{description}}` quote."""
    sections, data, note = sections_of(persona, character_of(persona, card)), data_of(card), note_of(card)
    return sections | {
        "charprompt": sections["system_prompt"],
        "charinstruction": persona.post_history,
        "chardepthprompt": note.prompt if note else "",
        "mesexamples": "\n\n".join(persona.sample_dialogues),
        "charfirstmessage": next(iter(persona.greetings), ""),
        "charcreatornotes": str(data.get("creator_notes") or ""),
        "charversion": str(data.get("character_version") or ""),
    }


def to_card(persona: Persona, card: Card, book: Mapping[str, Any] | None) -> dict[str, Any]:
    """Write a persona as a V3 card: the one that it came from, with whatever has been changed since."""
    character = character_of(persona, card)
    was, changed = character.persona, dict[str, Any](name=persona.name)
    if (was.prompt, was.attributes) != (persona.prompt, persona.attributes):
        changed |= sections_of(persona, character)
        # Other programs would not see the attributes anywhere else.
        changed["description"] = "\n\n".join(_texts(changed["description"], "\n".join(persona.attributes)))
    if was.post_history != persona.post_history:
        changed["post_history_instructions"] = persona.post_history
    if was.sample_dialogues != persona.sample_dialogues:
        changed["mes_example"] = "\n".join(f"<START>\n{each}" for each in persona.sample_dialogues)
    if was.greetings != persona.greetings:
        first, *others = persona.greetings or [""]
        changed |= {"first_mes": first, "alternate_greetings": others, "group_only_greetings": []}
    data, extras = data_of(card), {name: getattr(persona, name) for name in KithCardExtension.model_fields}
    extensions = extensions_of(data)
    if any(value != getattr(was, name) for name, value in extras.items()):
        extensions[OWN_EXTENSION] = extras
    blank = {name: getattr(character, name, "") for name in (*REQUIRED_TEXTS, *REQUIRED_LISTS)}
    data = blank | data | changed | {"extensions": extensions} | ({"character_book": book} if book else {})
    repeated = {name: data[name] for name in changed if name in card}  # at the top, for programs that know only V1
    return {**card, **repeated, "spec": "chara_card_v3", "spec_version": "3.0", "data": data}


def _texts(*texts: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, texts)))
