"""Admission: resolve the mapping and consent, store the message, and decide whether it gets a turn."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.chat.addressing import AddressingRules
from bot.chat.notices import UnmappedNotice
from bot.chat.rooms import Room, Rooms
from bot.chat.triggers import Recovery, Scheduled, Swipe, Utterance, to_utterance
from bot.config.memory import RETENTION_DAYS
from bot.config.setting import Settings
from bot.core.clock import DAY, Clock
from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.core.messages import Incoming
from repositories.records import Disposition, NewMessage, Role, Verdict

log = Log(__name__)
Listener = Callable[[Room, NewMessage], Awaitable[None]]  # hears of each message that is stored
NOT_STORED = (Disposition.DUPLICATE, Disposition.OPTED_OUT)
QUEUE_CAPACITY = 50  # triggers that may wait in one conversation


@dataclass(frozen=True, slots=True)
class Admitted:
    conversation_id: str
    disposition: Disposition


class Admission:
    def __init__(
        self,
        rooms: Rooms,
        rules: AddressingRules,
        notice: UnmappedNotice,
        listeners: Sequence[Listener],
        edit_listeners: Sequence[Listener],
        clock: Clock,
    ) -> None:
        self._listeners, self._edit_listeners = listeners, edit_listeners
        self._rooms, self._rules, self._notice, self._clock = rooms, rules, notice, clock
        self._arrival_order = KeyedLocks()

    async def admit(
        self, trigger: Utterance | Recovery | Scheduled | Swipe, verdict: Verdict | None = None
    ) -> Admitted:
        """A caller that already knows the `verdict` may pass it."""
        if isinstance(trigger, Recovery):
            return Admitted(trigger.conversation_id, Disposition.RUN)
        if isinstance(trigger, Scheduled):
            return Admitted(trigger.conversation_id, await self._store_note(trigger))
        if isinstance(trigger, Swipe):
            return Admitted(trigger.conversation_id, await self._store_swipe(trigger))
        message = trigger.source
        async with self._arrival_order.hold(message.place.id):
            room = await self._rooms.enter(message.place)
            disposition = await self._store(trigger, room, verdict) if room else Disposition.GROUP_SELECTION_REQUIRED
        if not room and self._rules.calls_directly(message):
            await self._notice.send_once(message)
        log.debug("admitted", conversation=message.place.id, message=message.id, disposition=disposition)
        return Admitted(message.place.id, disposition)

    async def edit(self, message: Incoming) -> None:
        async with self._arrival_order.hold(message.place.id):
            conversation_id = message.place.id
            if room := await self._rooms.find(conversation_id):
                await room.store.timeline.edit(
                    conversation_id, message.id, to_utterance(message).text, message.edited_at
                )
                for listener in self._edit_listeners:
                    await listener(room, to_utterance(message).to_record(Verdict(Disposition.NOT_ADDRESSED, "edited")))
            # A group that the conversation has left may not have the new text, and the old one is no longer wanted.
            for store in await self._rooms.holders(conversation_id, other_than=room):
                if message.edited_at and await store.timeline.find(conversation_id, message.id):
                    await store.timeline.delete(conversation_id, [message.id])

    async def delete(self, conversation_id: str, message_ids: list[str]) -> None:
        async with self._arrival_order.hold(conversation_id):
            for store in await self._rooms.holders(conversation_id):
                await store.timeline.delete(conversation_id, message_ids)

    async def _store_note(self, trigger: Scheduled) -> Disposition:
        """Its turn has a member's rights, whoever set the schedule: nobody is there to answer for more."""
        async with self._arrival_order.hold(trigger.conversation_id):
            if not (room := await self._rooms.find(trigger.conversation_id)):
                return Disposition.GROUP_SELECTION_REQUIRED
            note = trigger.to_record(room.texts("reminders.author"), self._clock())
            return await room.store.queue.offer(note, Role.MEMBER, QUEUE_CAPACITY)

    async def _store_swipe(self, swipe: Swipe) -> Disposition:
        if not (room := await self._rooms.find(swipe.conversation_id)):
            return Disposition.GROUP_SELECTION_REQUIRED
        will_wait = await room.store.redos.offer(room.id, swipe.reply, swipe.step, swipe.role, self._clock())
        return Disposition.RUN if will_wait else Disposition.DUPLICATE

    async def _store(self, utterance: Utterance, room: Room, verdict: Verdict | None) -> Disposition:
        message, now = utterance.source, self._clock()
        oldest = retained_from(room.settings, now)
        if message.sent_at < oldest:
            return Disposition.TOO_OLD
        if message.quoted and message.quoted.sent_at >= max(room.mapping.history_from, oldest):
            # It may be older than anything that we have read.
            quoted = to_utterance(message.quoted).to_record(Verdict(Disposition.NOT_ADDRESSED, "quoted"))
            await room.store.timeline.append(quoted)
        record = utterance.to_record(verdict or await self._rules.judge(message, room, now))
        if record.verdict.disposition is Disposition.RUN:
            disposition = await room.store.queue.offer(record, room.role_for(message.role), QUEUE_CAPACITY)
        else:
            disposition = await room.store.timeline.append(record)
        for listener in () if disposition in NOT_STORED else self._listeners:
            await listener(room, record)
        return disposition


def retained_from(settings: Settings, now: int) -> int:
    """Messages from before this are not kept. 0 if the group keeps them all."""
    return max(now - days * DAY, 0) if (days := settings[RETENTION_DAYS]) else 0
