"""Wires up the firing of reminders and scheduled prompts."""

from bot.chat.intake.intake import Intake
from bot.jobs.periodic import PeriodicTask
from bot.jobs.scheduler import TaskScheduler
from bot.jobs.schedules.dispatch import ScheduleDispatcher, ScheduleHandler
from bot.jobs.schedules.prompts import ScheduledPromptRunner
from bot.jobs.schedules.reminders import ReminderSender
from bot.services.reminders import ReminderService
from repositories.storage import Storage
from repositories.work.schedules import ScheduleKind


def schedules_task(
    scheduling: ReminderService, storage: Storage, intake: Intake, bot_name: str, scheduler: TaskScheduler
) -> PeriodicTask:
    handlers: dict[ScheduleKind, ScheduleHandler] = {
        ScheduleKind.REMINDER: ReminderSender(intake.platforms, storage.reply_windows, bot_name, intake.clock),
        ScheduleKind.PROMPT: ScheduledPromptRunner(intake, storage.reply_windows),
    }
    dispatcher = ScheduleDispatcher(storage, intake, scheduler, handlers)
    scheduling.watchers.append(dispatcher.poll_soon)
    return PeriodicTask("schedules", dispatcher.poll, pause_seconds=2)
