"""Posts digests: the news since the last one, from what the conversation's readers may see.

A period ends at an occurrence of the schedule, however late the post is. So each try asks for the same summaries, and
only the first pays for them. The schedule's `fired_at` is where the next period starts.
"""

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import Room, RoomService
from bot.chat.volunteering.talk import has_a_subject
from bot.core.clock import DAY, MINUTE, to_datetime
from bot.core.formatting.splitting import split_message, utf16_length
from bot.core.platform.protocol import Platform
from bot.core.timeparse.recurrence import last_due, next_due
from bot.jobs.schedules.posts import ScheduledPostSender
from bot.memory.periods.outline import FEW_MESSAGES
from bot.services.catchup import CatchupReport, CatchupService
from bot.services.catchup_text import CatchupRenderer
from repositories.records import DIGEST, AdmissionVerdict, AuthorKind, Disposition
from repositories.work.schedule_records import Schedule, ScheduleMissReason, ScheduleTiming

MOST_SECTIONS, MOST_POINTS, POINTS_OF_A_SECTION, MOST_NAMED = 6, 24, 3, 8
IN_TRANSIT = MINUTE  # a message this new may not be stored yet, so it belongs to the next period
RETRY_PAUSE = 5 * MINUTE  # after the model has left summaries unwritten
GRACE_PERIOD = 10 * MINUTE  # how late a digest may be before it is posted without them


@dataclass(frozen=True)
class DigestSender(ScheduledPostSender):
    """Posts a due digest as one message that pings nobody. A quiet period posts nothing, and joins the next."""

    catchup: CatchupService
    rooms: RoomService
    models: ModelSelector
    verdict = AdmissionVerdict(Disposition.NOT_ADDRESSED, DIGEST)

    async def _write(self, platform: Platform, room: Room, schedule: Schedule, began: int) -> str | None:
        delivery, timing = room.store.schedule_delivery, schedule.timing
        if began > timing.due_at + GRACE_PERIOD and not schedule.attempts:
            # After downtime, the platform may still be delivering what was said meanwhile.
            await delivery.postpone(schedule, self.clock() + IN_TRANSIT, None)
            return None
        start, end = _start(schedule), _end(timing, began)
        report = await self.catchup.digest(room, start, end, MOST_SECTIONS)
        current = await self.rooms.find(room.id)
        if not current or current.readers != room.readers:  # they have changed while the model wrote
            await delivery.postpone(schedule, self.clock() + MINUTE, None)
        elif await _is_quiet(room, report):
            await delivery.move_on(replace(schedule, fired_at=start), next_due(timing, began))
        elif self.clock() < end + IN_TRANSIT + GRACE_PERIOD and self._may_improve(room, report):
            await delivery.postpone(schedule, self.clock() + RETRY_PAUSE, ScheduleMissReason.NO_SUMMARY)
        else:
            renderer = CatchupRenderer(room, self.rooms, room.texts, ZoneInfo(timing.zone), "digest")
            return await _fitted(platform, renderer, self._mark(room, schedule, began), report)
        return None

    def _mark(self, room: Room, schedule: Schedule, began: int) -> str:
        zone, period = ZoneInfo(schedule.timing.zone), (_start(schedule), _end(schedule.timing, began))
        start, end = (to_datetime(each + IN_TRANSIT, zone) for each in period)
        return room.texts("digest.heading", id=schedule.id, start=start, end=end)

    def _fired(self, schedule: Schedule, began: int) -> Schedule:
        return replace(schedule, fired_at=_end(schedule.timing, began))

    def _may_improve(self, room: Room, report: CatchupReport) -> bool:
        is_incomplete = any(each.count - each.summarised > FEW_MESSAGES for each in report.sections)
        return is_incomplete and not self.models.chain(room, ModelPurpose.CATCHUP, None).is_tiny


def _start(schedule: Schedule) -> int:
    """Where the last digest ended. The first looks back as far as the second is ahead, or else a day."""
    due_at = schedule.timing.due_at
    length = (next_due(replace(schedule.timing, ends_at=0), due_at) or due_at + DAY) - due_at
    return schedule.fired_at or due_at - length - IN_TRANSIT


def _end(timing: ScheduleTiming, began: int) -> int:
    limit = max(min(began, timing.ends_at or began), timing.due_at)
    return (last_due(timing, limit, None) if timing.repeats else timing.due_at) - IN_TRANSIT


async def _is_quiet(room: Room, report: CatchupReport) -> bool:
    """Whether there is no news but a few lines that are small talk, or would stand right above the digest."""
    if report.left_out or any(each.count > len(each.messages) for each in report.sections):
        return False
    said = [each for section in report.sections for each in section.messages if each.author.kind is not AuthorKind.SELF]
    language = await room.store.index.language()
    return len(said) <= FEW_MESSAGES and all(
        each.conversation_id == room.id or not has_a_subject(each.text, language) for each in said
    )


async def _fitted(platform: Platform, renderer: CatchupRenderer, heading: str, report: CatchupReport) -> str:
    """Render as much as one message holds. The quietest conversations and the least points go first."""
    limit = platform.traits.message_length
    for points in range(MOST_POINTS, 0, -1):
        shown = report.cut_to(max(points // POINTS_OF_A_SECTION, 1))
        text = await renderer.render(heading, shown, points // max(len(shown.sections), 1), MOST_NAMED)
        if utf16_length(platform.format(text)) <= limit:
            return text
    return split_message(text, limit // 2)[0]  # with room for what formatting adds
