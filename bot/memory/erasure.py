"""Erases a member, or purges a group, down to the bytes on disk."""

import asyncio
from collections.abc import Callable

from repositories.groups.group import Group
from repositories.privacy.erasures import ErasureStep
from repositories.records import Member
from repositories.storage import Storage

PAUSE_AFTER_A_SCRUB = 10  # times as long as it took, during which other writes have the database to themselves


class DataEraser:
    """Records a request to erase or purge, deletes the rows, and scrubs the database file.

    If that fails, or the process dies, the next `finish` completes it.
    """

    def __init__(self, storage: Storage, drop_caches: Callable[[], None] = lambda: None) -> None:
        self.storage, self._drop_caches = storage, drop_caches
        self._scrubbing = asyncio.Lock()

    async def groups_knowing(self, member: Member) -> list[Group]:
        known = await self.storage.directory.groups_of(member.id)
        return [group for group in await self.storage.directory.groups() if group.id in known]

    async def erase(self, group_id: str, member: Member, now: int) -> int:
        """Erase a member's data in one group, and return how many items there were."""
        count = await self.storage.group(group_id).members.request_erasure(member, now)
        await self.finish()
        return count

    async def purge(self, group_id: str, now: int) -> None:
        await self.storage.erasures.request_purge(group_id, now)
        await self.finish()

    async def finish(self) -> None:
        """Complete every erasure and purge that has been recorded."""
        if await self.storage.erasures.unfinished():
            self._drop_caches()
            await self.storage.delete_erased()
            await self._scrub()

    async def _scrub(self) -> None:
        """Rewrite the whole file. Any member can cause this, so it then pauses, and all who wait share the next."""
        loop = asyncio.get_running_loop()
        await self._scrubbing.acquire()
        began = loop.time()
        try:
            if await self.storage.erasures.unfinished(ErasureStep.SCRUB):
                await self.storage.scrub()
        finally:
            loop.call_later((loop.time() - began) * PAUSE_AFTER_A_SCRUB, self._scrubbing.release)
