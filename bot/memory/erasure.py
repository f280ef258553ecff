"""Erasing a member, and purging a group, down to the bytes on disk."""

import asyncio
from dataclasses import dataclass, field

from repositories.records import Member
from repositories.storage import GroupStore, Storage

REST_AFTER_A_SCRUB = 5  # times as long as it took, during which other writes have the database to themselves


@dataclass(frozen=True)
class Eraser:
    storage: Storage
    _scrubbing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def erase(self, store: GroupStore, member: Member, now: int) -> int:
        """Return how many items there were."""
        erased = await store.members.erase(member, now) + await store.documents.erase_member(member.id)
        await self._scrub()
        return erased

    async def purge(self, group_id: str, now: int) -> None:
        await self.storage.directory.purge(group_id, now)
        await self.storage.group(group_id).files.remove_all()
        await self._scrub()

    async def _scrub(self) -> None:
        """It rewrites the whole file and any member can ask for it, so it must not be able to run back to back."""
        loop = asyncio.get_running_loop()
        await self._scrubbing.acquire()
        began = loop.time()
        try:
            await self.storage.scrub()
        finally:
            loop.call_later((loop.time() - began) * REST_AFTER_A_SCRUB, self._scrubbing.release)
