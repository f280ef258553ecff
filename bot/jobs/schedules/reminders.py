"""Posts reminders, without the model."""

from bot.chat.context.reminders import recipient_name
from bot.chat.rooms import Room
from bot.core.clock import MINUTE
from bot.core.messages import platform_of
from bot.core.platform.protocol import Platform, SupportsPing
from bot.jobs.schedules.posts import ScheduledPostSender
from bot.services.reminders import moment
from locales import Texts
from repositories.records import REMINDER, AdmissionVerdict, Disposition
from repositories.work.schedule_records import Schedule

LATE = MINUTE


class ReminderSender(ScheduledPostSender):
    """Posts a due reminder and pings the one member whom it is for."""

    verdict = AdmissionVerdict(Disposition.NOT_ADDRESSED, REMINDER)

    async def _write(self, platform: Platform, room: Room, schedule: Schedule, began: int) -> str:
        texts, timing, mark = _texts(room, schedule), schedule.timing, self._mark(room, schedule, began)
        text = texts("reminders.post.body", mark=mark, name=recipient_name(schedule, texts), text=schedule.text)
        if self.clock() - timing.due_at > LATE:
            text += "\n" + texts("reminders.post.late", when=moment(timing.due_at, timing.zone, texts))
        return text

    def _mark(self, room: Room, schedule: Schedule, began: int) -> str:
        return _texts(room, schedule)("reminders.post.mark", id=schedule.id)

    async def _send(self, platform: Platform, room: Room, schedule: Schedule, text: str) -> str:
        member = schedule.recipient.member or schedule.owner
        is_pinged = not schedule.recipient.is_everyone and platform_of(member.id) == platform.name  # not over a bridge
        if is_pinged and isinstance(platform, SupportsPing):
            return await platform.ping(room.id, member.id, platform.format(text), key=schedule.occurrence)
        return await super()._send(platform, room, schedule, text)


def _texts(room: Room, reminder: Schedule) -> Texts:
    return room.texts if reminder.recipient.is_everyone else room.texts_for(reminder.recipient.member or reminder.owner)
