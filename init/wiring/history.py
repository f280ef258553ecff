"""Puts the background reading of history together."""

from bot.chat.intake.intake import Intake
from bot.jobs.history import BackfillWorker, DowntimeCatchUpWorker, HistoryGapWorker, HistoryThrottle
from bot.jobs.periodic import PeriodicTask
from init.wiring.dependencies import BotDependencies


def history_tasks(deps: BotDependencies, intake: Intake) -> list[PeriodicTask]:
    throttle = HistoryThrottle(is_busy=lambda: bool(intake.pipeline.channel_locks))
    parts = (deps.storage, intake, intake.reader, throttle, deps.clock)
    return [
        PeriodicTask("gaps", HistoryGapWorker(*parts), pause_seconds=2),
        PeriodicTask("absences", DowntimeCatchUpWorker(*parts), pause_seconds=5),
        PeriodicTask("backfill", BackfillWorker(*parts), pause_seconds=2),
    ]
