"""Finds the schedules that are due in the conversations that this process serves, and fires them."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping

from bot.chat.intake.intake import Intake
from bot.chat.rooms import Room
from bot.core.clock import MINUTE, SECOND
from bot.core.locks import KeyedLocks
from bot.core.messages import platform_of
from bot.jobs.scheduler import TaskScheduler
from bot.jobs.schedules.retries import retry_after_refusal
from repositories.storage import Storage
from repositories.work.schedule_records import DueSchedule, Schedule, ScheduleKind

ScheduleHandler = Callable[[Room, Schedule], Awaitable[None]]
CLAIM_DURATION = 2 * MINUTE  # after a crash, it takes this long until the next try
LOOKAHEAD = MINUTE
FIRED_AT_ONCE = 8  # on each platform


class ScheduleDispatcher:
    """Claims each due reminder or scheduled prompt, and hands it to the handler for its kind."""

    def __init__(
        self,
        storage: Storage,
        intake: Intake,
        scheduler: TaskScheduler,
        handlers: Mapping[ScheduleKind, ScheduleHandler],
    ) -> None:
        self._storage, self._intake, self._handlers, self._clock = storage, intake, handlers, intake.clock
        self._scheduler, self._polling, self._in_order = scheduler, asyncio.Lock(), KeyedLocks()
        self._slots = {name: asyncio.Semaphore(FIRED_AT_ONCE) for name in intake.platforms}
        self._in_progress: set[tuple[str, str]] = set()

    def poll_soon(self) -> None:
        self._intake.tasks.spawn(self.poll())

    async def poll(self) -> None:
        """Start what is due, and set a timer for what comes next. Repeated, it finds other processes' changes."""
        async with self._polling:
            now = self._clock()
            for due in await self._storage.schedules.due_before(before=now + LOOKAHEAD):
                key = (due.group_id, due.id)
                if key in self._in_progress or not self._intake.serves(due.conversation_id, due.home_id, due.is_direct):
                    continue
                if due.at > now:
                    self._scheduler.call_later("next_schedule", (due.at - now) / SECOND, self.poll_soon)
                    break
                self._in_progress.add(key)
                self._intake.tasks.spawn(self._handle(due))

    async def _handle(self, due: DueSchedule) -> None:
        try:
            async with self._in_order.hold(due.conversation_id), self._slots[platform_of(due.conversation_id)]:
                await self._claim_and_fire(due)
        finally:
            self._in_progress.remove((due.group_id, due.id))

    async def _claim_and_fire(self, due: DueSchedule) -> None:
        delivery, now = self._storage.group(due.group_id).schedule_delivery, self._clock()
        if not (schedule := await delivery.claim(due.id, now, until=now + CLAIM_DURATION)):
            return
        room = await self._intake.rooms.find(due.conversation_id)
        if not room or room.group.id != due.group_id:
            await retry_after_refusal(delivery, schedule, now)
            return
        await self._intake.catch_up(room.id)  # first, or the new message would hide the gap before it
        await self._handlers[schedule.kind](room, schedule)
