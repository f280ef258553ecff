"""Edits and deletions of stored messages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.admission.access.askers import Asker
from bot.chat.admission.access.checker import AccessChecker
from bot.chat.admission.access.proxies import ProxyTracker, in_character
from bot.chat.admission.notices import AdmissionNotices
from bot.chat.admission.stage import MessageListener
from bot.chat.rooms import Room, RoomService
from bot.chat.triggers import normalise
from bot.core.messages import IncomingMessage
from repositories.records import AdmissionVerdict, AuthorKind, Disposition


@dataclass(frozen=True, kw_only=True)
class MessageUpdater:
    """Applies an edit or a deletion in every group that has stored the message.

    A live event is applied inside `Intake.in_order`, or it might overtake its message. A correction from the
    platform's history needs no order: its message is stored already, and an older edit never replaces a newer one.
    """

    rooms: RoomService
    access_checker: AccessChecker
    proxies: ProxyTracker
    notices: AdmissionNotices
    edit_listeners: Sequence[MessageListener]

    async def edit(self, message: IncomingMessage) -> None:
        room = await self.rooms.find(conversation_id := message.channel.id)
        removed = await self._edit(message, room) if room else []
        # A group that the conversation has left may not have the new text, and the old one is no longer wanted.
        for store in await self.rooms.stores_with_messages(conversation_id, other_than=room):
            if message.edited_at and await store.timeline.find(conversation_id, message.id):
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
        for original in originals:
            original.is_deleted.set()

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
        edited = normalise(message)
        removed = await timeline.edit(room.id, message.id, edited.text, message.edited_at)
        for listener in self.edit_listeners:
            await listener(room, edited.to_record(AdmissionVerdict(Disposition.NOT_ADDRESSED, "edited")))
        return removed
