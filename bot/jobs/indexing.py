"""Keeps search up to date in the background: words at once, and embeddings while no turn is running."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.core.clock import MINUTE, Clock
from bot.jobs.periodic import PeriodicTask
from bot.memory.reindexing import reindex_step
from bot.providers.errors import OverBudget
from repositories.storage import Storage

if TYPE_CHECKING:  # it needs numpy
    from bot.memory.recall.semantic import SemanticIndex

INTERVAL_SECONDS = 5
LONGEST_PAUSE_SECONDS = 600
EMBEDDING_DELAY = 10 * MINUTE  # so that short messages can join into passages. Until then their words find them


@dataclass(frozen=True)
class SearchIndexWorker:
    """Provides the periodic tasks that index messages' words in their language, embed them, and load the vectors."""

    storage: Storage
    semantic: "SemanticIndex | None"
    is_busy: Callable[[], bool]
    clock: Clock

    def periodic_tasks(self) -> list[PeriodicTask]:
        steps = {
            "indexing": self.index_words,
            "reindexing": self.follow_languages,
            "embedding": self.embed_while_idle,
            "sketching": self.load_vectors,
        }
        return [PeriodicTask(name, step, INTERVAL_SECONDS, LONGEST_PAUSE_SECONDS) for name, step in steps.items()]

    async def index_words(self) -> None:
        for group_id in await self.storage.search_index.groups_to_index():
            await self.storage.group(group_id).index.catch_up()

    async def follow_languages(self) -> None:
        """Take a step for each group in turn, so that a large one does not keep the others waiting."""
        while groups := await self.storage.search_index.groups_to_reindex():
            if not any([await reindex_step(self.storage.group(group_id)) for group_id in groups]):
                return

    async def load_vectors(self) -> None:
        if self.semantic:
            for group_id in list(self.semantic.partly_loaded):
                await self.semantic.load_vectors(self.storage.group(group_id))

    async def embed_while_idle(self) -> None:
        """Embed new messages until a turn starts. Only one process does so at a time, or each would pay for them."""
        if self.semantic and not self.is_busy() and await self._groups_to_embed(self.semantic):
            async with self.storage.lease("embedding", 0) as is_ours:
                if is_ours:
                    await self._embed(self.semantic)

    async def _embed(self, semantic: "SemanticIndex") -> None:
        """Embed a batch for each group in turn, so that one group's import does not keep the others waiting."""
        over_budget: set[str] = set()
        while groups := await self._groups_to_embed(semantic) - over_budget:
            for group_id in groups:
                if self.is_busy():
                    return
                try:
                    await semantic.embed_batch(self.storage.group(group_id))
                except OverBudget:
                    over_budget.add(group_id)

    async def _groups_to_embed(self, semantic: "SemanticIndex") -> set[str]:
        sent_before = self.clock() - EMBEDDING_DELAY
        return set(await self.storage.search_index.groups_to_embed(semantic.embedder.model, sent_before))
