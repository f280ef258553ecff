"""Finds the passages of a group's documents that bear on a question."""

import asyncio
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from repositories.audience.predicate import Audience
from repositories.memory.documents import DocumentExcerpt, PassageKey, TermPostings
from repositories.search.terms import query_terms
from repositories.storage import GroupStore

SATURATION = 1.2  # BM25's k1. Passages are of about one length, so its b is 0.
UNSEEN_PASSAGES = 20  # counted in with the real ones, since a page or two cannot tell which words are rare
# A passage is relevant if it has this share of the question's weight, or else more than any one word could give it.
ENOUGH_OF_THE_QUESTION, ENOUGH_RARE_WORDS = 0.3, 1.2
ENOUGH_OF_THE_BEST = 0.5


@dataclass(frozen=True)
class DocumentSearch:
    """Searches the documents that an audience may see."""

    async def find(
        self,
        store: GroupStore,
        audience: Audience,
        query: str,
        *,
        limit: int,
        asker_id: str = "",
        with_pending: bool = False,
        leaving_out: Collection[str] = (),
    ) -> list[DocumentExcerpt]:
        """The relevant passages, best first, from all documents but those whose ids are in `leaving_out`.

        `with_pending` gives the room that is left to the asker's own documents that await approval.
        """
        by_pending_of = defaultdict[str, set[str]](set)
        for each in await store.documents.shortest_first(audience):
            if each.id not in leaving_out:
                by_pending_of[each.uploader.id if each.is_pending else ""].add(each.id)
        keys: list[PassageKey] = []
        for pending_of in ("", asker_id) if with_pending else ("",):
            if ids := by_pending_of[pending_of]:
                terms = query_terms(query, await store.documents.language())
                postings = await store.documents.postings(terms, audience, pending_of)
                keys += await asyncio.to_thread(_rank, postings, ids, limit - len(keys))
        return await store.documents.excerpts(keys, audience) if keys else []


def _rank(postings: TermPostings, ids: Collection[str], limit: int) -> list[PassageKey]:
    def rarity(passages: int) -> float:
        return math.log((postings.passages + UNSEEN_PASSAGES) / max(passages, 1))

    scores, matched = defaultdict[tuple[str, int], float](float), defaultdict[tuple[str, int], float](float)
    asked = 0.0
    for by_document in postings.positions.values():
        counts = Counter((document_id, at) for document_id, positions in by_document.items() for at in positions)
        asked += (weight := rarity(len(counts)))
        for key, count in counts.items():
            scores[key] += weight * count / (count + SATURATION)
            matched[key] += weight
    enough = min(asked * ENOUGH_OF_THE_QUESTION, rarity(1) * ENOUGH_RARE_WORDS)
    best = heapq.nlargest(
        limit, (key for key in scores if key[0] in ids and matched[key] >= enough), key=scores.__getitem__
    )
    return [PassageKey(*key) for key in best if scores[key] >= scores[best[0]] * ENOUGH_OF_THE_BEST]
