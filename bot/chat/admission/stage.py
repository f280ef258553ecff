"""Admission: resolve the mapping and consent, store the message, and decide whether it gets a turn."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from bot.chat.admission.access.askers import Asker
from bot.chat.admission.access.checker import Denial, rules_of
from bot.chat.admission.access.proxies import OriginalMessage, ProxyTracker, in_character, is_from_proxy
from bot.chat.admission.access.rules import BLOCKS, CHAT, PERSONA
from bot.chat.admission.addressing import BY_CHANCE, AddressingRules
from bot.chat.admission.bridge_replies import resolve_bridged_reply
from bot.chat.admission.budget import BudgetCheck
from bot.chat.admission.notices import AdmissionNotices
from bot.chat.personas.speaker_selection import SpeakerSelector
from bot.chat.rooms import Room, RoomService
from bot.chat.triggers import RecoveryTrigger, ScheduledTrigger, SwipeTrigger, Utterance, to_utterance
from bot.config.memory import RETENTION_DAYS
from bot.config.setting import Settings
from bot.core.clock import DAY, Clock
from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.core.messages import IncomingMessage
from bot.core.platform.bridge import is_copy
from repositories.records import AdmissionVerdict, AuthorKind, Disposition, NewMessage, Role
from repositories.turns.swipe_requests import SwipeAction

log = Log(__name__)
MessageListener = Callable[[Room, NewMessage], Awaitable[None]]  # hears of each message that is stored
Overhearer = Callable[[Room, IncomingMessage], None]  # is told of each unaddressed message that brings more than words
UNHEARD = (Disposition.DUPLICATE, Disposition.OPTED_OUT, Disposition.BLOCKED)
REPOSTED = AdmissionVerdict(Disposition.REPOSTED, "reposted")
QUEUE_CAPACITY = 50  # triggers that may wait in one conversation


@dataclass(frozen=True, slots=True)
class Admitted:
    conversation_id: str
    disposition: Disposition
    denial: Denial | None = None  # of a swipe, whose sender is there to be told


class Admission:
    def __init__(
        self,
        rooms: RoomService,
        rules: AddressingRules,
        speaker_selector: SpeakerSelector,
        check_budget: BudgetCheck,
        notices: AdmissionNotices,
        listeners: Sequence[MessageListener],
        edit_listeners: Sequence[MessageListener],
        clock: Clock,
    ) -> None:
        self._listeners, self._edit_listeners = listeners, edit_listeners
        self._rooms, self._rules, self._notices, self._clock = rooms, rules, notices, clock
        self._speaker_selector, self._access_checker = speaker_selector, speaker_selector.access_checker
        self._check_budget, self._originals = check_budget, ProxyTracker(clock)
        self._arrival_order = KeyedLocks()
        self.overhearers: list[Overhearer] = []

    async def admit(
        self,
        trigger: Utterance | RecoveryTrigger | ScheduledTrigger | SwipeTrigger,
        verdict: AdmissionVerdict | None = None,
    ) -> Admitted:
        """A caller that already knows the `verdict` may pass it."""
        if isinstance(trigger, RecoveryTrigger):
            return Admitted(trigger.conversation_id, Disposition.RUN)
        if isinstance(trigger, ScheduledTrigger):
            return Admitted(trigger.conversation_id, await self._store_note(trigger))
        if isinstance(trigger, SwipeTrigger):
            return await self._store_swipe(trigger)
        message = trigger.source
        async with self._arrival_order.hold(message.channel.id):
            room = await self._rooms.resolve_or_map(message.channel)
            disposition = await self._store(trigger, room, verdict) if room else Disposition.GROUP_SELECTION_REQUIRED
        if not room and self._rules.calls_directly(message):
            await self._notices.say_unmapped(message)
        log.debug("admitted", conversation=message.channel.id, message=message.id, disposition=disposition)
        return Admitted(message.channel.id, disposition)

    async def admit_missed(self, message: IncomingMessage, verdict: AdmissionVerdict | None) -> None:
        """For one from the platform's history, whose conversation has been entered already."""
        async with self._arrival_order.hold(message.channel.id):
            if (room := await self._rooms.find(message.channel.id)) and message.sent_at >= room.mapping.history_from:
                await self._store(to_utterance(message), room, verdict)

    async def to_past_records(self, room: Room, messages: Sequence[IncomingMessage], rule: str) -> list[NewMessage]:
        """Those that the group may keep, ready to be stored with no turn and no listener."""
        oldest, records = kept_from(room, self._clock()), []
        blocks: dict[tuple[str, str | None], AdmissionVerdict | None] = {}  # a check may take a request
        for message in (each for each in messages if each.sent_at >= oldest and not is_copy(each)):
            if (sender := (message.author.id, message.via)) not in blocks:
                blocks[sender] = await self._check_block(message, room)
            verdict = AdmissionVerdict(Disposition.BLOCKED if blocks[sender] else Disposition.TOO_OLD, rule)
            records.append(to_utterance(await resolve_bridged_reply(message, room)).to_record(verdict))
        return records

    async def reconsider(self, message: IncomingMessage, seq: int) -> Disposition:
        """Judge a stored message by what has turned out to be said in it."""
        async with self._arrival_order.hold(message.channel.id):
            if not (room := await self._rooms.find(message.channel.id)):
                return Disposition.GROUP_SELECTION_REQUIRED
            verdict = await self._judge(message, room, self._clock())
            is_waiting = await room.store.attachments.readmit(seq, verdict, room.role_for(message.role))
            if verdict.disposition is Disposition.RUN and not is_waiting:  # it was deleted meanwhile
                await self._access_checker.cancel_cooldowns(room, _asker(message, room), message.sent_at)
                return Disposition.DUPLICATE
            return verdict.disposition

    async def wait_for_proxies(self, conversation_id: str) -> None:
        await self._originals.wait_for_copies(conversation_id)

    async def edit(self, message: IncomingMessage) -> None:
        async with self._arrival_order.hold(message.channel.id):
            room = await self._rooms.find(conversation_id := message.channel.id)
            removed = await self._edit(message, room) if room else []
            # A group that the conversation has left may not have the new text, and the old one is no longer wanted.
            for store in await self._rooms.stores_with_messages(conversation_id, other_than=room):
                if message.edited_at and await store.timeline.find(conversation_id, message.id):
                    await store.timeline.delete(conversation_id, [message.id])
        if room and removed:
            await self._notices.say_removed(room, message, removed)

    async def delete(self, conversation_id: str, message_ids: list[str]) -> None:
        async with self._arrival_order.hold(conversation_id):
            originals = [each for key in message_ids if (each := self._originals.get(conversation_id, key))]
            if originals and (room := await self._rooms.find(conversation_id)):
                for original in originals:  # its copy may be yet to come, and must know whether it was answered
                    await original.leave_queue(room)
            for store in await self._rooms.stores_with_messages(conversation_id):
                await store.timeline.delete(conversation_id, message_ids)
            for original in originals:
                original.is_deleted.set()

    async def _edit(self, message: IncomingMessage, room: Room) -> list[str]:
        timeline = room.store.timeline
        stored = await timeline.find(room.id, message.id, even_hidden=True) if message.via else None
        if stored and stored.author.kind is AuthorKind.PERSON:  # a proxy's copy
            message = replace(message, author=stored.author, text=in_character(message, room), role_ids=None)
        if await self._access_checker.check_block(room, _asker(message, room), message.via):
            if message.edited_at:  # the new text may not be read, and the old one is no longer wanted
                await timeline.delete(room.id, [message.id])
            return []
        edited = to_utterance(message)
        removed = await timeline.edit(room.id, message.id, edited.text, message.edited_at)
        for listener in self._edit_listeners:
            await listener(room, edited.to_record(AdmissionVerdict(Disposition.NOT_ADDRESSED, "edited")))
        return removed

    async def _store_note(self, trigger: ScheduledTrigger) -> Disposition:
        """Its turn has a member's rights, whoever set the schedule: nobody is there to answer for more."""
        async with self._arrival_order.hold(trigger.conversation_id):
            if not (room := await self._rooms.find(trigger.conversation_id)):
                return Disposition.GROUP_SELECTION_REQUIRED
            note = trigger.to_record(room.texts("reminders.author"), self._clock())
            note = replace(
                note, verdict=note.verdict._replace(lineup=(self._speaker_selector.persona_set(room).default.id,))
            )
            return await room.store.queue.offer(note, Role.MEMBER, QUEUE_CAPACITY)

    async def _store_swipe(self, swipe: SwipeTrigger) -> Admitted:
        """Moving between versions costs nothing, so only a new one is bound by cooldowns."""
        if not (room := await self._rooms.find(swipe.conversation_id)):
            return Admitted(swipe.conversation_id, Disposition.GROUP_SELECTION_REQUIRED)
        asker, now, is_paid = swipe.asker, self._clock(), swipe.step is SwipeAction.RETRY
        denial = await self._speaker_selector.check(room, asker, swipe.persona_id)
        if denial := denial or (await self._access_checker.start_cooldowns(room, asker, now) if is_paid else None):
            return Admitted(room.id, denial.disposition, denial)
        if await room.store.swipe_requests.offer(room.id, swipe.reply, swipe.step, asker.role, now):
            return Admitted(room.id, Disposition.RUN)
        await self._access_checker.cancel_cooldowns(room, asker, now)
        return Admitted(room.id, Disposition.DUPLICATE)

    async def _store(self, utterance: Utterance, room: Room, verdict: AdmissionVerdict | None) -> Disposition:
        message, now = await resolve_bridged_reply(utterance.source, room), self._clock()
        utterance = Utterance(message, utterance.text)
        if message.sent_at < retained_from(room.settings, now):
            return Disposition.TOO_OLD
        if message.quoted and message.quoted.sent_at >= kept_from(room, now):
            # It may be older than anything that we have read.
            blocked = await self._check_block(message.quoted, room)
            quoted = to_utterance(message.quoted).to_record(
                blocked or AdmissionVerdict(Disposition.NOT_ADDRESSED, "quoted")
            )
            await room.store.timeline.append(quoted)
        if message.via and (original := await self._originals.claim(message, room)):
            return await self._store_copy(message, original, room)
        verdict = await self._check_block(message, room) or verdict or await self._judge(message, room, now)
        disposition = await self._write(utterance.to_record(verdict), room, room.role_for(message.role))
        if verdict.disposition is Disposition.RUN and disposition is not Disposition.RUN:
            await self._access_checker.cancel_cooldowns(room, _asker(message, room), message.sent_at)
        if message.author.kind is AuthorKind.PERSON and disposition is not Disposition.DUPLICATE:
            rule = "queue_full" if disposition is Disposition.QUEUE_FULL else verdict.rule
            await self._originals.note(message, AdmissionVerdict(disposition, rule, verdict.lineup), room)
        for overhear in self.overhearers if message.extras and disposition is Disposition.NOT_ADDRESSED else ():
            overhear(room, message)
        return disposition

    async def _store_copy(self, copy: IncomingMessage, original: OriginalMessage, room: Room) -> Disposition:
        """A proxy's copy shares the fate of its original, and the two get one answer between them."""
        if original.verdict.disposition is Disposition.OPTED_OUT:
            await room.store.timeline.delete(room.id, [copy.id])  # so that no quote or history brings it in later
            return Disposition.OPTED_OUT
        await original.leave_queue(room)
        is_asked = original.verdict.disposition is Disposition.RUN
        is_answered = original.turn_id or (is_asked and original.is_copied.is_set())
        record = to_utterance(original.as_reposted(copy, room)).to_record(REPOSTED if is_answered else original.verdict)
        try:
            return await self._write(record, room, room.role_for(original.message.role), original.turn_id)
        finally:
            original.is_copied.set()

    async def _write(self, record: NewMessage, room: Room, role: Role, turn_id: str | None = None) -> Disposition:
        if turn_id:
            disposition = await room.store.proxy_handoffs.join(record, role, turn_id)
        elif record.verdict.disposition is Disposition.RUN:
            disposition = await room.store.queue.offer(record, role, QUEUE_CAPACITY)
        else:
            disposition = await room.store.timeline.append(record)
        for listener in () if disposition in UNHEARD else self._listeners:
            await listener(room, record)
        return disposition

    async def _check_block(self, message: IncomingMessage, room: Room) -> AdmissionVerdict | None:
        denial = await self._access_checker.check_block(room, _asker(message, room), message.via)
        return denial.verdict if denial else None

    async def _judge(self, message: IncomingMessage, room: Room, now: int) -> AdmissionVerdict:
        """A verdict of `RUN` has started the cooldowns, unless nobody asked for the answer."""
        verdict = await self._rules.judge(message, room, now)
        if verdict.disposition is not Disposition.RUN:
            return verdict
        if await is_from_proxy(message, room) and await _shuts_anyone_out(room):
            return AdmissionVerdict(Disposition.NOT_ALLOWED, "sender_unknown")
        access_checker, asker = self._access_checker, _asker(message, room)
        cool = access_checker.check_cooldowns if verdict.rule == BY_CHANCE else access_checker.start_cooldowns
        if isinstance(lineup := await self._speaker_selector.select_speakers(message, room, asker), Denial):
            return lineup.verdict
        if over_budget := await self._check_budget(room, message.author, lineup):
            return over_budget
        denial = await cool(room, asker, message.sent_at)
        return denial.verdict if denial else verdict._replace(lineup=lineup)


def _asker(message: IncomingMessage, room: Room) -> Asker:
    return Asker.in_room(room, message.author, message.role, message.role_ids)


async def _shuts_anyone_out(room: Room) -> bool:
    of_personas = [each for each in await room.store.access.all() if each.startswith(PERSONA)]
    return any([(await rules_of(room, each)).name_people for each in (BLOCKS, CHAT, *of_personas)])


def kept_from(room: Room, now: int) -> int:
    """Earlier messages are past their retention, or are not this group's."""
    return max(room.mapping.history_from, retained_from(room.settings, now))


def retained_from(settings: Settings, now: int) -> int:
    """Messages from before this are not kept. 0 if the group keeps them all."""
    return max(now - days * DAY, 0) if (days := settings[RETENTION_DAYS]) else 0
