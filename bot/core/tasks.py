"""Runs background tasks that nobody awaits."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from bot.core.log import Log

log = Log(__name__)


class BackgroundTasks:
    """Keeps track of spawned tasks, so that their failures are logged and shutdown can end them."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[object]] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def __len__(self) -> int:
        return len(self._running)

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def spawn_later(self, key: str, seconds: float, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        """Spawn the work after a delay, unless work with this key is waiting already."""

        def start() -> None:
            del self._timers[key]
            self.spawn(work())

        if key not in self._timers:
            self._timers[key] = asyncio.get_running_loop().call_later(seconds, start)

    async def drain(self, seconds: float) -> None:
        """Wait this long for all work to end, including any that it starts, then cancel the rest."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        while self._running and (left := deadline - loop.time()) > 0:
            await asyncio.wait(self._running, timeout=left)
        while self._running:
            for task in self._running:
                task.cancel()
            await asyncio.wait(self._running)
        while self._timers:
            self._timers.popitem()[1].cancel()

    def _finished(self, task: asyncio.Task[object]) -> None:
        self._running.discard(task)
        try:
            if not task.cancelled():
                task.result()
        except Exception:
            log.exception("task_failed")
