"""Work that is repeated for as long as the bot runs."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.core.log import Log
from repositories.database import StorageError

log = Log(__name__)


@dataclass(frozen=True)
class Chore:
    name: str
    work: Callable[[], Awaitable[object]]
    pause_seconds: float

    async def repeat(self) -> None:
        """A round that fails is logged, and the next one comes all the same."""
        while True:
            try:
                await self.work()
            except StorageError as error:
                log.error("chore_failed", chore=self.name, cause=error)
            except Exception:
                log.exception("chore_failed", chore=self.name)
            await asyncio.sleep(self.pause_seconds)
