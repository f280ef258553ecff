"""Posts a schedule's message once, whatever fails on the way.

A send is recorded before it begins. If its outcome is unknown, the platform's history tells; where there is none, what
may have gone out is not sent again.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from bot.chat.rooms import Room
from bot.chat.triggers import normalise
from bot.core.clock import DAY, MINUTE, Clock
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.core.platform.errors import MessageNotSent, PlatformError, PlatformUnavailable
from bot.core.platform.history import messages_since
from bot.core.platform.protocol import Platform
from bot.core.timeparse.recurrence import next_due
from bot.jobs.schedules.retries import retry_after_outage, retry_after_refusal, window_closed_since
from repositories.installation.reply_windows import InstallationReplyWindowRepository
from repositories.records import SELF_ID, AdmissionVerdict, AuthorKind, Member, NewMessage
from repositories.work.schedule_records import Schedule, ScheduleMissReason

log = Log(__name__)
CLOCK_SKEW = MINUTE  # between us and the platform
UNCONFIRMED_LISTED = 7 * DAY


@dataclass(frozen=True)
class ScheduledPostSender(ABC):
    """Posts a due schedule's message, then schedules the next occurrence or a retry. A subclass writes the message."""

    platforms: Mapping[str, Platform]
    windows: InstallationReplyWindowRepository
    bot_name: str
    clock: Clock
    verdict: ClassVar[AdmissionVerdict]  # with which the message is stored

    async def __call__(self, room: Room, schedule: Schedule) -> None:
        platform, delivery = self.platforms[platform_of(room.id)], room.store.schedule_delivery
        if schedule.sending_since and not platform.traits.sends_once_per_key:
            await self._leave_unconfirmed(room, self._fired(schedule, schedule.sending_since))
        elif closed_since := await window_closed_since(self.windows, platform, schedule, self.clock()):
            await delivery.hold(schedule, closed_since)
        else:
            await self._deliver(platform, room, schedule)

    @abstractmethod
    async def _write(self, platform: Platform, room: Room, schedule: Schedule, began: int) -> str | None:
        """Return the message. Without one, this must have postponed or ended the occurrence.

        `began` is when this try began, or else an earlier one whose outcome is unknown.
        """

    @abstractmethod
    def _mark(self, room: Room, schedule: Schedule, began: int) -> str:
        """The part of the message by which it is found in the platform's history."""

    async def _send(self, platform: Platform, room: Room, schedule: Schedule, text: str) -> str:
        return await platform.send(room.id, platform.format(text), key=schedule.occurrence)

    def _fired(self, schedule: Schedule, began: int) -> Schedule:
        """The schedule as it is to be stored once the message has gone out."""
        return schedule

    async def _deliver(self, platform: Platform, room: Room, schedule: Schedule) -> None:
        delivery, has_begun, began = room.store.schedule_delivery, False, schedule.sending_since or self.clock()
        try:
            if not (sent := await self._find_in_history(platform, room, schedule)):
                if not (text := await self._write(platform, room, schedule, began)):
                    return
                await platform.wait_to_send(room.id)
                if not (has_begun := await delivery.begin_send(schedule, began)):
                    return
                message_id = await self._send(platform, room, schedule, text)
                bot = Member(SELF_ID, self.bot_name, AuthorKind.SELF)
                sent = NewMessage(room.id, message_id, bot, text, self.clock(), self.verdict)
            await delivery.move_on(self._fired(schedule, began), next_due(schedule.timing, self.clock()), sent=sent)
        except PlatformError as error:
            log.warning(f"{schedule.kind}_not_sent", conversation=room.id, schedule=schedule.id, cause=error)
            if isinstance(error, PlatformUnavailable):
                await retry_after_outage(
                    delivery, schedule, self.clock(), in_doubt=has_begun and not isinstance(error, MessageNotSent)
                )
            else:
                await retry_after_refusal(delivery, schedule, self.clock())

    async def _leave_unconfirmed(self, room: Room, schedule: Schedule) -> None:
        """Mark a schedule whose message may have gone out.

        `/remind list` shows that until the next occurrence, or for some days if there is none.
        """
        delivery, now = room.store.schedule_delivery, self.clock()
        next_at = next_due(schedule.timing, now)
        if next_at or schedule.miss_reason is ScheduleMissReason.UNCONFIRMED:
            await delivery.move_on(schedule, next_at, miss_reason=ScheduleMissReason.UNCONFIRMED)
        else:
            await delivery.postpone(schedule, now + UNCONFIRMED_LISTED, ScheduleMissReason.UNCONFIRMED)

    async def _find_in_history(self, platform: Platform, room: Room, schedule: Schedule) -> NewMessage | None:
        """Look for a send whose outcome is unknown. A platform drops a repeated key for only a few minutes."""
        if not (began := schedule.sending_since):
            return None
        for message in await messages_since(platform, room.conversation, began - CLOCK_SKEW):
            if message.author.kind is AuthorKind.SELF and self._mark(room, schedule, began) in message.text:
                return normalise(message).to_record(self.verdict)
        return None
