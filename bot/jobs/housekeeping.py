"""Deletes disappearing messages, messages past their retention, and memories that can no longer be restored."""

from dataclasses import dataclass

from bot.chat.admission.stage import retained_from
from bot.config.setting import Settings
from bot.core.clock import DAY, Clock
from bot.memory.editor import SWIPE_WINDOW, UNDO_WINDOW
from repositories.storage import Storage

DELETED_AT_ONCE = 1000
VIDEOS_KEPT_FOR = 7 * DAY


@dataclass(frozen=True)
class ExpiredDataCleaner:
    """Goes through every group, and deletes the messages, memories, cooldowns and media whose time is up."""

    storage: Storage
    clock: Clock

    async def __call__(self) -> None:
        await self.storage.ledger.expire(self.clock() // DAY)
        await self.storage.dashboard_sessions.expire(self.clock())
        for group in await self.storage.directory.groups():
            store, now = self.storage.group(group.id), self.clock()
            await store.facts.drop_discarded(before=now - UNDO_WINDOW)
            await store.provenance_cleanup.drop(retired_before=now - SWIPE_WINDOW)
            await store.audiences.drop_unused_sets()
            await store.cooldowns.expire(now)
            if cutoff := retained_from(Settings(await store.settings.all()), now):
                while await store.timeline.expire(cutoff, DELETED_AT_ONCE) == DELETED_AT_ONCE:
                    pass
            while await store.timeline.expire_disappeared(now, DELETED_AT_ONCE):
                pass
            await store.media.sweep()
            await store.video_jobs.sweep(created_before=now - VIDEOS_KEPT_FOR)
