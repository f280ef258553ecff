"""Wakes us at a moment. It holds nothing that the database does not, so it can be lost at any time."""

import asyncio
import importlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any


class Alarm:
    def __init__(self, ring: Callable[[], None]) -> None:
        self._ring = ring
        self._scheduler: Any = None
        self._is_closed = False

    async def set(self, milliseconds: int) -> None:
        """Ring after this long, and not when it was to before."""
        moment = datetime.now(UTC) + timedelta(milliseconds=milliseconds)
        if not self._scheduler:
            module = await asyncio.to_thread(importlib.import_module, "apscheduler.schedulers.asyncio")
            if self._is_closed:
                return
            self._scheduler = module.AsyncIOScheduler(timezone=UTC)
            self._scheduler.start()
        # By default, a job that is a second late is skipped.
        self._scheduler.add_job(
            self._rung, "date", run_date=moment, id="alarm", replace_existing=True, misfire_grace_time=None
        )

    def close(self) -> None:
        self._is_closed = True
        if self._scheduler:
            self._scheduler.shutdown(wait=False)

    async def _rung(self) -> None:
        """A coroutine, or the scheduler would call it on another thread."""
        if not self._is_closed:
            self._ring()
