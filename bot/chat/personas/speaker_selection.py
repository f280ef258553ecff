"""Decides which personas answer a message, and who speaks after each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.admission.access.askers import Asker
from bot.chat.admission.access.checker import AccessChecker, Denial
from bot.chat.personas.persona_set import PersonaSet
from bot.chat.rooms import Room
from bot.config.chat import REPLY_MODE, ReplyMode
from bot.config.personas import DEFAULT_PERSONA_SETTING, MOST_HANDOFFS, MOST_SPEAKERS
from bot.core.messages import IncomingMessage, platform_of
from bot.core.platform.web_chat import LOCAL_PLATFORMS
from repositories.personas.personas import Persona
from repositories.records import DEFAULT_PERSONA, Disposition
from repositories.turns.rounds import PersonaRound
from repositories.turns.turn_records import TurnRecord

OUTSIDE_SPOTLIGHT = Denial(Disposition.NOT_ADDRESSED, "outside_spotlight")
REMOVED = Denial(Disposition.NOT_ALLOWED, "persona_removed")


@dataclass(frozen=True)
class SpeakerSelector:
    """Picks the personas that answer, by reply, name, spotlight or default, within the access rules."""

    access_checker: AccessChecker
    bot_name: str

    def persona_set(self, room: Room) -> PersonaSet:
        return PersonaSet(room, self.bot_name)

    async def select_speakers(
        self, message: IncomingMessage, room: Room, asker: Asker, answering: Sequence[str] = ()
    ) -> tuple[str, ...] | Denial:
        """Return the ids of the personas that answer the message, or why none does. Those `answering` it go on."""
        wanted = await self._wanted(message, room, asker, answering) if room.personas else [DEFAULT_PERSONA]
        denials = {each: await self.access_checker.check_persona(room, asker, each, message.via) for each in wanted}
        allowed = tuple(each for each, denial in denials.items() if not denial)
        return allowed[: room.settings[MOST_SPEAKERS]] or next(filter(None, denials.values()), OUTSIDE_SPOTLIGHT)

    async def check(self, room: Room, asker: Asker, persona_id: str) -> Denial | None:
        return (
            await self.access_checker.check_persona(room, asker, persona_id)
            if self.persona_set(room).find(persona_id)
            else REMOVED
        )

    async def next_round(self, room: Room, turn: TurnRecord, said: str) -> PersonaRound | None:
        """Advance the round past this turn, adding the personas that it has called on. Return None if it is over."""
        if not room.personas or turn.is_scheduled:
            return None
        personas = await room.store.personas.all()  # one may have been removed
        persona_set = self.persona_set(replace(room, personas=personas))
        now = replace(turn.round, waiting=tuple(filter(persona_set.find, turn.round.waiting)))
        for persona, by_at_sign in persona_set.named_in(said, by_trigger_words=False):
            # "I agree with Mira" is no reason for Mira to speak again.
            is_called = persona.id not in (now.speaker, *now.waiting) and (by_at_sign or persona.id not in now.heard)
            if is_called and now.handoffs < room.settings[MOST_HANDOFFS] and await self._may_join(persona, room, turn):
                now = now.handed_to(persona.id)
        return now.moved_on()

    async def _wanted(
        self, message: IncomingMessage, room: Room, asker: Asker, answering: Sequence[str]
    ) -> Sequence[str]:
        persona_set = self.persona_set(room)
        author = await room.store.personas.author_of(room.id, message.reply_to) if message.reply_to else None
        replied_to = [author] if author and persona_set.find(author) else []
        # A mention of the bot's account is the only way to address it that works everywhere, so it picks nobody.
        named = [
            each.id
            for each, by_at_sign in persona_set.named_in(message.text)
            if not (by_at_sign and each is persona_set.bot)
        ]
        spotlight = list(filter(persona_set.find, await room.store.persona_picks.of(room.id, message.author.id)))
        if called := [*replied_to, *(each for each in named if not spotlight or each in spotlight)]:
            return called
        if named and not (message.addressing or message.channel.is_direct):
            return []
        going_on = [each for each in answering if persona_set.find(each) and (not spotlight or each in spotlight)]
        return going_on or spotlight or [(await self._unnamed(message, room, asker)).id]

    async def _unnamed(self, message: IncomingMessage, room: Room, asker: Asker) -> Persona:
        """The default persona. If none was chosen, a story goes on with the one that spoke last."""
        persona_set = self.persona_set(room)
        calls_the_bot = persona_set.named_in(message.text) if _is_local(room) else message.addressing
        if calls_the_bot or room.settings[DEFAULT_PERSONA_SETTING] or not answers_every_message(room):
            return persona_set.default
        last = await persona_set.last_speaker()
        if last and not await self.access_checker.check_persona(room, asker, last.id, message.via):
            return last
        return persona_set.default

    async def _may_join(self, persona: Persona, room: Room, turn: TurnRecord) -> bool:
        """Whether the persona may be handed the turn: only if everyone who asked could have called it themselves."""
        for member in {question.author for question in turn.questions}:
            spotlight = await room.store.persona_picks.of(room.id, member.id)
            if spotlight and persona.id not in spotlight:
                return False
            if await self.access_checker.check_persona(room, Asker(member, turn.role), persona.id):
                return False
        return True


def answers_every_message(room: Room) -> bool:
    return _is_local(room) or room.conversation.is_direct or room.settings[REPLY_MODE] == ReplyMode.ALWAYS


def _is_local(room: Room) -> bool:
    """Whether it is a terminal or web chat, in which a message counts as a mention without being one."""
    return platform_of(room.id) in LOCAL_PLATFORMS
