"""Runs the process's periodic tasks and reminder timer on one APScheduler."""

import asyncio
import contextlib
import importlib
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from bot.jobs.periodic import ContinuousTask, PeriodicTask

LOAD_DELAY_SECONDS = 1  # APScheduler takes about 35 ms to import, which start-up should not wait for
CLOCK_CHECK_SECONDS = 5
JOB_DEFAULTS = {
    "misfire_grace_time": None,  # by default, a job that is a second late is dropped
    "max_instances": sys.maxsize,  # or a timer that is set again while it fires would be dropped
}


@dataclass(frozen=True)
class _Timer:
    key: str
    due: float  # on the monotonic clock
    callback: Callable[[], None]


class TaskScheduler:
    """Repeats periodic tasks and fires one-off timers, for as long as `run` is running.

    Each run of a task adds a one-off job for the next. An interval job would come due during a slow run, could not
    back off, and would count up every missed run after the clock has jumped ahead.
    The runs are our own asyncio tasks, because APScheduler's executor cannot await the ones that it cancels.
    """

    def __init__(self) -> None:
        self._apscheduler: Any = None  # until it has been loaded
        self._timers: dict[str, _Timer] = {}
        self._latest_runs: dict[str, asyncio.Task[None]] = {}  # by the name of each task that is repeating

    async def run(self, tasks: Iterable[PeriodicTask]) -> None:
        """Repeat `tasks` and fire timers until cancelled."""
        async with self.repeating(*tasks):
            try:
                await ContinuousTask("scheduler", self._load_or_check_clock).run_forever()
            finally:
                self._shut_down()

    @contextlib.asynccontextmanager
    async def repeating(self, *tasks: PeriodicTask) -> AsyncIterator[None]:
        """Run each task at once, and repeat it until the block ends. Runs in progress are cancelled and awaited."""
        for task in tasks:
            self._start_run(task, task.pause_seconds)
        try:
            yield
        finally:
            runs = [self._latest_runs.pop(task.name) for task in tasks]
            for task, run in zip(tasks, runs, strict=True):
                self._timers.pop(task.name, None)
                run.cancel()
            await asyncio.gather(*runs, return_exceptions=True)

    def call_later(self, key: str, seconds: float, callback: Callable[[], None]) -> None:
        """Set a timer, replacing any other with this key. It fires however late it is."""
        timer = self._timers[key] = _Timer(key, time.monotonic() + seconds, callback)
        if self._apscheduler:
            self._add_job(timer)

    def _start_run(self, task: PeriodicTask, last_pause: float) -> None:
        self._latest_runs[task.name] = asyncio.create_task(self._run_and_reschedule(task, last_pause))

    async def _run_and_reschedule(self, task: PeriodicTask, last_pause: float) -> None:
        pause = task.pause_seconds if await task.run_once() else task.pause_after_failure(last_pause)
        if task.name in self._latest_runs:  # the work may have swallowed its cancellation
            self.call_later(task.name, pause, lambda: self._start_run(task, pause))

    async def _load_or_check_clock(self) -> None:
        if not self._apscheduler:
            await asyncio.sleep(LOAD_DELAY_SECONDS)
            await self._load()
        await asyncio.sleep(CLOCK_CHECK_SECONDS)
        # APScheduler goes by the system clock. If that is set back an hour, every job would wait an hour longer.
        for timer in self._timers.values():
            if timer.due < time.monotonic():
                self._add_job(timer)

    async def _load(self) -> None:
        module = await asyncio.to_thread(importlib.import_module, "apscheduler.schedulers.asyncio")
        self._apscheduler = module.AsyncIOScheduler(timezone=UTC, job_defaults=JOB_DEFAULTS)
        self._apscheduler.start()
        for timer in self._timers.values():
            self._add_job(timer)

    def _add_job(self, timer: _Timer) -> None:
        moment = datetime.now(UTC) + timedelta(seconds=timer.due - time.monotonic())
        self._apscheduler.add_job(self._fire, "date", [timer], id=timer.key, run_date=moment, replace_existing=True)

    async def _fire(self, timer: _Timer) -> None:
        """Call back, unless the timer was replaced or removed. APScheduler would run a plain function in a thread."""
        if self._timers.get(timer.key) is timer:
            del self._timers[timer.key]
            timer.callback()

    def _shut_down(self) -> None:
        self._timers.clear()
        if apscheduler := self._apscheduler:
            self._apscheduler = None
            apscheduler.remove_all_jobs()  # it stops a moment later, and would log a job that it cancels as an error
            apscheduler.shutdown(wait=False)
