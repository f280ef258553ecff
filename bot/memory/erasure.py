"""Erasing a member, and purging a group, down to the bytes on disk."""

import asyncio
from collections.abc import Callable

from repositories.files import SNAPSHOTS
from repositories.groups import Group
from repositories.records import Member
from repositories.storage import Storage

REST_AFTER_A_SCRUB = 10  # times as long as it took, during which other writes have the database to themselves


class Eraser:
    def __init__(self, storage: Storage, drop_caches: Callable[[], None] = lambda: None) -> None:
        self.storage, self._drop_caches = storage, drop_caches
        self._scrubbing = asyncio.Lock()
        self._scrubs_asked = self._scrubs_covered = 0

    async def groups_knowing(self, member: Member) -> list[Group]:
        known = await self.storage.directory.groups_of(member.id)
        return [group for group in await self.storage.directory.groups() if group.id in known]

    async def erase(self, group_id: str, member: Member, now: int) -> int:
        """Return how many items there were."""
        store = self.storage.group(group_id)
        erased = await store.members.erase(member, now) + await store.documents.erase_member(member.id)
        erased += await store.message_recaps.erase_member(member.id)
        await store.media.sweep()
        await store.files.remove_all(SNAPSHOTS)
        await self._scrub()
        return erased

    async def purge(self, group_id: str, now: int) -> None:
        await self.storage.directory.purge(group_id, now)
        await self.storage.group(group_id).files.remove_all()
        await self._scrub()

    async def _scrub(self) -> None:
        """It rewrites the whole file and any member can ask for it: so it rests, and all who wait share the next."""
        self._drop_caches()
        loop = asyncio.get_running_loop()
        self._scrubs_asked = mine = self._scrubs_asked + 1
        await self._scrubbing.acquire()
        began, covering = loop.time(), self._scrubs_asked
        try:
            if self._scrubs_covered < mine:
                await self.storage.scrub()
                self._scrubs_covered = covering
        finally:
            loop.call_later((loop.time() - began) * REST_AFTER_A_SCRUB, self._scrubbing.release)
