"""Work that is repeated for as long as the bot runs."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.core.log import Log
from bot.providers.errors import ModelError
from repositories.db.database import StorageError

log = Log(__name__)
RESPITE_SECONDS = 1  # after a failure of one that takes no pause


@dataclass(frozen=True)
class PeriodicTask:
    name: str
    work: Callable[[], Awaitable[object]]
    pause_seconds: float
    longest_pause_seconds: float = 0  # each failure in a row doubles the pause, up to this

    async def repeat(self) -> None:
        """A round that fails is logged, and the next one comes all the same."""
        pause, longest = self.pause_seconds, max(self.pause_seconds, self.longest_pause_seconds)
        while True:
            pause = self.pause_seconds if await self._attempt() else min(pause * 2, longest) or RESPITE_SECONDS
            await asyncio.sleep(pause)

    async def _attempt(self) -> bool:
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
