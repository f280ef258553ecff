"""Posts a persona's greeting, which needs no model."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from bot.chat.channel_locks import ChannelLocks
from bot.chat.personas.players import player_macros
from bot.chat.personas.sending import format_for_platform, sender_for_persona
from bot.chat.rooms import Room
from bot.core.clock import Clock, to_datetime
from bot.core.formatting.discord_markup import readable
from bot.core.formatting.splitting import split_message
from bot.core.macros.expander import MacroExpander
from bot.core.messages import platform_of
from bot.core.platform.errors import PlatformError
from bot.core.platform.protocol import Platform
from bot.memory.personas.cards import macro_values
from locales import Refusal
from repositories.personas.personas import Persona
from repositories.records import OWN_MESSAGE, AdmissionVerdict, Disposition, Member, NewMessage

MOST_MESSAGES = 8


@dataclass(frozen=True)
class PersonaGreeter:
    """Posts one of a persona's prepared greetings, with its macros expanded."""

    platforms: Mapping[str, Platform]
    channel_locks: ChannelLocks
    clock: Clock

    async def greet(self, room: Room, persona: Persona, member: Member, number: int = 1) -> None:
        """Post the greeting, and store it in the timeline as the persona's own words. Raises `Refusal`."""
        if not 1 <= number <= len(persona.greetings):
            key = "personas.no_such_greeting" if persona.greetings else "personas.no_greetings"
            raise Refusal(key, name=persona.name, count=len(persona.greetings))
        platform, key = self.platforms[platform_of(room.id)], secrets.token_hex(8)
        sender = sender_for_persona(persona, room, platform)
        values = macro_values(persona, await room.store.personas.card(persona.id))
        user, literals = player_macros(room, member)
        macros = MacroExpander(persona.name, user, to_datetime(self.clock(), room.zone), values, literals, seed=key)
        macros.expand(persona.prompt)  # for the variables that it sets
        text = format_for_platform(macros.expand(persona.greetings[number - 1]), room, platform)
        verdict = AdmissionVerdict(Disposition.NOT_ADDRESSED, OWN_MESSAGE)
        async with self.channel_locks.hold(room.id):
            for position, part in enumerate(split_message(text, sender.traits.message_length)[:MOST_MESSAGES]):
                try:
                    message_id = await sender.send(room.id, part, key=f"{key}-{position}")
                except PlatformError:
                    raise Refusal("personas.greeting_failed") from None
                said = readable(part, lambda sigil, target: None)
                await room.store.timeline.append(
                    NewMessage(room.id, message_id, persona.author, said, self.clock(), verdict)
                )
