"""Puts the background reading of history together."""

from bot.chat.intake.intake import Intake
from bot.jobs.history import AbsenceWorker, BackfillWorker, GapWorker, Pace
from bot.jobs.periodic import PeriodicTask
from init.wiring.dependencies import Dependencies


def history_chores(base: Dependencies, intake: Intake) -> list[PeriodicTask]:
    pace = Pace(is_busy=lambda: bool(intake.pipeline.channel_locks))
    parts = (base.storage, intake, intake.reader, pace, base.clock)
    return [
        PeriodicTask("gaps", GapWorker(*parts), pause_seconds=2),
        PeriodicTask("absences", AbsenceWorker(*parts), pause_seconds=5),
        PeriodicTask("backfill", BackfillWorker(*parts), pause_seconds=2),
    ]
