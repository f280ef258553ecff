"""Embeds the documents that an upload left unfinished, that were imported, or that another model embedded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.providers.errors import OverBudget
from repositories.storage import Storage

if TYPE_CHECKING:  # it needs numpy
    from bot.memory.documents.semantic import DocumentSemanticIndex


@dataclass(frozen=True)
class DocumentEmbeddingWorker:
    """Embeds a batch for each group in turn until a turn starts. Only one process does so, or each would pay."""

    storage: Storage
    semantic: "DocumentSemanticIndex | None"
    is_busy: Callable[[], bool]

    async def __call__(self) -> None:
        if self.semantic and (groups := await self.storage.document_vectors.groups_to_embed(self.semantic.space)):
            async with self.storage.lease("document_embedding", 0) as is_ours:
                while is_ours and groups:
                    groups = [each for each in groups if await self._embed_batch(self.semantic, each)]

    async def _embed_batch(self, semantic: "DocumentSemanticIndex", group_id: str) -> bool:
        """Tell whether to go on with this group."""
        try:
            return not self.is_busy() and await semantic.embed_batch(self.storage.group(group_id))
        except OverBudget:
            return False
