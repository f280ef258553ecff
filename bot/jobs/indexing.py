"""Keeps search up to date in the background: words at once, and embeddings while no turn is running."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.core.clock import MINUTE, Clock
from bot.jobs.periodic import PeriodicTask
from bot.memory.reindexing import reindex_step
from bot.providers.errors import OverBudget
from repositories.storage import GroupStore, Storage

if TYPE_CHECKING:  # it needs numpy
    from bot.memory.documents.semantic import DocumentSemanticIndex
    from bot.memory.recall.semantic import SemanticIndex

INTERVAL_SECONDS = 5
LONGEST_PAUSE_SECONDS = 600
EMBEDDING_DELAY = 10 * MINUTE  # so that short messages can join into passages. Until then their words find them


@dataclass(frozen=True)
class SearchIndexWorker:
    """Provides the periodic tasks that index messages' words, embed messages and documents, and load the vectors."""

    storage: Storage
    semantic: "SemanticIndex | None"
    is_busy: Callable[[], bool]
    clock: Clock
    documents: "DocumentSemanticIndex | None" = None

    def periodic_tasks(self) -> list[PeriodicTask]:
        steps = {
            "indexing": self.index_words,
            "reindexing": self.follow_languages,
            "embedding": self.embed_while_idle,
            "document_embedding": self.embed_documents,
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
        """Embed new messages until a turn starts."""
        if semantic := self.semantic:
            index, model = self.storage.search_index, semantic.embedder.model
            await self._embed(
                "embedding", lambda: index.groups_to_embed(model, self.clock() - EMBEDDING_DELAY), semantic.embed_batch
            )

    async def embed_documents(self) -> None:
        """Embed the documents that an upload left unfinished, that were imported, or that another model embedded."""
        if documents := self.documents:
            vectors = self.storage.document_vectors
            await self._embed(
                "document_embedding", lambda: vectors.groups_to_embed(documents.space), documents.embed_batch
            )

    async def _embed(
        self,
        lease: str,
        waiting: Callable[[], Awaitable[list[str]]],
        embed_batch: Callable[[GroupStore], Awaitable[int]],
    ) -> None:
        """Embed a batch for each group in turn, so that one group's import does not keep the others waiting."""
        if self.is_busy() or not await waiting():
            return
        async with self.storage.lease(lease, 0) as is_ours:  # or every process would pay for the same texts
            finished: set[str] = set()
            while is_ours and (groups := set(await waiting()) - finished):
                for group_id in groups:
                    if self.is_busy():
                        return
                    try:
                        if not await embed_batch(self.storage.group(group_id)):
                            finished.add(group_id)
                    except OverBudget:
                        finished.add(group_id)
