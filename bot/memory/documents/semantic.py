"""Finds documents' passages by meaning: embeds each of their statements, and compares those with a query."""

import asyncio
import contextlib
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.memory.documents.chunking import cut_statements
from bot.memory.recall.semantic import SemanticIndex
from bot.providers.embeddings.embedder import Vectors
from bot.providers.errors import ModelError, OverBudget
from repositories.files import MEGABYTE
from repositories.memory.document_vectors import EmbeddedDocument
from repositories.memory.documents import PassageKey
from repositories.storage import GroupStore

log = Log(__name__)
BATCH = 4  # passages
UPLOAD_WAIT_SECONDS = 5
CACHED_BYTES = 96 * MEGABYTE


class _DocumentVectors(NamedTuple):
    positions: list[int]  # of the passages that have vectors
    starts: NDArray[np.int64]  # the first row of each
    rows: NDArray[np.int8]  # one a statement
    lengths: Vectors  # of the rows


class PassageSimilarities(NamedTuple):
    """How close in meaning passages are to a query, from 0 for just any statement to 1 for the same meaning."""

    by_passage: Mapping[PassageKey, float]
    statements: int  # how many were compared


class DocumentSemanticIndex:
    """Embeds each group's documents, and keeps the vectors of those that were searched last in memory."""

    def __init__(self, semantic: SemanticIndex) -> None:
        self._semantic = semantic
        self._loaded = LRUCache[tuple[str, EmbeddedDocument], _DocumentVectors](CACHED_BYTES, _size)
        self._locks = KeyedLocks()

    @property
    def space(self) -> str:
        """The name of the embedding space. Until the model is loaded, it lacks its suffix, the number of dimensions."""
        return self._semantic.embedder.space or f"{self._semantic.embedder.model}/"

    async def embed_batch(self, store: GroupStore) -> bool:
        """Embed a few of the passages that wait, and tell whether there were any. Raises `ModelError`."""
        space = await self._semantic.embedder.prepare()
        async with self._locks.hold(store.document_vectors.group_id):  # or an upload and the worker would both pay
            if not (waiting := await store.document_vectors.waiting(space, BATCH)):
                return False
            statements = {at: cut_statements(text) for at, text in waiting.texts.items()}
            vectors = await self._semantic.embed(store, [each for own in statements.values() for each in own])
            joined = {at: b"".join(vectors.get(each, b"") for each in own) for at, own in statements.items()}
            await store.document_vectors.save(waiting.document_id, space, joined)
            return True

    async def embed_upload(self, store: GroupStore) -> None:
        """Embed for as long as an uploader can be kept waiting. The background worker does the rest."""
        try:
            async with asyncio.timeout(UPLOAD_WAIT_SECONDS):
                await self._semantic.embedder.prepare(may_download=False)
                while await self.embed_batch(store):
                    pass
        except (ModelError, OverBudget, TimeoutError) as error:
            log.info("document_embedding_deferred", cause=repr(error))

    async def compare(
        self, store: GroupStore, document_ids: Collection[str], text: str, member_id: str
    ) -> PassageSimilarities | None:
        """Compare a text with these documents. None if they have no vectors yet, or there is no model just now."""
        embedded = await store.document_vectors.embedded()
        embedded = [each for each in embedded if each.id in document_ids and each.space.startswith(self.space)]
        if not embedded or (query := await self._semantic.embed_query(store, text, member_id)) is None:
            return None
        space = self.space
        documents = {each.id: await self._load(store, each, len(query)) for each in embedded if each.space == space}
        return await asyncio.to_thread(_compare, documents, query)

    async def _load(self, store: GroupStore, document: EmbeddedDocument, dimensions: int) -> _DocumentVectors:
        if not (loaded := self._loaded.get(key := (store.document_vectors.group_id, document))):
            loaded = await asyncio.to_thread(_unpack, await store.document_vectors.of(document), dimensions)
            with contextlib.suppress(ValueError):  # it is larger than the whole cache
                self._loaded[key] = loaded
        return loaded


def _size(vectors: _DocumentVectors) -> int:
    return max(vectors.rows.nbytes, 1)


def _unpack(stored: Mapping[int, bytes], dimensions: int) -> _DocumentVectors:
    packed = {at: each for at, each in stored.items() if each}  # an endpoint may have refused a whole passage
    rows = np.frombuffer(b"".join(packed.values()), np.int8).reshape(-1, dimensions)
    counts = np.array([len(each) // dimensions for each in packed.values()], np.int64)
    lengths = np.linalg.norm(rows.astype(np.float32), axis=1).clip(min=1)
    return _DocumentVectors(list(packed), counts.cumsum() - counts, rows, lengths)


def _compare(documents: Mapping[str, _DocumentVectors], query: Vectors) -> PassageSimilarities | None:
    """A passage is as close as its closest statement, scaled by the usual cosine, in which models differ."""
    closest: dict[PassageKey, float] = {}
    total, count = 0.0, 0
    for document_id, each in documents.items():
        cosines = np.vecdot(each.rows, query) / each.lengths  # `@` would wake a thread on every core
        keys = (PassageKey(document_id, at) for at in each.positions)
        closest.update(zip(keys, np.maximum.reduceat(cosines, each.starts).tolist(), strict=True))
        total, count = total + float(cosines.sum()), count + len(cosines)
    if not closest:
        return None
    usual = (total - max(closest.values())) / max(count - 1, 1)  # in a short document the answer would sway it
    room = max(1 - usual, np.finfo(np.float32).eps.item())
    return PassageSimilarities({key: (cosine - usual) / room for key, cosine in closest.items()}, count)
