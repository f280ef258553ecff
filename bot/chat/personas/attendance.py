"""Holds what a persona recalls to the scenes that it took part in, where a group wants that."""

from collections.abc import Sequence
from dataclasses import replace

from bot.chat.rooms import Room
from bot.config.personas import OWN_SCENES_ONLY
from repositories.audience import Audience
from repositories.records import Message
from repositories.story import Scene, Story, Stretch

WIDER_SEARCH = 4


def keeps_to_itself(room: Room) -> bool:
    return room.persona_id is not None and room.settings[OWN_SCENES_ONLY]


def widened(room: Room, limit: int) -> int:
    """How many messages to look for, to have about `limit` left that were witnessed."""
    return limit * WIDER_SEARCH if keeps_to_itself(room) else limit


async def witnessed(room: Room, messages: Sequence[Message]) -> list[Message]:
    if not keeps_to_itself(room):
        return list(messages)
    kept: set[Message] = set()
    for conversation_id in {message.conversation_id for message in messages}:
        story = await room.store.recaps.story(Audience(conversation_id))
        there = [message for message in messages if message.conversation_id == conversation_id]
        scenes = [scene for scene in story.scenes if any(_holds(scene.stretch, message) for message in there)]
        attended = await _attended(room, conversation_id, scenes)
        kept.update(message for message in there if any(_holds(stretch, message) for stretch in attended))
    return [message for message in messages if message in kept]


async def as_witnessed(room: Room, story: Story) -> Story:
    """A running recap that has merged any other scene does not hold for this story, and so is not told."""
    if not keeps_to_itself(room):
        return story
    attended = await _attended(room, room.id, story.included)
    return replace(story, scenes=[replace(each, is_included=each.stretch in attended) for each in story.scenes])


async def _attended(room: Room, conversation_id: str, scenes: Sequence[Scene]) -> set[Stretch]:
    """Those that it has spoken in, and the one that it is speaking in now."""
    shown = [scene for scene in scenes if not scene.is_hidden]
    present = {scene.stretch for scene in shown if scene.is_open and conversation_id == room.id}
    others = [scene.stretch for scene in shown if scene.stretch not in present]
    return present.union(
        await room.store.personas.spoke_in(room.persona_id or "", conversation_id, others) if others else ()
    )


def _holds(stretch: Stretch, message: Message) -> bool:
    return stretch.after < message.position <= stretch.through
