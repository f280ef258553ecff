"""Works out which lore entries are sticky, on cooldown or delayed at one message of a conversation.

The counting is that of the example in SillyTavern's manual. With sticky 3 and cooldown 2, an entry that is activated at
message 1 stays for messages 2 to 4, is on cooldown for 5 and 6, and can be activated again at 7.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from bot.memory.lore.index import IndexedLoreEntry, LoreIndex
from repositories.memory.lore_activations import LoreActivationHistory, LoreActivationRepository
from repositories.records import TimelinePosition

LONGEST_EFFECT = 10_000  # messages, which bounds what a turn reads


class TimedEffectKind(StrEnum):
    """What a timed effect does: a sticky entry is in the prompt without its keys, and the others are kept out."""

    STICKY = "sticky"
    COOLDOWN = "cooldown"
    DELAY = "delay"


class TimedEffect(NamedTuple):
    """An effect that is in force, and for how many messages, this one included."""

    kind: TimedEffectKind
    messages_left: int


TimedEffects = Mapping[IndexedLoreEntry, TimedEffect]


async def timed_effects_at(
    index: LoreIndex,
    activations: LoreActivationRepository,
    conversation_id: str,
    position: TimelinePosition,
    turn_id: str = "",
) -> TimedEffects:
    """Return the effects in force at the message with this position. Without timed entries it reads nothing."""
    if not index.timed:
        return {}
    reach = max(max(each.entry.sticky + each.entry.cooldown, each.entry.delay) for each in index.timed)
    history = await activations.before(conversation_id, position, min(reach, LONGEST_EFFECT), turn_id)
    return {each: effect for each in index.timed if (effect := _effect(each, history))}


def _effect(indexed: IndexedLoreEntry, history: LoreActivationHistory) -> TimedEffect | None:
    entry = indexed.entry
    if (missing := min(entry.delay, LONGEST_EFFECT) - history.messages - 1) > 0:
        return TimedEffect(TimedEffectKind.DELAY, missing)
    if (age := history.ages.get(indexed.hash)) is None:
        return None
    ends = {TimedEffectKind.STICKY: entry.sticky, TimedEffectKind.COOLDOWN: entry.sticky + entry.cooldown}
    return next(
        (TimedEffect(kind, min(end, LONGEST_EFFECT) - age + 1) for kind, end in ends.items() if age <= end), None
    )
