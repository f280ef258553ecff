"""Limits what a persona recalls to its conversation and, where a group wants that, to the scenes that it was in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from bot.chat.rooms import Room
from bot.config.personas import HEARS_OTHER_CONVERSATIONS, OWN_SCENES_ONLY
from repositories.audience.predicate import Audience
from repositories.memory.facts import Fact
from repositories.memory.story import ConversationStory, Scene, TimelineStretch
from repositories.records import DEFAULT_PERSONA, Message, TimelinePosition

WIDER_SEARCH = 4
Item = TypeVar("Item", Message, Fact)


def hears_other_conversations(room: Room) -> bool:
    """Whether other conversations' lines may enter the prompt unasked. They would pull a character out of its story."""
    return room.persona_id in (None, DEFAULT_PERSONA) or room.settings[HEARS_OTHER_CONVERSATIONS]


def knows_own_scenes_only(room: Room) -> bool:
    return room.persona_id is not None and room.settings[OWN_SCENES_ONLY]


def search_limit(room: Room, limit: int) -> int:
    """Return how many messages to look for, to have about `limit` left that were witnessed."""
    return limit * WIDER_SEARCH if knows_own_scenes_only(room) else limit


async def witnessed(room: Room, messages: Sequence[Message]) -> list[Message]:
    return await _witnessed(room, messages, lambda message: message.position)


async def known_facts(room: Room) -> Sequence[Fact]:
    """Return the facts that the persona knows. It knows an extracted one only if it witnessed it being said."""
    facts = await room.store.facts.current(room.audience)
    if not knows_own_scenes_only(room):
        return facts
    heard = await _witnessed(
        room, [each for each in facts if each.is_extracted], lambda fact: TimelinePosition(fact.at, 0)
    )
    ids = {fact.id for fact in heard}
    return [fact for fact in facts if not fact.is_extracted or fact.known_to or fact.id in ids]


async def _witnessed(room: Room, items: Sequence[Item], position: Callable[[Item], TimelinePosition]) -> list[Item]:
    if not knows_own_scenes_only(room):
        return list(items)
    attended: dict[str, set[TimelineStretch]] = {}
    for conversation_id in {item.conversation_id for item in items}:
        story = await room.store.scene_recaps.story(Audience(conversation_id))
        there = [position(item) for item in items if item.conversation_id == conversation_id]
        scenes = [scene for scene in story.scenes if any(_holds(scene.stretch, each) for each in there)]
        attended[conversation_id] = await _attended(room, conversation_id, scenes)
    return [item for item in items if any(_holds(each, position(item)) for each in attended[item.conversation_id])]


async def as_witnessed(room: Room, story: ConversationStory) -> ConversationStory:
    """Leave out the scenes that the persona was not in.

    A running recap that has merged one of them is then not used.
    """
    if not knows_own_scenes_only(room):
        return story
    attended = await _attended(room, room.id, story.included)
    return replace(story, scenes=[replace(each, is_included=each.stretch in attended) for each in story.scenes])


async def _attended(room: Room, conversation_id: str, scenes: Sequence[Scene]) -> set[TimelineStretch]:
    """Return the scenes that the persona has spoken in, and the one that it is speaking in now."""
    shown = [scene for scene in scenes if not scene.is_hidden]
    present = {scene.stretch for scene in shown if scene.is_open and conversation_id == room.id}
    others = [scene.stretch for scene in shown if scene.stretch not in present]
    return present.union(
        await room.store.personas.spoke_in(room.persona_id or "", conversation_id, others) if others else ()
    )


def _holds(stretch: TimelineStretch, position: TimelinePosition) -> bool:
    return stretch.after < position <= stretch.through
