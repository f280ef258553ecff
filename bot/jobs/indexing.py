"""Keeps search up to date in the background: words at once, and embeddings while no turn is running."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.core.log import Log
from bot.providers.errors import ModelError
from repositories.database import StorageError
from repositories.storage import Storage

if TYPE_CHECKING:  # it needs numpy
    from bot.memory.recall.semantic import SemanticIndex

log = Log(__name__)
INTERVAL_SECONDS = 5
LONGEST_PAUSE_SECONDS = 600


@dataclass(frozen=True)
class Indexing:
    storage: Storage
    semantic: "SemanticIndex | None"
    is_busy: Callable[[], bool]

    async def run(self) -> None:
        await asyncio.gather(_repeat(self.index_words), _repeat(self.embed_while_idle), _repeat(self.sketch))

    async def index_words(self) -> None:
        for group_id in await self.storage.search_index.groups_to_index():
            await self.storage.group(group_id).index.catch_up()

    async def sketch(self) -> None:
        if self.semantic:
            for group_id in list(self.semantic.unsketched):
                await self.semantic.sketch(self.storage.group(group_id))

    async def embed_while_idle(self) -> None:
        """A batch for each group in turn, so that one group's import does not keep the others waiting."""
        if not self.semantic:
            return
        space = await self.semantic.embedder.prepare()
        while groups := await self.storage.search_index.groups_to_embed(space):
            for group_id in groups:
                if self.is_busy() or self.semantic.embedder.space != space:
                    return
                await self.semantic.embed_batch(self.storage.group(group_id))


async def _repeat(step: Callable[[], Awaitable[None]]) -> None:
    pause = INTERVAL_SECONDS
    while True:
        try:
            await step()
            pause = INTERVAL_SECONDS
        except (ModelError, StorageError) as error:
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
            log.warning("indexing_paused", step=step.__name__, seconds=pause, cause=error)
        await asyncio.sleep(pause)
