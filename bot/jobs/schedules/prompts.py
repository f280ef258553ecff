"""Fires scheduled prompts, which have the bot start a conversation."""

import random
from dataclasses import dataclass, replace

from bot.chat.admission.addressing import stale_before
from bot.chat.intake.intake import Intake
from bot.chat.rooms import Room
from bot.chat.triggers import ScheduledTrigger
from bot.config.schedules import is_quiet
from bot.core.clock import HOUR, MINUTE
from bot.core.messages import platform_of
from bot.core.timeparse.recurrence import next_due
from bot.jobs.schedules.retries import window_closed_since
from repositories.installation.reply_windows import InstallationReplyWindowRepository
from repositories.records import AuthorKind
from repositories.work.schedule_records import Schedule, ScheduleMissReason

MOST_UNANSWERED = 3  # firings in a row after which nobody spoke
LOOKBACK = 200  # messages that are searched for one from a person


@dataclass(frozen=True)
class ScheduledPromptRunner:
    """Submits a due prompt as a trigger, or skips or postpones it: in quiet hours, say, or if nobody answers."""

    intake: Intake
    windows: InstallationReplyWindowRepository

    async def __call__(self, room: Room, schedule: Schedule) -> None:
        delivery, timing, now = room.store.schedule_delivery, schedule.timing, self.intake.clock()
        if await _has_been_heard(room, schedule):
            schedule = replace(schedule, unheard=0)
        miss_reason = await self._reason_to_skip(room, schedule, now)
        if miss_reason and timing.repeats and not (timing.is_random and miss_reason is ScheduleMissReason.QUIET_HOURS):
            await delivery.move_on(schedule, next_due(timing, now), miss_reason=miss_reason)
        elif miss_reason:
            await delivery.postpone(schedule, now + random.randint(MINUTE, HOUR), miss_reason)
        elif await room.store.queue.is_owed_a_turn(room.id):  # people's questions keep their own turn, and their rights
            await delivery.postpone(schedule, now + MINUTE, None)
        else:
            # After a crash between these two steps, admission knows the id and drops the repeat.
            rule = "random" if timing.is_random else "schedule"
            note_id = f"schedule-{schedule.occurrence}"
            await self.intake.submit_scheduled(
                ScheduledTrigger(room.id, note_id, schedule.text, rule, schedule.owner.id)
            )
            fired = replace(schedule, fired_at=now, unheard=schedule.unheard + 1)
            await delivery.move_on(fired, next_due(timing, now))

    async def _reason_to_skip(self, room: Room, schedule: Schedule, now: int) -> ScheduleMissReason | None:
        timing = schedule.timing
        if schedule.unheard >= MOST_UNANSWERED:
            return ScheduleMissReason.SILENCE
        if is_quiet(room.settings, now):
            return ScheduleMissReason.QUIET_HOURS
        if await window_closed_since(self.windows, self.intake.platforms[platform_of(room.id)], schedule, now):
            return ScheduleMissReason.WINDOW
        if timing.repeats and not timing.is_random and timing.due_at < stale_before(room, now):
            return ScheduleMissReason.MISSED
        return None


async def _has_been_heard(room: Room, schedule: Schedule) -> bool:
    recent = await room.store.timeline.latest(room.id, LOOKBACK)
    return any(each.author.kind is AuthorKind.PERSON and each.sent_at > schedule.fired_at for each in recent)
