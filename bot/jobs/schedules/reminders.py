"""Posts reminders, without the model."""

from bot.chat.rooms import Room
from bot.core.clock import MINUTE
from bot.core.messages import platform_of
from bot.core.platform.protocol import Platform, SupportsPing
from bot.core.transcript import plain_name
from bot.jobs.schedules.posts import ScheduledPostSender
from bot.services.reminders import moment
from repositories.records import REMINDER, AdmissionVerdict, Disposition
from repositories.work.schedules import Schedule

LATE = MINUTE


class ReminderSender(ScheduledPostSender):
    """Posts a due reminder and pings its owner."""

    verdict = AdmissionVerdict(Disposition.NOT_ADDRESSED, REMINDER)

    async def _write(self, platform: Platform, room: Room, schedule: Schedule, began: int) -> str:
        texts, timing, mark = room.texts_for(schedule.owner), schedule.timing, self._mark(room, schedule, began)
        text = texts("reminders.post.body", mark=mark, name=plain_name(schedule.owner.name), text=schedule.text)
        if self.clock() - timing.due_at > LATE:
            text += "\n" + texts("reminders.post.late", when=moment(timing.due_at, timing.zone, texts))
        return text

    def _mark(self, room: Room, schedule: Schedule, began: int) -> str:
        return room.texts_for(schedule.owner)("reminders.post.mark", id=schedule.id)

    async def _send(self, platform: Platform, room: Room, schedule: Schedule, text: str) -> str:
        owner = schedule.owner
        if isinstance(platform, SupportsPing) and platform_of(owner.id) == platform.name:  # not over a bridge
            return await platform.ping(room.id, owner.id, platform.format(text), key=schedule.occurrence)
        return await super()._send(platform, room, schedule, text)
