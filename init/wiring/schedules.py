"""Wires up the firing of reminders and scheduled prompts."""

from contextlib import AsyncExitStack

from bot.chat.intake.intake import Intake
from bot.jobs.periodic import PeriodicTask
from bot.jobs.schedules.dispatch import Dispatcher, Fire
from bot.jobs.schedules.prompting import Prompting
from bot.jobs.schedules.reminding import Reminding
from bot.services.reminders import Scheduling
from repositories.storage import Storage
from repositories.work.schedules import Kind


def schedules_chore(
    scheduling: Scheduling, storage: Storage, intake: Intake, bot_name: str, opened: AsyncExitStack
) -> PeriodicTask:
    fire: dict[Kind, Fire] = {
        Kind.REMINDER: Reminding(intake.platforms, storage.reply_windows, bot_name, intake.clock),
        Kind.PROMPT: Prompting(intake, storage.reply_windows),
    }
    dispatcher = Dispatcher(storage, intake, fire)
    scheduling.watchers.append(dispatcher.nudge)
    opened.callback(dispatcher.close)
    return PeriodicTask("schedules", dispatcher.look, pause_seconds=2)
