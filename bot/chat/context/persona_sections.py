"""Prepares the speaking persona's card and macros for the context sources."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.chat.planning import Turn
from bot.core.clock import to_datetime
from bot.core.macros.expander import MacroExpander
from bot.core.macros.times import duration
from bot.core.prompt import clip
from bot.core.transcript import TranscriptRenderer, one_line
from bot.memory.personas.cards import CharacterNote, character_of, macro_values, note_of, sections_of
from repositories.personas.personas import Persona
from repositories.records import AuthorKind, Message

QUOTED_TOKENS = 500
LIKE_A_TRANSCRIPT = re.compile(r"[:：\[]")


@dataclass(frozen=True)
class PersonaSections:
    """Holds the speaking persona's prompt split by card field, with its labels, note and this turn's macros."""

    persona: Persona
    sections: Mapping[str, str]  # of its prompt, by the card's field
    labels: Collection[str]  # its name and tags, case-folded
    note: CharacterNote | None
    macros: MacroExpander  # their variables last through the turn

    def framed(self, frame: str | None, text: str) -> str:
        """Wrap `text` in one of a preset's format strings."""
        if not frame:
            return text
        macros = replace(self.macros, literals={**self.macros.literals, "0": text})
        return macros.expand(frame.replace("{0}", "{{0}}", 1))


async def load_persona_sections(
    turn: Turn, messages: Sequence[Message], transcript: TranscriptRenderer, now: int
) -> PersonaSections:
    """Read the card of the turn's persona, and set up its macros. `messages` are those in view, oldest first."""
    persona = turn.persona
    card = await turn.room.store.personas.card(persona.id) if turn.author.persona_id else {}
    character, asker = character_of(persona, card), turn.record.questions[-1].author
    played = turn.room.cast.of(asker.id)
    user = transcript.character_label(played) if played else transcript.label(asker)
    values, literals = macro_values(persona, card), _chat_texts(turn, messages, transcript, now)
    literals["persona"] = _quoted(played.description) if played else ""
    macros = MacroExpander(persona.name, user, to_datetime(now, turn.room.zone), values, literals, seed=turn.id)
    labels = {each.casefold() for each in (persona.name, *character.tags)}
    return PersonaSections(persona, sections_of(persona, character), labels, note_of(card), macros)


def _chat_texts(turn: Turn, messages: Sequence[Message], transcript: TranscriptRenderer, now: int) -> dict[str, str]:
    asked, newest_first = turn.record.questions[-1], messages[::-1]
    own = next((each.text for each in newest_first if transcript.is_own(each)), "")
    before = (each for each in newest_first if each.position < asked.position and each.author.kind is AuthorKind.PERSON)
    return {
        "lastmessage": _quoted(messages[-1].text),
        "lastusermessage": _quoted(asked.text),
        "lastcharmessage": _quoted(own),
        "idleduration": duration(now - next(before, asked).sent_at),
        "lastgenerationtype": "continue" if turn.continues else "swipe" if turn.record.redo else "normal",
        "model": turn.model.current.model.name,
    }


def _quoted(text: str) -> str:
    """Put the text on one line, in quotation marks if it could pass for a speaker's line or a note."""
    line = one_line(clip(text, QUOTED_TOKENS))
    return f'"{line}"' if LIKE_A_TRANSCRIPT.search(line) else line
