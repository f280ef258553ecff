"""Stops the reply that is being written, and resets what the bot sees of a conversation."""

from dataclasses import dataclass
from typing import Literal

from bot.chat.channel_locks import ChannelLocks
from bot.chat.context.scene_recaps import SceneRecapService
from bot.chat.delivery.lifecycle import ReplyService
from bot.chat.rooms import Room
from bot.services.actor import Actor
from locales import Refusal
from repositories.records import Role, TimelinePosition

LOOKBACK = 200


@dataclass(frozen=True)
class ConversationControlService:
    """Carries out `/stop` and `/reset`. A reset waits for the channel lock; a stop does not."""

    channel_locks: ChannelLocks
    replies: ReplyService
    scene_recaps: SceneRecapService

    def activity(self, room: Room) -> Literal["idle", "writing", "sending"]:
        """What the bot is doing here. It is `sending` until the model has begun to answer."""
        if not (run := self.replies.in_progress(room.id)):
            return "idle"
        return "writing" if run.sink.is_connected else "sending"

    def stop(self, actor: Actor) -> bool:
        """Stop the reply under way, and return whether there was one. Only those who asked and admins may."""
        if not (run := self.replies.in_progress(actor.room.id)):
            return False
        askers = {question.author.id for question in run.turn.record.questions}
        if actor.member.id not in askers and actor.role < Role.ADMIN:
            raise Refusal("commands.stop.not_yours")
        run.stop()
        return True

    async def reset(self, actor: Actor) -> int:
        """Leave what has been said so far out of the bot's history. Return the number that `undo_reset` takes."""
        room = actor.room
        last_said = max((message.sent_at for message in await room.store.timeline.latest(room.id)), default=0)
        async with self.channel_locks.hold(room.id):
            # The reply that we waited for goes too, but not what people have said meanwhile.
            earlier = [
                each.position
                for each in await room.store.timeline.latest(room.id, LOOKBACK)
                if each.sent_at <= last_said
            ]
            # By the platform's time as well, so that history which is read later stays out.
            last = max([TimelinePosition(actor.at, 0), *earlier])
            await room.store.message_recaps.note_included(room.id, ())
            return await room.store.resets.add(room.id, last, min(actor.role, Role.ADMIN))

    async def undo_reset(self, actor: Actor, number: int) -> None:
        async with self.channel_locks.hold(actor.room.id):
            await actor.room.store.resets.undo(actor.room.id, number, actor.role)
        await self.scene_recaps.request(actor.room)
