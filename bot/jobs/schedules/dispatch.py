"""Finds what is due in the conversations that this process serves, claims it, and has it fired."""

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
from repositories.work.schedules import DueSchedule, Schedule, ScheduleKind

ScheduleHandler = Callable[[Room, Schedule], Awaitable[None]]
CLAIM_DURATION = 2 * MINUTE  # after a crash, it takes this long until the next try
LOOKAHEAD = MINUTE
FIRED_AT_ONCE = 8  # on each platform


class ScheduleDispatcher:
    def __init__(
        self, storage: Storage, intake: Intake, scheduler: TaskScheduler, fire: Mapping[ScheduleKind, ScheduleHandler]
    ) -> None:
        self._storage, self._intake, self._fire, self._clock = storage, intake, fire, intake.clock
        self._scheduler, self._polling, self._in_order = scheduler, asyncio.Lock(), KeyedLocks()
        self._slots = {name: asyncio.Semaphore(FIRED_AT_ONCE) for name in intake.platforms}
        self._under_way: set[tuple[str, str]] = set()

    def poll_soon(self) -> None:
        self._intake.tasks.spawn(self.poll())

    async def poll(self) -> None:
        """Start what is due, and set a timer for what comes next. Repeated, it finds other processes' changes."""
        async with self._polling:
            now = self._clock()
            for wake in await self._storage.schedules.due_before(before=now + LOOKAHEAD):
                key = (wake.group_id, wake.id)
                if key in self._under_way or not self._intake.serves(
                    wake.conversation_id, wake.home_id, wake.is_direct
                ):
                    continue
                if wake.at > now:
                    self._scheduler.call_later("next_schedule", (wake.at - now) / SECOND, self.poll_soon)
                    break
                self._under_way.add(key)
                self._intake.tasks.spawn(self._take(wake))

    async def _take(self, wake: DueSchedule) -> None:
        try:
            async with self._in_order.hold(wake.conversation_id), self._slots[platform_of(wake.conversation_id)]:
                await self._claim_and_fire(wake)
        finally:
            self._under_way.remove((wake.group_id, wake.id))

    async def _claim_and_fire(self, wake: DueSchedule) -> None:
        schedules, now = self._storage.group(wake.group_id).schedules, self._clock()
        if not (schedule := await schedules.claim(wake.id, now, until=now + CLAIM_DURATION)):
            return
        room = await self._intake.rooms.find(wake.conversation_id)
        if not room or room.group.id != wake.group_id:
            await retry_after_refusal(schedules, schedule, now)
            return
        await self._intake.catch_up(room.id)  # first, or what we add would hide the gap behind it
        await self._fire[schedule.kind](room, schedule)
