"""Decides when a schedule that could not be fired is tried again."""

from bot.core.clock import HOUR, MINUTE, SECOND
from bot.core.log import Log
from bot.core.platform.protocol import Platform
from repositories.installation.reply_windows import InstallationReplyWindowRepository
from repositories.work.schedule_delivery import ScheduleDeliveryRepository
from repositories.work.schedule_records import Schedule, ScheduleMissReason

log = Log(__name__)
FIRST_PAUSE = 5 * SECOND
MOST_REFUSALS = 30 * 24  # about a month of them


async def retry_after_outage(
    delivery: ScheduleDeliveryRepository, schedule: Schedule, now: int, *, in_doubt: bool
) -> None:
    """Postpone the schedule, with back-off. However long the outage lasts, it is not given up."""
    await delivery.postpone(
        schedule,
        now + _pause(schedule, ScheduleMissReason.OUTAGE, MINUTE),
        ScheduleMissReason.OUTAGE,
        in_doubt=in_doubt,
    )


async def retry_after_refusal(delivery: ScheduleDeliveryRepository, schedule: Schedule, now: int) -> None:
    """Postpone the schedule, or remove it after about a month of refusals.

    A permission or a mapping may come back. A deleted channel will not, and must not use up a quota for ever.
    """
    if schedule.miss_reason is not ScheduleMissReason.REFUSED or schedule.attempts < MOST_REFUSALS:
        await delivery.postpone(
            schedule, now + _pause(schedule, ScheduleMissReason.REFUSED, HOUR), ScheduleMissReason.REFUSED
        )
    else:
        log.warning("schedule_given_up", conversation=schedule.conversation_id, schedule=schedule.id)
        await delivery.remove(schedule.id)


async def window_closed_since(
    windows: InstallationReplyWindowRepository, platform: Platform, schedule: Schedule, now: int
) -> int | None:
    """Return None if the bot may write in the chat, or else the moment after which a message would allow it."""
    if not (window := platform.traits.reply_window):
        return None
    return None if await windows.get(schedule.conversation_id, opened_after=now - window) else now - window


def _pause(schedule: Schedule, miss_reason: ScheduleMissReason, longest: int) -> int:
    return min(FIRST_PAUSE << schedule.attempts, longest) if schedule.miss_reason is miss_reason else FIRST_PAUSE
