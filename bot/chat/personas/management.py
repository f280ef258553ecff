"""Removes personas, and saves defaults, spotlights and feedback. Bad input raises `Refusal`."""

from collections.abc import Sequence

from bot.chat.rooms import Room
from bot.config.model_choices import PERSONA_MODELS
from bot.config.personas import DEFAULT_PERSONA_SETTING, MOST_SPEAKERS
from bot.core.transcript import one_line
from locales import Refusal
from repositories.db.database import storable
from repositories.groups.settings import WHOLE_GROUP
from repositories.personas.feedback import FeedbackKind
from repositories.personas.personas import Persona
from repositories.provenance import Provenance
from repositories.records import Member
from repositories.storage import GroupStore

LONGEST_REASON = 300


async def set_default_persona(store: GroupStore, persona: Persona, conversation_id: str = WHOLE_GROUP) -> None:
    await store.settings.put(conversation_id, DEFAULT_PERSONA_SETTING.key, persona.id)


async def remove_persona(store: GroupStore, persona: Persona) -> None:
    """Remove the persona, and the settings that make it a default or choose its models."""
    await store.personas.remove(persona.id)
    for where, values in (await store.settings.all()).items():
        if values.get(DEFAULT_PERSONA_SETTING.key) == persona.id:
            await store.settings.remove(where, DEFAULT_PERSONA_SETTING.key)
        if isinstance(chains := values.get(PERSONA_MODELS.key), dict) and persona.id in chains:
            others = {whose: chain for whose, chain in chains.items() if whose != persona.id}
            await store.settings.put(where, PERSONA_MODELS.key, others)


async def set_spotlight(room: Room, member: Member, personas: Sequence[Persona], at: int) -> None:
    """Choose the personas that answer this member, or none to turn that off.

    Access rules are still checked at every message.
    """
    if len(personas) > room.settings[MOST_SPEAKERS]:
        raise Refusal("personas.spotlight_too_wide", most=room.settings[MOST_SPEAKERS])
    await room.store.persona_picks.put(room.id, member, [persona.id for persona in personas], at)


async def add_feedback(
    store: GroupStore, persona: Persona, kind: FeedbackKind, reason: str, provenance: Provenance
) -> None:
    if not 0 < len(reason := one_line(storable(reason))) <= LONGEST_REASON:
        raise Refusal("personas.bad_reason", most=LONGEST_REASON)
    await store.persona_feedback.add(persona.id, kind, reason, provenance)
