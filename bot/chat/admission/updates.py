"""Edits, deletions and reactions of stored messages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.admission.access.askers import Asker
from bot.chat.admission.access.checker import AccessChecker
from bot.chat.admission.access.proxies import ProxyTracker, in_character
from bot.chat.admission.message_hooks import MessageHooks, without_content
from bot.chat.admission.notices import AdmissionNotices
from bot.chat.admission.stage import MessageListener
from bot.chat.admission.votes import VOTED, vote_in
from bot.chat.rooms import Room, RoomService
from bot.chat.triggers import normalise
from bot.core.clock import Clock
from bot.core.messages import IncomingMessage, MessageExtraKind
from repositories.messages.reactions import ReactionChange
from repositories.records import AdmissionVerdict, AuthorKind, Disposition, Member, Role


@dataclass(frozen=True, kw_only=True)
class MessageUpdater:
    """Applies an edit or a deletion in every group that has stored the message, and a reaction in its present one.

    A live event is applied inside `Intake.in_order`, or it might overtake its message. A correction from the
    platform's history needs no order: its message is stored already, and an older edit never replaces a newer one.
    """

    rooms: RoomService
    access_checker: AccessChecker
    proxies: ProxyTracker
    notices: AdmissionNotices
    edit_listeners: Sequence[MessageListener]
    hooks: MessageHooks
    clock: Clock

    async def edit(self, message: IncomingMessage) -> None:
        room = await self.rooms.find(conversation_id := message.channel.id)
        removed = await self._edit(message, room) if room else []
        # A group that the conversation has left may not have the new text, and the old one is no longer wanted.
        for store in await self.rooms.stores_with_messages(conversation_id, other_than=room):
            if message.edited_at and await store.timeline.find(conversation_id, message.id, even_hidden=True):
                await store.timeline.delete(conversation_id, [message.id])
        if room and removed:
            self.notices.say_removed(room, message, removed)

    async def delete(self, conversation_id: str, message_ids: list[str]) -> None:
        originals = [each for key in message_ids if (each := self.proxies.get(conversation_id, key))]
        if originals and (room := await self.rooms.find(conversation_id)):
            for original in originals:  # its copy may be yet to come, and must know whether it was answered
                await original.leave_queue(room)
        for store in await self.rooms.stores_with_messages(conversation_id):
            await store.timeline.delete(conversation_id, message_ids)
            await store.reactions.take_back(conversation_id, message_ids)
        for original in originals:
            original.is_deleted.set()

    async def react(self, conversation_id: str, change: ReactionChange) -> None:
        if room := await self.rooms.find(conversation_id):
            asker = Asker(Member(change.member_id, ""), Role.MEMBER)
            if not await self.access_checker.check_block(room, asker, None):
                await room.store.reactions.apply(room.id, change)

    async def clear_reactions(self, conversation_id: str, message_id: str, emoji: str | None) -> None:
        if room := await self.rooms.find(conversation_id):
            await room.store.reactions.clear(room.id, message_id, emoji)

    async def close_poll(self, conversation_id: str, message_id: str) -> None:
        if room := await self.rooms.find(conversation_id):
            await room.store.reactions.close_poll(room.id, message_id)

    async def adopt_counts(self, room: Room, fetched: Sequence[IncomingMessage]) -> None:
        """Correct the counts of stored messages from the platform's history."""
        reported = {each.id: (each.poll, each.counts) for each in fetched}
        await room.store.reactions.adopt_counts(room.id, reported, self.clock())

    async def _edit(self, message: IncomingMessage, room: Room) -> list[str]:
        """Return the kinds of the saved items that the edit removed."""
        timeline = room.store.timeline
        stored = await timeline.find(room.id, message.id, even_hidden=True) if message.via else None
        if stored and stored.author.kind is AuthorKind.PERSON:  # a proxy's copy
            message = replace(message, author=stored.author, text=in_character(message, room), role_ids=None)
        if await self.access_checker.check_block(room, Asker.of_message(room, message), message.via):
            if message.edited_at:  # the new text may not be read, and the old one is no longer wanted
                await timeline.delete(room.id, [message.id])
            return []
        if not (filtered := await self.hooks.filter_edit(message, room)):
            return []
        if filtered.is_vetoed:
            await timeline.replace(without_content(message))
            await filtered.save_notes(room)
            return []
        edited = normalise(message := filtered.message)
        removed = await timeline.edit(room.id, message.id, edited.text, message.edited_at)
        await _follow_poll_edit(message, room)
        for listener in self.edit_listeners:
            await listener(room, edited.to_record(AdmissionVerdict(Disposition.NOT_ADDRESSED, "edited")))
        return removed


async def _follow_poll_edit(message: IncomingMessage, room: Room) -> None:
    """Apply the edit of a poll, or of a vote in a numbered one."""
    reactions = room.store.reactions
    if message.poll:
        await reactions.save_poll(room.id, message.id, message.poll)
    elif any(each.kind is MessageExtraKind.CLOSED_POLL for each in message.extras):
        await reactions.forget_poll(room.id, message.id)
    elif (stored := await room.store.timeline.find(room.id, message.id)) and stored.rule == VOTED.rule:
        await reactions.take_back(room.id, [message.id])
        if vote := await vote_in(replace(message, text=stored.text, reply_to=stored.reply_to), room):
            await reactions.apply(room.id, vote)
