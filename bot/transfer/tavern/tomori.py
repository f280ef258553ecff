"""Turns TomoriBot's persona file into a card."""

import itertools
import re

from bot.core.lenient_model import LenientModel, StringList
from bot.memory.personas.cards import OWN_EXTENSION, data_of
from bot.transfer.tavern.json_files import JsonDocument

NAME_KEY = "tomori_nickname"
UNPAIRED = "__UNPAIRED_SAMPLE_DIALOGUE__"
SINGLE_BRACES = re.compile(r"(?<!\{)\{(bot|char|user)\}(?!\})", re.IGNORECASE)
MENTION = re.compile(r"<@[!&]?\d+>")  # of its own account


class TomoriPersona(LenientModel):
    """The fields of a TomoriBot persona file that have an equivalent in a character card."""

    tomori_nickname: str
    persona_prompt: str = ""
    attribute_list: tuple[str, ...] = ()
    sample_dialogues_in: tuple[str, ...] = ()
    sample_dialogues_out: tuple[str, ...] = ()
    trigger_words: StringList = ()
    physical_appearance_tags: StringList = ()


def to_card(document: JsonDocument) -> tuple[JsonDocument, list[str]]:
    """Return the card, and the names of the fields that have no effect. The card keeps those too."""
    data = data_of(document)
    given = TomoriPersona.read(data, "data")
    others = {key: value for key, value in data.items() if key not in TomoriPersona.model_fields}
    attributes = list(filter(None, map(_with_macros, given.attribute_list)))
    pairs = itertools.zip_longest(given.sample_dialogues_in, given.sample_dialogues_out, fillvalue="")
    extras = {
        "attributes": attributes,
        "trigger_words": [word for word in given.trigger_words if not MENTION.fullmatch(word)],
        "image_tags": ", ".join(given.physical_appearance_tags),
    }
    fields = {
        "name": given.tomori_nickname,
        "description": "\n\n".join([_with_macros(given.persona_prompt), "\n".join(attributes)]).strip(),
        "mes_example": "\n".join(itertools.starmap(_dialogue, pairs)),
        "extensions": {OWN_EXTENSION: extras, "tomoribot": others},
    }
    return {"data": fields}, [key for key, value in others.items() if value]


def _dialogue(asked: str, answered: str) -> str:
    turns = {"{{user}}": "" if asked == UNPAIRED else asked, "{{char}}": answered}
    return "\n".join(["<START>", *(f"{who}: {_with_macros(text)}" for who, text in turns.items() if text.strip())])


def _with_macros(text: str) -> str:
    return SINGLE_BRACES.sub(r"{{\1}}", text).strip()
