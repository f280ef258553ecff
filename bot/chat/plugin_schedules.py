"""Defines a plugin's schedule, and the event that its hook is given."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo

from bot.chat.plugin_hooks import PluginHook
from bot.chat.rooms import Room
from bot.core.clock import to_datetime, to_milliseconds
from tools.context import DeclaredSetting


@dataclass(frozen=True)
class ScheduleEvent:
    """What a scheduled hook is given, once for each conversation in which it is switched on."""

    due: datetime  # in the group's time zone. After downtime, the first time that was missed
    room: Room = field(repr=False)


@dataclass(frozen=True)
class PluginSchedule:
    """A hook that runs at the times of a cron expression, in the conversations where its switch is on."""

    name: str  # by which its runs are stored
    cron: str
    switch: DeclaredSetting[bool]
    hook: PluginHook[ScheduleEvent]

    def next_after(self, moment: int, zone: tzinfo) -> int:
        """Return the first time after this one. Raises `ValueError` if the expression is wrong or names no time."""
        from apscheduler.triggers.cron import CronTrigger  # type: ignore[import-untyped]  # slow to import

        *_, day, _, weekday = self.cron.split()
        # APScheduler counts weekdays from Monday, and takes a day and a weekday together. Cron does neither.
        if any(map(str.isdigit, weekday)) or "*" not in (day, weekday):
            raise ValueError(self.cron)
        # On the wall clock, so a time that the clocks skip comes an hour later, and one that they repeat comes once.
        trigger, wall = CronTrigger.from_crontab(self.cron, UTC), to_datetime(moment, zone).replace(tzinfo=UTC)
        while wall := trigger.get_next_fire_time(None, wall + timedelta(microseconds=1)):
            if (due := to_milliseconds(wall.replace(tzinfo=zone, fold=0))) > moment:
                return due
        raise ValueError(self.cron)
