"""Rewinds a conversation to one of its messages, and undoes that."""

from dataclasses import dataclass

from bot.chat.channel_locks import ChannelLocks
from bot.chat.context.scene_recaps import SceneRecapService
from bot.services.actor import Actor
from repositories.memory.story import BEGINNING
from repositories.messages.rewinds import Rewind, RewindRequest, UndoneRewind
from repositories.records import Message, Role


@dataclass(frozen=True)
class RewindService:
    """Carries out `/scene rewind` and `/scene undo`. Both wait for the channel lock, and so for a reply under way."""

    channel_locks: ChannelLocks
    scene_recaps: SceneRecapService

    async def rewind(self, actor: Actor, to: Message) -> Rewind:
        room, request = actor.room, await _request(actor)
        async with self.channel_locks.hold(room.id):
            rewind = await room.store.rewinds.add(request, to.position)
        await self.scene_recaps.request(room)
        return rewind

    async def undo(self, actor: Actor, number: int, *, keeps_later: bool) -> UndoneRewind:
        room, request = actor.room, await _request(actor)
        async with self.channel_locks.hold(room.id):
            undone = await room.store.rewinds.undo(request, number, keeps_later=keeps_later)
        await self.scene_recaps.request(room)
        return undone


async def _request(actor: Actor) -> RewindRequest:
    latest = await actor.room.store.timeline.latest(actor.room.id, even_hidden=True)
    last_said = latest[0].position if latest else BEGINNING
    return RewindRequest(actor.room.id, min(actor.role, Role.ADMIN), actor.at, last_said)
