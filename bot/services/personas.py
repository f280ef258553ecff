"""Chooses a group's default persona and removes personas, for `/persona` and the dashboard."""

from dataclasses import dataclass

from bot.chat.personas.management import remove_persona, set_default_persona
from bot.chat.personas.persona_set import PersonaSet
from bot.chat.rooms import Room
from bot.core.transcript import one_line
from bot.services.actor import Actor
from locales import Refusal
from repositories.groups.settings import WHOLE_GROUP
from repositories.personas.personas import Persona
from repositories.records import DEFAULT_PERSONA


@dataclass(frozen=True)
class PersonaService:
    """Manages a group's personas for an admin. A change returns the confirmation to show, or raises `Refusal`."""

    bot_name: str

    def in_room(self, room: Room) -> PersonaSet:
        return PersonaSet(room, self.bot_name)

    def editable(self, room: Room, id_or_name: str) -> Persona:
        """Find a persona of the group's own. The bot itself is refused, since it is changed by settings."""
        if (persona := self.in_room(room).pick(id_or_name)).id == DEFAULT_PERSONA:
            raise Refusal("commands.persona.built_in", name=persona.name)
        return persona

    async def make_default(self, actor: Actor, id_or_name: str, *, only_here: bool = False) -> str:
        persona = self.in_room(actor.room).pick(id_or_name)
        await set_default_persona(actor.room.store, persona, actor.room.id if only_here else WHOLE_GROUP)
        return actor.texts(f"commands.persona.default.{'here' if only_here else 'done'}", name=persona.name)

    async def remove(self, actor: Actor, id_or_name: str) -> str:
        store, persona = actor.room.store, self.editable(actor.room, id_or_name)
        books = [one_line(book.name) for book in await store.lore.books() if book.persona_id == persona.id]
        await remove_persona(store, persona)
        key = "commands.persona.remove.books_kept" if books else "commands.persona.remove.done"
        return actor.texts(key, name=persona.name, books=", ".join(books))
