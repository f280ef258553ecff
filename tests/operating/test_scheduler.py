import asyncio
import contextlib
import subprocess
import sys
import time
from datetime import datetime, timedelta

import pytest

from bot.jobs import scheduler as scheduling
from bot.jobs.periodic import PeriodicTask
from bot.jobs.scheduler import TaskScheduler
from bot.providers.errors import ModelError, ModelErrorKind
from tests.support.loopback import eventually


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(scheduling, "LOAD_DELAY_SECONDS", 0)


@pytest.fixture
def running(caplog):
    """Runs a scheduler for the length of a block, and checks that APScheduler has logged nothing."""

    @contextlib.asynccontextmanager
    async def run(*tasks, scheduler=None):
        scheduler = scheduler or TaskScheduler()
        serving = asyncio.create_task(scheduler.run(tasks))
        try:
            yield scheduler
        finally:
            serving.cancel()
            await asyncio.wait([serving])
        await asyncio.sleep(0.02)
        assert [record for record in caplog.records if record.name.startswith("apscheduler")] == []

    return run


class CountedWork:
    def __init__(self, seconds=0):
        self.seconds, self.begun, self.ended, self.most_at_once = seconds, 0, 0, 0

    async def __call__(self):
        self.begun += 1
        self.most_at_once = max(self.most_at_once, self.begun - self.ended)
        await asyncio.sleep(self.seconds)
        self.ended += 1

    async def runs_again(self, times=2):
        wanted = self.ended + times
        await eventually(lambda: self.ended >= wanted)


@pytest.mark.slow
def test_the_first_run_needs_no_apscheduler():
    program = """
import asyncio, sys
import init.subcommands.chat
from bot.jobs.periodic import PeriodicTask
from bot.jobs.scheduler import TaskScheduler

async def work():
    print("apscheduler" in sys.modules)
    serving.cancel()

async def main():
    global serving
    serving = asyncio.create_task(TaskScheduler().run([PeriodicTask("test", work, 600)]))
    await asyncio.wait([serving])

asyncio.run(main())
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"


async def test_runs_that_outlast_their_pause_do_not_overlap(running):
    work = CountedWork(seconds=0.02)
    async with running(PeriodicTask("test", work, 0.001)):
        await work.runs_again(4)

    assert work.most_at_once == 1


@pytest.mark.parametrize(("longest", "expected"), [(30, [10, 20, 30, 5, 10]), (0, [5, 5, 5, 5, 5])])
async def test_a_failing_task_backs_off_as_far_as_it_may_until_it_works_again(running, caplog, longest, expected):
    down = ModelError(ModelErrorKind.UNREACHABLE, "down")
    outcomes, pauses = [down, KeyError("a bug"), down, None, down, asyncio.CancelledError()], []

    async def work():
        if error := outcomes.pop(0):
            raise error

    class Hurried(TaskScheduler):
        def call_later(self, key, seconds, callback):
            pauses.append(seconds)
            super().call_later(key, 0, callback)

    async with running(PeriodicTask("test", work, 5, longest), scheduler=Hurried()):
        await eventually(lambda: not outcomes)

    assert pauses == expected
    assert caplog.messages == ["chore_failed"] * 4


async def test_a_stall_drops_no_job(running, monkeypatch):
    monkeypatch.setattr(scheduling, "CLOCK_CHECK_SECONDS", 600)
    work = CountedWork()
    async with running(PeriodicTask("test", work, 0.01)):
        await work.runs_again()
        time.sleep(1.1)  # noqa: ASYNC251 - APScheduler's default grace is a second
        await work.runs_again()


@pytest.mark.parametrize("days", [-1, 3650])
async def test_tasks_go_on_when_the_system_clock_jumps(running, monkeypatch, days):
    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=days)

    monkeypatch.setattr(scheduling, "CLOCK_CHECK_SECONDS", 0.1)
    work = CountedWork()
    async with running(PeriodicTask("test", work, 0.05)):
        await work.runs_again()
        await asyncio.sleep(0)  # by now the next run is scheduled by the old clock
        for module in ("bot.jobs.scheduler", "apscheduler.schedulers.base"):
            monkeypatch.setattr(f"{module}.datetime", Shifted)
        await work.runs_again(3)


@pytest.mark.parametrize("swallows_cancellation", [False, True])
async def test_the_end_of_a_block_cancels_and_awaits_only_its_own_tasks(running, swallows_cancellation):
    events, other = [], CountedWork()

    async def work():
        events.append("begun")
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.sleep(0.01)
            events.append("cleaned up")
            if not swallows_cancellation:
                raise

    async with running(PeriodicTask("other", other, 0.01)) as scheduler:
        async with scheduler.repeating(PeriodicTask("test", work, 0.001)):
            await eventually(lambda: events)
        assert events == ["begun", "cleaned up"]
        await other.runs_again()

    assert events == ["begun", "cleaned up"]


async def test_shutdown_leaves_nothing_running(running):
    before, fast, slow = asyncio.all_tasks(), CountedWork(), CountedWork(seconds=600)
    async with running(PeriodicTask("fast", fast, 0.0001), PeriodicTask("slow", slow, 1)):
        await fast.runs_again()
    begun = fast.begun
    await asyncio.sleep(0.02)

    assert (asyncio.all_tasks(), fast.begun) == (before, begun)


async def test_a_timer_replaces_the_one_with_its_key_and_fires_however_late_it_is(running):
    fired = []
    async with running() as scheduler:
        scheduler.call_later("test", -5, lambda: fired.append("replaced"))
        scheduler.call_later("test", 86_400, lambda: fired.append("tomorrow"))
        scheduler.call_later("test", -5, lambda: fired.append("late"))
        await eventually(lambda: fired)

    assert fired == ["late"]
