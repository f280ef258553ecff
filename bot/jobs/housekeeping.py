"""Deletes what has had its time: messages past a group's retention, and facts that can no longer be restored."""

from dataclasses import dataclass

from bot.chat.admission import retained_from
from bot.config.setting import Settings
from bot.core.clock import Clock
from bot.memory.keeper import UNDO_WINDOW
from repositories.storage import Storage

DELETED_AT_ONCE = 1000


@dataclass(frozen=True)
class Housekeeping:
    storage: Storage
    clock: Clock

    async def __call__(self) -> None:
        for group in await self.storage.directory.groups():
            store, now = self.storage.group(group.id), self.clock()
            await store.facts.drop_discarded(before=now - UNDO_WINDOW)
            if cutoff := retained_from(Settings(await store.settings.all()), now):
                while await store.timeline.expire(cutoff, DELETED_AT_ONCE) == DELETED_AT_ONCE:
                    pass
            await store.media.sweep()
