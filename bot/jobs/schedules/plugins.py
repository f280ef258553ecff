"""Sends plugins' posts, and runs their schedules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.intake.intake import Intake
from bot.chat.plugin_schedules import PluginSchedule, ScheduleEvent
from bot.chat.rooms import Room
from bot.core.clock import SECOND, to_datetime
from bot.core.log import Log
from bot.core.platform.protocol import Platform
from bot.jobs.schedules.posts import ScheduledPostSender
from repositories.records import PLUGIN_POST, AdmissionVerdict, Disposition
from repositories.storage import Storage
from repositories.work.plugin_runs import SwitchedOn
from repositories.work.schedule_records import Schedule

log = Log(__name__)
RUN_SECONDS = 300
PLAIN_WORDS = re.compile(r"[^\W_]+(?: [^\W_]+)*")


class PluginPostSender(ScheduledPostSender):
    """Sends one message of a plugin's, after those that were posted before it."""

    verdict = AdmissionVerdict(Disposition.NOT_ADDRESSED, PLUGIN_POST)

    async def _write(self, platform: Platform, room: Room, schedule: Schedule, began: int) -> str | None:
        if (wake_at := await room.store.schedule_delivery.earlier_post_wakes_at(schedule)) is None:
            return schedule.text
        await room.store.schedule_delivery.postpone(schedule, max(wake_at, self.clock() + SECOND), None)
        return None

    def _mark(self, room: Room, schedule: Schedule, began: int) -> str:
        """The longest stretch that no platform's formatting changes."""
        return str(max(PLAIN_WORDS.findall(schedule.text), key=len, default=schedule.text))

    async def _leave_unconfirmed(self, room: Room, schedule: Schedule) -> None:
        log.warning("post_unconfirmed", conversation=room.id, schedule=schedule.id)
        await room.store.schedule_delivery.move_on(schedule, None)


@dataclass(frozen=True)
class PluginScheduleWorker:
    """Starts the plugins' schedules that are due in the conversations that this process serves.

    A run is recorded before it begins, so it never happens twice. Times that were missed make one late run.
    """

    schedules: Sequence[PluginSchedule]
    storage: Storage
    intake: Intake

    async def __call__(self) -> None:
        for schedule in self.schedules:
            for place in await self.storage.plugin_runs.switched_on(schedule.name, schedule.switch.key):
                is_ours = self.intake.serves(place.conversation_id, place.home_id, place.is_direct)
                room = await self.intake.rooms.find(place.conversation_id) if is_ours else None
                if room and room.group.id == place.group_id:
                    await self._start_if_due(schedule, place, room)

    async def _start_if_due(self, schedule: PluginSchedule, place: SwitchedOn, room: Room) -> None:
        runs, now = room.store.plugin_runs, self.intake.clock()
        if place.last_at is None:
            await runs.begin(schedule.name, room.id, now)
        elif (due := schedule.next_after(place.last_at, room.zone)) <= now and await runs.claim(
            schedule.name, room.id, place.last_at, now
        ):
            self.intake.tasks.spawn(schedule.hook.call(ScheduleEvent(to_datetime(due, room.zone), room), RUN_SECONDS))
