"""Recalls by meaning: embeds a group's messages, and finds those that are close to a query."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field

import numpy as np
from cachetools import LRUCache, TTLCache

from bot.core.clock import MINUTE
from bot.core.locks import KeyedLocks
from bot.memory.recall.vector_index import MOST_VECTORS, BinaryVectorIndex, pack, unpack
from bot.providers.embeddings.embedder import LONGEST_TEXT, Embedder, Vectors
from bot.providers.errors import ModelError, ModelErrorKind, OverBudget
from bot.providers.spending.embeddings import EmbeddingMeter
from repositories.search.terms import index_terms
from repositories.search.vectors import MessageVectorRepository, Passage, UnembeddedMessage
from repositories.storage import GroupStore

BATCH = 64  # messages
MOST_TEXTS = 32  # in one request
PASSAGE_CHARACTERS = 120
PASSAGE_PAUSE = 30 * MINUTE
READ_AT_ONCE = 4096
COMPARED = 128  # vectors that are read for a query
MINIMUM_SIMILARITY = 0.15
GROUPS_KEPT = 512
QUERIES_KEPT, QUERY_SECONDS = 64, 60  # for the other searches of the same turn
TEXT_FAULTS = frozenset({ModelErrorKind.REJECTED, ModelErrorKind.TOO_LONG})


@dataclass
class QuerySimilarities:
    """Tells how close in meaning a group's messages are to one query, and reads their vectors as needed.

    Similarity runs from 0 for just any message to 1 for the same meaning, since models differ in their usual cosine.
    """

    _vectors: MessageVectorRepository
    _space: str
    _query: Vectors
    _usual_cosine: float
    _known: dict[int, float] = field(default_factory=dict)

    @property
    def nearest(self) -> list[int]:
        """Return the seqs of the compared messages that are similar enough, the closest first."""
        alike = [seq for seq, similarity in self._known.items() if similarity >= MINIMUM_SIMILARITY]
        return sorted(alike, key=self._known.__getitem__, reverse=True)

    async def similarities(self, seqs: Collection[int]) -> dict[int, float]:
        if stored := await self._vectors.of(self._space, [seq for seq in seqs if seq not in self._known]):
            cosines = np.vecdot(unpack(stored.values()), self._query)  # `@` would wake a thread on every core
            scaled = (cosines - self._usual_cosine) / (1 - self._usual_cosine)
            self._known.update(zip(stored, scaled.tolist(), strict=True))
        return {seq: self._known[seq] for seq in seqs if seq in self._known}


class SemanticIndex:
    """Embeds each group's messages, and keeps the indexes of the groups that were searched last in memory."""

    def __init__(self, embedder: Embedder, meter: EmbeddingMeter | None = None) -> None:
        self.embedder, self._meter = embedder, meter
        self.partly_loaded: set[str] = set()  # groups with more vectors than a search could wait to read
        self._indexes: LRUCache[tuple[str, str], BinaryVectorIndex] = LRUCache(MOST_VECTORS, len)  # by group and space
        self._queries: TTLCache[tuple[str, str, str | None], Vectors] = TTLCache(QUERIES_KEPT, QUERY_SECONDS)
        self._locks = KeyedLocks()

    async def catch_up(self, store: GroupStore) -> None:
        """Return once every message is indexed and embedded. After a `ModelError`, the rest stays queued."""
        await store.index.catch_up()
        while await self.embed_batch(store):
            pass

    async def embed_batch(self, store: GroupStore) -> int:
        """Embed a few of the messages that wait, and return how many were dealt with."""
        space = await self.embedder.prepare()  # first, so that a mistyped model does not cost the old vectors
        await store.vectors.adopt(space)
        waiting, language = await store.vectors.waiting(BATCH), await store.index.language()
        telling = {each for each in waiting if index_terms(each.text[:LONGEST_TEXT], language)}  # not "ok", nor "lol"
        texts = {passage: "\n".join(each.text for each in passage) for passage in _passages(telling)}
        vectors = await self.embed(store, list(dict.fromkeys(texts.values())))
        done: dict[Passage, bytes | None] = {(each,): None for each in waiting if each not in telling}
        done |= {passage: vectors.get(text) for passage, text in texts.items()}
        await store.vectors.save(space, done)
        return len(waiting)

    async def load_vectors(self, store: GroupStore) -> None:
        """Read all of a group's vectors, so that a search compares them all."""
        self.partly_loaded.add(group_id := store.vectors.group_id)
        while group_id in self.partly_loaded and (space := await store.vectors.space_of_any()):
            async with self._locks.hold(group_id):
                await self._load_more(store, space)
        self.partly_loaded.discard(group_id)

    async def look_up(
        self, store: GroupStore, text: str, member_id: str = "", exclude: Collection[int] = ()
    ) -> QuerySimilarities | None:
        """Compare a text with the group's messages. None if there is nothing to compare, or no model just now."""
        space = await store.vectors.space_of_any(ignoring=exclude) if text.strip() else None
        if not (space and space.startswith(f"{self.embedder.model}/")):
            return None
        if (query := await self.embed_query(store, text, member_id)) is None or space != self.embedder.space:
            return None
        async with self._locks.hold(store.vectors.group_id):
            if not (index := await self._load_more(store, space)):
                return None
            closest = await asyncio.to_thread(index.nearest, query, COMPARED)
            compared = QuerySimilarities(store.vectors, space, query, index.usual_cosine(query))
        await compared.similarities(closest)
        return compared

    async def embed_query(self, store: GroupStore, text: str, member_id: str = "") -> Vectors | None:
        """The vector of a text that a turn waits for. None if the model is slow, fails or is over the budget."""
        group_id = store.vectors.group_id
        if (known := self._queries.get((group_id, text, self.embedder.space))) is not None or self.embedder.is_paused:
            return known
        try:
            async with self._paying(store, [text], member_id):
                embedded = await self.embedder.try_embed([text])
        except OverBudget:
            return None
        return (
            None if embedded is None else self._queries.setdefault((group_id, text, self.embedder.space), embedded[0])
        )

    async def embed(self, store: GroupStore, texts: Sequence[str]) -> dict[str, bytes]:
        """The packed vectors of texts that can wait. One that the endpoint refuses is left out."""
        if len(texts) > MOST_TEXTS:
            return await self.embed(store, texts[:MOST_TEXTS]) | await self.embed(store, texts[MOST_TEXTS:])
        if not texts:
            return {}
        try:
            async with self._paying(store, texts):
                vectors = await self.embedder.embed(texts)
        except ModelError as error:
            if error.kind not in TEXT_FAULTS:
                raise
            if half := len(texts) // 2:
                return await self.embed(store, texts[:half]) | await self.embed(store, texts[half:])
            await self.embedder.check()  # raises if it refuses everything
            return {}
        return dict(zip(texts, map(pack, vectors), strict=True))

    def _paying(
        self, store: GroupStore, texts: Sequence[str], member_id: str = ""
    ) -> AbstractAsyncContextManager[None]:
        return self._meter.paying(store, texts, member_id) if self._meter else nullcontext()

    async def _load_more(self, store: GroupStore, space: str) -> BinaryVectorIndex:
        """Take in the next of the group's new vectors, and note whether any remain."""
        group_id = store.vectors.group_id
        index = self._indexes.pop((group_id, space), None) or BinaryVectorIndex()
        if added := await store.vectors.added_after(space, index.last_id, READ_AT_ONCE):
            await asyncio.to_thread(index.add, added)
        if len(added) == READ_AT_ONCE:
            self.partly_loaded.add(group_id)
        else:
            self.partly_loaded.discard(group_id)
        self._indexes[group_id, space] = index
        while len(self._indexes) > GROUPS_KEPT:
            self._indexes.popitem()
        return index


def _passages(messages: Iterable[UnembeddedMessage]) -> list[Passage]:
    """Join short messages that follow each other, since one by itself says little."""
    passages: list[Passage] = []
    for message in sorted(messages):
        if passages and _continues(passages[-1], message):
            passages[-1] += (message,)
        else:
            passages.append((message,))
    return passages


def _continues(passage: Passage, message: UnembeddedMessage) -> bool:
    return (
        message.conversation_id == passage[-1].conversation_id
        and message.sent_at - passage[-1].sent_at <= PASSAGE_PAUSE
        and sum(len(each.text) for each in (*passage, message)) <= PASSAGE_CHARACTERS
    )
