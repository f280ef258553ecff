"""Has a period's summary written in the background, for a reader who comes back to see how it went."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from cachetools import TTLCache

from bot.chat.history.period_summaries import PeriodSummary, PeriodSummaryService, SummaryFailure
from bot.chat.rooms import Room
from bot.core.tasks import BackgroundTasks
from repositories.messages.audience_filtered import HistoryRange
from repositories.records import Member

FAILURES_KEPT, FAILURE_SECONDS = 256, 600


@dataclass(frozen=True)
class SummaryStatus:
    """What is kept of a period's summary, and why the last request left some of it unwritten."""

    summary: PeriodSummary | None  # None while it is being written
    failure: SummaryFailure | None = None


class SummaryRequestService:
    """Shows kept summaries at no cost, and starts the writing of missing ones only when asked to."""

    def __init__(self, summaries: PeriodSummaryService, tasks: BackgroundTasks) -> None:
        self._summaries, self._tasks = summaries, tasks
        self._writing = set[Hashable]()
        self._failures: TTLCache[Hashable, SummaryFailure | None] = TTLCache(FAILURES_KEPT, FAILURE_SECONDS)

    async def status(self, room: Room, wanted: HistoryRange) -> SummaryStatus:
        if (key := _key(room, wanted)) in self._writing:
            return SummaryStatus(None)
        return SummaryStatus(await self._summaries.kept(room, wanted), self._failures.get(key))

    def request(self, room: Room, wanted: HistoryRange, member: Member) -> None:
        """Start writing what is missing, at the cost of the group and the member, unless that is under way."""
        if (key := _key(room, wanted)) not in self._writing:
            self._writing.add(key)
            self._tasks.spawn(self._write(key, room, wanted, member))

    async def _write(self, key: Hashable, room: Room, wanted: HistoryRange, member: Member) -> None:
        failure: SummaryFailure | None = SummaryFailure.UNEXPECTED
        try:
            failure = (await self._summaries.summarise(room, wanted, member, waits_for_all=True)).failure
        finally:
            self._failures[key] = failure
            self._writing.remove(key)


def _key(room: Room, wanted: HistoryRange) -> Hashable:
    return room.group.id, replace(wanted, conversation_ids=frozenset(wanted.conversation_ids or ()))
