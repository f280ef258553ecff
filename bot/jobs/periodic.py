"""Declares the background work that repeats for as long as the bot runs."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.core.log import Log
from bot.providers.errors import ModelError
from repositories.db.database import StorageError

log = Log(__name__)
RETRY_SECONDS = 1  # after a continuous task has failed


@dataclass(frozen=True)
class _RepeatedTask:
    name: str
    work: Callable[[], Awaitable[object]]

    async def run_once(self) -> bool:
        """Return whether the work succeeded. A failure is logged, not raised."""
        try:
            await self.work()
        except ModelError as error:
            log.warning("chore_failed", chore=self.name, cause=error)
        except StorageError as error:
            log.error("chore_failed", chore=self.name, cause=error)
        except Exception:
            log.exception("chore_failed", chore=self.name)
        else:
            return True
        return False


@dataclass(frozen=True)
class PeriodicTask(_RepeatedTask):
    """Describes work that `TaskScheduler` repeats, with a pause between the end of one run and the next."""

    pause_seconds: float
    longest_pause_seconds: float = 0  # each failure in a row doubles the pause, up to this

    def pause_after_failure(self, last_pause: float) -> float:
        return min(last_pause * 2, max(self.pause_seconds, self.longest_pause_seconds))


@dataclass(frozen=True)
class ContinuousTask(_RepeatedTask):
    """Repeats work that does its own waiting, such as listening for changes, and so needs no scheduler."""

    async def run_forever(self) -> None:
        while True:
            has_succeeded = await self.run_once()
            await asyncio.sleep(0 if has_succeeded else RETRY_SECONDS)
