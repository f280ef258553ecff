"""Posts reminders, without the model.

A send is recorded before it begins. If its outcome is unknown, the platform's history tells; where there is none, what
may have gone out is not sent again.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.chat.rooms import Room
from bot.chat.triggers import normalise
from bot.core.clock import DAY, MINUTE, Clock
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.core.platform.errors import MessageNotSent, PlatformError, PlatformUnavailable
from bot.core.platform.history import messages_since
from bot.core.platform.protocol import Platform, SupportsPing
from bot.core.timeparse.recurrence import next_due
from bot.core.transcript import plain_name
from bot.jobs.schedules.retries import retry_after_outage, retry_after_refusal, window_closed_since
from bot.services.reminders import moment
from repositories.installation.reply_windows import InstallationReplyWindowRepository
from repositories.records import REMINDER, SELF_ID, AdmissionVerdict, AuthorKind, Disposition, Member, NewMessage
from repositories.work.schedules import Schedule, ScheduleMissReason

log = Log(__name__)
LATE = MINUTE
CLOCK_SKEW = MINUTE  # between us and the platform
UNCONFIRMED_LISTED = 7 * DAY
POSTED = AdmissionVerdict(Disposition.NOT_ADDRESSED, REMINDER)


@dataclass(frozen=True)
class ReminderSender:
    """Posts a due reminder and pings its owner, then schedules the next occurrence or a retry."""

    platforms: Mapping[str, Platform]
    windows: InstallationReplyWindowRepository
    bot_name: str
    clock: Clock

    async def __call__(self, room: Room, reminder: Schedule) -> None:
        platform, schedules = self.platforms[platform_of(room.id)], room.store.schedules
        if reminder.sending_since and not platform.traits.sends_once_per_key:
            await self._leave_unconfirmed(room, reminder)
        elif closed_since := await window_closed_since(self.windows, platform, reminder, self.clock()):
            await schedules.hold(reminder, closed_since)
        else:
            await self._deliver(platform, room, reminder)

    async def _deliver(self, platform: Platform, room: Room, reminder: Schedule) -> None:
        schedules, has_begun = room.store.schedules, False
        try:
            if not (sent := await _find_in_history(platform, room, reminder)):
                await platform.wait_to_send(room.id)
                if not (has_begun := await schedules.begin_send(reminder, self.clock())):
                    return
                sent = await self._send(platform, room, reminder)
            await schedules.move_on(reminder, next_due(reminder.timing, self.clock()), sent=sent)
        except PlatformError as error:
            log.warning("reminder_not_sent", conversation=room.id, reminder=reminder.id, cause=error)
            if isinstance(error, PlatformUnavailable):
                await retry_after_outage(
                    schedules, reminder, self.clock(), in_doubt=has_begun and not isinstance(error, MessageNotSent)
                )
            else:
                await retry_after_refusal(schedules, reminder, self.clock())

    async def _send(self, platform: Platform, room: Room, reminder: Schedule) -> NewMessage:
        texts, timing, owner = room.texts_for(reminder.owner), reminder.timing, reminder.owner
        text = texts("reminders.post.body", mark=_mark(room, reminder), name=plain_name(owner.name), text=reminder.text)
        if self.clock() - timing.due_at > LATE:
            text += "\n" + texts("reminders.post.late", when=moment(timing.due_at, timing.zone, texts))
        if isinstance(platform, SupportsPing) and platform_of(owner.id) == platform.name:  # not over a bridge
            message_id = await platform.ping(room.id, owner.id, platform.format(text), key=reminder.occurrence)
        else:
            message_id = await platform.send(room.id, platform.format(text), key=reminder.occurrence)
        bot = Member(SELF_ID, self.bot_name, AuthorKind.SELF)
        return NewMessage(room.id, message_id, bot, text, self.clock(), POSTED)

    async def _leave_unconfirmed(self, room: Room, reminder: Schedule) -> None:
        """Mark a reminder that may have gone out.

        `/remind list` shows that until the next occurrence, or for some days if there is none.
        """
        schedules, now = room.store.schedules, self.clock()
        next_at = next_due(reminder.timing, now)
        if next_at or reminder.miss_reason is ScheduleMissReason.UNCONFIRMED:
            await schedules.move_on(reminder, next_at, miss_reason=ScheduleMissReason.UNCONFIRMED)
        else:
            await schedules.postpone(reminder, now + UNCONFIRMED_LISTED, ScheduleMissReason.UNCONFIRMED)


def _mark(room: Room, reminder: Schedule) -> str:
    return room.texts_for(reminder.owner)("reminders.post.mark", id=reminder.id)


async def _find_in_history(platform: Platform, room: Room, reminder: Schedule) -> NewMessage | None:
    """Look for a send whose outcome is unknown. A platform drops a repeated key for only a few minutes."""
    if not reminder.sending_since:
        return None
    for message in await messages_since(platform, room.conversation, reminder.sending_since - CLOCK_SKEW):
        if message.author.kind is AuthorKind.SELF and _mark(room, reminder) in message.text:
            return normalise(message).to_record(POSTED)
    return None
