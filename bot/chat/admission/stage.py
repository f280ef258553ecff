"""Admission of messages: resolve the mapping and consent, store the message, and decide whether it gets a turn."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.chat.admission.access.askers import Asker
from bot.chat.admission.access.checker import AccessChecker, Denial, rules_of
from bot.chat.admission.access.proxies import ProxyRepostCandidate, ProxyTracker, is_from_proxy
from bot.chat.admission.access.rules import BLOCKS, CHAT, PERSONA
from bot.chat.admission.addressing import AddressingRules, resolve_bridged_reply
from bot.chat.admission.budget import BudgetCheck
from bot.chat.admission.message_hooks import VETO, FilteredMessage, MessageHooks, without_content
from bot.chat.admission.notices import AdmissionNotices
from bot.chat.admission.pieces import QuestionPieces
from bot.chat.admission.votes import VOTED, vote_in
from bot.chat.personas.speaker_selection import SpeakerSelector
from bot.chat.rooms import Room, RoomService
from bot.chat.triggers import NormalisedMessage, normalise
from bot.config.memory import RETENTION_DAYS
from bot.config.setting import Settings
from bot.core.clock import DAY, Clock
from bot.core.log import Log
from bot.core.messages import IncomingMessage
from bot.core.platform.bridge import is_copy
from repositories.records import BY_CHANCE, OPEN_QUESTION, AdmissionVerdict, AuthorKind, Disposition, NewMessage, Role

log = Log(__name__)
MessageListener = Callable[[Room, NewMessage], Awaitable[None]]  # called with each message that is stored
HIDDEN_FROM_LISTENERS = (Disposition.DUPLICATE, Disposition.OPTED_OUT, Disposition.BLOCKED)
REPOSTED = AdmissionVerdict(Disposition.REPOSTED, "reposted")
QUOTED = AdmissionVerdict(Disposition.NOT_ADDRESSED, "quoted")
QUEUE_CAPACITY = 50  # triggers that may wait in one conversation


@dataclass(frozen=True, kw_only=True)
class Admission:
    """Stores a message with its verdict, which says whether it gets a turn and why. `Intake` orders the calls."""

    rooms: RoomService
    addressing: AddressingRules
    access_checker: AccessChecker
    speaker_selector: SpeakerSelector
    check_budget: BudgetCheck
    proxies: ProxyTracker
    pieces: QuestionPieces
    notices: AdmissionNotices
    listeners: Sequence[MessageListener]
    hooks: MessageHooks
    clock: Clock

    async def admit(self, normalised: NormalisedMessage) -> Disposition:
        """Admit a message that has just arrived. Nothing is stored from an unmapped conversation."""
        message = normalised.source
        room = await self.rooms.resolve_or_map(message.channel)
        disposition = await self._store(normalised, room) if room else Disposition.GROUP_SELECTION_REQUIRED
        if not room and self.addressing.calls_directly(message):
            await self.notices.say_unmapped(message)
        log.debug("admitted", conversation=message.channel.id, message=message.id, disposition=disposition)
        return disposition

    async def admit_missed(self, normalised: NormalisedMessage, verdict: AdmissionVerdict | None) -> Disposition:
        """Admit a message from the platform's history, with its `verdict` if the caller knows it. It maps nothing."""
        if not (room := await self.rooms.find(normalised.source.channel.id)):
            return Disposition.GROUP_SELECTION_REQUIRED
        if normalised.source.sent_at < room.mapping.history_from:
            return Disposition.TOO_OLD
        return await self._store(normalised, room, verdict)

    async def reconsider(
        self, message: IncomingMessage, seq: int, verdict: AdmissionVerdict | None = None
    ) -> Disposition:
        """Judge a stored message again: by a voice note's words, or with a `verdict` in place of addressing's."""
        if not (room := await self.rooms.find(message.channel.id)):
            return Disposition.GROUP_SELECTION_REQUIRED
        verdict = await self._judge(await resolve_bridged_reply(message, room), room, verdict)
        is_waiting = await room.store.attachments.readmit(seq, verdict, room.role_for(message.role))
        if verdict.disposition is Disposition.RUN and not is_waiting:  # it was deleted meanwhile
            await self._cancel_cooldowns(message, room)
            return Disposition.DUPLICATE
        if is_waiting:
            self.pieces.note(normalise(message).to_record(verdict), room)
        return verdict.disposition

    async def to_past_records(self, room: Room, messages: Sequence[IncomingMessage], rule: str) -> list[NewMessage]:
        """Return records of the old messages that the group may keep, to be stored with no turn and no listener."""
        oldest, records = kept_from(room, self.clock()), []
        blocks: dict[tuple[str, str | None], AdmissionVerdict | None] = {}  # a check may take a request
        for message in (each for each in messages if each.sent_at >= oldest and not is_copy(each)):
            if (sender := (message.author.id, message.via)) not in blocks:
                blocks[sender] = await self._check_block(message, room)
            verdict = AdmissionVerdict(Disposition.BLOCKED if blocks[sender] else Disposition.TOO_OLD, rule)
            records.append(normalise(await resolve_bridged_reply(message, room)).to_record(verdict))
        return records

    async def _store(
        self, normalised: NormalisedMessage, room: Room, verdict: AdmissionVerdict | None = None
    ) -> Disposition:
        message = await resolve_bridged_reply(normalised.source, room)
        if message.sent_at < retained_from(room.settings, self.clock()):
            return Disposition.TOO_OLD
        if message.quoted:
            await self._store_quoted(message.quoted, room)
        if message.via and (original := await self.proxies.claim(message, room)):
            return await self._store_proxy_copy(message, original, room)
        block = await self._check_block(message, room)
        if not (filtered := FilteredMessage(message) if block else await self.hooks.filter_new(message, room)):
            return Disposition.DUPLICATE
        block = VETO if filtered.is_vetoed else block
        if vote := None if block else await vote_in(filtered.message, room):
            await room.store.reactions.apply(room.id, vote)
        verdict = block or (VOTED if vote else verdict) or await self._judge(filtered.message, room)
        disposition = await self._write(filtered.to_record(verdict), room, room.role_for(message.role))
        if filtered.notes:
            await filtered.save_notes(room)
        if disposition not in HIDDEN_FROM_LISTENERS:
            self.hooks.watch(message, room)
        if verdict.disposition is Disposition.RUN and disposition is not Disposition.RUN:
            await self._cancel_cooldowns(message, room)
        if message.author.kind is AuthorKind.PERSON and disposition is not Disposition.DUPLICATE:
            rule = "queue_full" if disposition is Disposition.QUEUE_FULL else verdict.rule
            await self.proxies.note(message, AdmissionVerdict(disposition, rule, verdict.lineup), room)
        return disposition

    async def _judge(
        self, message: IncomingMessage, room: Room, given: AdmissionVerdict | None = None
    ) -> AdmissionVerdict:
        """Check in turn: addressing, access, budget, cooldowns. `RUN` starts the cooldowns, unless nobody asked."""
        verdict = await self.addressing.judge(message, room, self.clock(), given)
        if piece := None if given else await self.pieces.judge(message, room, verdict):
            verdict = piece
        if verdict.disposition is not Disposition.RUN:
            return verdict
        if await is_from_proxy(message, room) and await _has_rules_about_people(room):
            return AdmissionVerdict(Disposition.NOT_ALLOWED, "sender_unknown")
        asker = Asker.of_message(room, message)
        lineup = await self.speaker_selector.select_speakers(message, room, asker, verdict.lineup)
        if isinstance(lineup, Denial):
            return lineup.verdict
        if over_budget := await self.check_budget(room, message.author, lineup):
            return over_budget
        if piece and piece.lineup == lineup and not message.addressing:  # one question has one cooldown
            return piece
        checker = self.access_checker
        apply_cooldowns = (
            checker.check_cooldowns if verdict.rule in (BY_CHANCE, OPEN_QUESTION) else checker.start_cooldowns
        )
        if denial := await apply_cooldowns(room, asker, message.sent_at):
            return denial.verdict
        return verdict._replace(lineup=lineup)

    async def _store_quoted(self, quoted: IncomingMessage, room: Room) -> None:
        """Store the message that another replies to, since it may be older than anything that we have read."""
        if quoted.sent_at < kept_from(room, self.clock()):
            return
        block = await self._check_block(quoted, room)
        if filtered := FilteredMessage(quoted) if block else await self.hooks.filter_new(quoted, room):
            await room.store.timeline.append(filtered.to_record(block or QUOTED))
            if filtered.notes:
                await filtered.save_notes(room)

    async def _store_proxy_copy(self, copy: IncomingMessage, original: ProxyRepostCandidate, room: Room) -> Disposition:
        """Store a proxy's copy with the verdict of its original. The two get one answer between them."""
        if original.verdict.disposition is Disposition.OPTED_OUT:
            await room.store.timeline.delete(room.id, [copy.id])  # so that no quote or history brings it in later
            return Disposition.OPTED_OUT
        await original.leave_queue(room)
        is_asked = original.verdict.disposition is Disposition.RUN
        is_answered = original.turn_id or (is_asked and original.is_copied.is_set())
        reposted, is_blocked = original.as_reposted(copy, room), original.verdict.disposition is Disposition.BLOCKED
        try:
            if original.verdict.rule == VETO.rule:
                return await room.store.timeline.append(without_content(reposted))
            if not (
                filtered := FilteredMessage(reposted) if is_blocked else await self.hooks.filter_new(reposted, room)
            ):
                return Disposition.DUPLICATE
            record = filtered.to_record(REPOSTED if is_answered else original.verdict)
            return await self._write(record, room, room.role_for(original.message.role), original.turn_id)
        finally:
            original.is_copied.set()

    async def _write(self, record: NewMessage, room: Room, role: Role, turn_id: str | None = None) -> Disposition:
        if turn_id:
            disposition = await room.store.proxied_questions.join(record, role, turn_id)
        elif record.verdict.disposition is Disposition.RUN:
            disposition = await room.store.queue.offer(record, role, QUEUE_CAPACITY)
            if disposition is Disposition.RUN:
                self.pieces.note(record, room)
        else:
            disposition = await room.store.timeline.append(record)
        if disposition not in HIDDEN_FROM_LISTENERS:
            for listener in self.listeners:
                await listener(room, record)
        return disposition

    async def _check_block(self, message: IncomingMessage, room: Room) -> AdmissionVerdict | None:
        denial = await self.access_checker.check_block(room, Asker.of_message(room, message), message.via)
        return denial.verdict if denial else None

    async def _cancel_cooldowns(self, message: IncomingMessage, room: Room) -> None:
        await self.access_checker.cancel_cooldowns(room, Asker.of_message(room, message), message.sent_at)


async def _has_rules_about_people(room: Room) -> bool:
    of_personas = [each for each in await room.store.access.all() if each.startswith(PERSONA)]
    return any([(await rules_of(room, each)).limit_people for each in (BLOCKS, CHAT, *of_personas)])


def kept_from(room: Room, now: int) -> int:
    """Return the time before which messages are past their retention, or are not this group's."""
    return max(room.mapping.history_from, retained_from(room.settings, now))


def retained_from(settings: Settings, now: int) -> int:
    """Return the time before which messages are not kept, or 0 if the group keeps them all."""
    return max(now - days * DAY, 0) if (days := settings[RETENTION_DAYS]) else 0
