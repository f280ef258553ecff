"""Puts the background reading of history together."""

from bot.chat.intake.inbox import Inbox
from bot.jobs.history import AbsenceWorker, BackfillWorker, GapWorker, Pace
from bot.jobs.periodic import Chore
from init.wiring.dependencies import Foundation


def history_chores(base: Foundation, inbox: Inbox) -> list[Chore]:
    pace = Pace(is_busy=lambda: bool(inbox.pipeline.channel_locks))
    parts = (base.storage, inbox, inbox.reader, pace, base.clock)
    return [
        Chore("gaps", GapWorker(*parts), pause_seconds=2),
        Chore("absences", AbsenceWorker(*parts), pause_seconds=5),
        Chore("backfill", BackfillWorker(*parts), pause_seconds=2),
    ]
