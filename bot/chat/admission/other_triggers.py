"""Admission of the triggers that are not messages: swipes and schedules."""

from dataclasses import dataclass

from bot.chat.admission.access.checker import AccessChecker, Denial
from bot.chat.admission.stage import QUEUE_CAPACITY
from bot.chat.personas.speaker_selection import SpeakerSelector
from bot.chat.rooms import RoomService
from bot.chat.triggers import ScheduledTrigger, SwipeTrigger
from bot.core.clock import Clock
from repositories.records import SYSTEM_ID, AdmissionVerdict, AuthorKind, Disposition, Member, NewMessage, Role


@dataclass(frozen=True, slots=True)
class SwipeResult:
    """Whether a swipe was admitted, with the reason to give its sender if a rule refused it."""

    disposition: Disposition
    denial: Denial | None = None


@dataclass(frozen=True, kw_only=True)
class SwipeAdmission:
    """Checks and stores a request for another version of a reply."""

    rooms: RoomService
    access_checker: AccessChecker
    speaker_selector: SpeakerSelector
    clock: Clock

    async def admit(self, swipe: SwipeTrigger) -> SwipeResult:
        if not (room := await self.rooms.find(swipe.conversation_id)):
            return SwipeResult(Disposition.GROUP_SELECTION_REQUIRED)
        asker, now = swipe.asker, self.clock()
        denial = await self.speaker_selector.check(room, asker, swipe.persona_id)
        if not denial and swipe.step.asks_the_model:  # the rest costs nothing, so it has no cooldown
            denial = await self.access_checker.start_cooldowns(room, asker, now)
        if denial:
            return SwipeResult(denial.disposition, denial)
        requests = room.store.swipe_requests
        disposition = await requests.offer(room.id, swipe.reply, swipe.step, asker.member, asker.role, now, swipe.text)
        if disposition is not Disposition.RUN:
            await self.access_checker.cancel_cooldowns(room, asker, now)
        return SwipeResult(disposition)


@dataclass(frozen=True, kw_only=True)
class ScheduleAdmission:
    """Stores one firing of a schedule as a note in the timeline, which becomes the question of a turn."""

    rooms: RoomService
    speaker_selector: SpeakerSelector
    clock: Clock

    async def admit(self, trigger: ScheduledTrigger) -> None:
        if not (room := await self.rooms.find(trigger.conversation_id)):
            return
        author = Member(SYSTEM_ID, room.texts("reminders.author"), AuthorKind.SYSTEM)
        verdict = AdmissionVerdict(Disposition.RUN, trigger.rule, (self.speaker_selector.persona_set(room).default.id,))
        note = NewMessage(
            room.id, trigger.id, author, trigger.text, self.clock(), verdict, addressee_ids=(trigger.owner_id,)
        )
        # A member's rights, whoever set the schedule: nobody is there to answer for more.
        await room.store.queue.offer(note, Role.MEMBER, QUEUE_CAPACITY)
