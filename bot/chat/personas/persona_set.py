"""Looks up the personas of a room."""

from dataclasses import dataclass
from functools import cached_property

from bot.chat.rooms import Room
from bot.config.chat import INSTRUCTIONS
from bot.config.images import APPEARANCE
from bot.config.personas import DEFAULT_PERSONA_SETTING
from bot.core.word_matching import find_words
from locales import Refusal
from repositories.names import bare_name, fold_name, only_match
from repositories.personas.personas import Persona
from repositories.records import DEFAULT_PERSONA, DIGEST, PLUGIN_POST, REMINDER, AuthorKind

LOOKBACK = 50  # messages


@dataclass(frozen=True)
class PersonaSet:
    """Holds a room's personas, the bot itself among them, and finds them by id, name or mention."""

    room: Room
    bot_name: str

    @cached_property
    def bot(self) -> Persona:
        settings = self.room.settings
        return Persona(self.bot_name, settings[INSTRUCTIONS], image_tags=settings[APPEARANCE], id=DEFAULT_PERSONA)

    @property
    def all(self) -> list[Persona]:
        return [self.bot, *self.room.personas]

    @property
    def default(self) -> Persona:
        """The persona that answers here when none is named."""
        return self.find(self.room.settings[DEFAULT_PERSONA_SETTING]) or self.bot

    def find(self, id_or_name: str) -> Persona | None:
        by_id = next((each for each in self.all if each.id == id_or_name), None)
        return by_id or only_match(id_or_name.strip().removeprefix("@"), self.all, lambda each: each.name)

    def pick(self, id_or_name: str) -> Persona:
        """Return the persona with this id or name. Raises `Refusal` if there is none."""
        if not (persona := self.find(id_or_name)):
            raise Refusal("personas.unknown", name=id_or_name[:100])
        return persona

    async def last_speaker(self) -> Persona | None:
        """The persona that replied or greeted last in this conversation, if that was lately and it still exists."""
        for message in await self.room.store.timeline.latest(self.room.id, LOOKBACK):
            if message.author.kind is AuthorKind.SELF and message.rule not in (REMINDER, DIGEST, PLUGIN_POST):
                return self.find(message.author.persona_id or DEFAULT_PERSONA)
        return None

    def named_in(self, text: str, *, by_trigger_words: bool = True) -> list[tuple[Persona, bool]]:
        """Return the personas that the text names, in order, each with whether an at sign precedes it.

        Of two names that fit, the longer counts.
        """
        everyone = self.all
        by_word = {bare_name(each.name): each for each in reversed(everyone)}
        by_word |= {fold_name(word): each for each in everyone for word in each.trigger_words if by_trigger_words}
        by_word |= {fold_name(each.name): each for each in everyone}
        found: dict[Persona, bool] = {}
        for word, follows_at_sign in find_words(text, by_word):
            if persona := by_word.get(word):
                found[persona] = found.get(persona, False) or follows_at_sign
        return list(found.items())
