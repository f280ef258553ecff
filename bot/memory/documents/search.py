"""Finds the passages of a group's documents that bear on a question, by their words and by their meaning."""

import asyncio
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from bot.memory.recall.cues import cues_of
from bot.memory.recall.features import asks
from repositories.audience.predicate import Audience
from repositories.memory.documents import DocumentExcerpt, PassageKey, TermPostings
from repositories.search.terms import fold, query_terms
from repositories.storage import GroupStore

if TYPE_CHECKING:  # it needs numpy
    from bot.memory.documents.semantic import DocumentSemanticIndex, PassageSimilarities

SATURATION = 1.2  # BM25's k1. Passages are of about one length, so its b is 0.
UNSEEN_PASSAGES = 20  # counted in with the real ones, since a page or two cannot tell which words are rare
# Words match if they are this share of the question's weight, or else more than any one word could be.
ENOUGH_OF_THE_QUESTION, MOST_OF_THE_QUESTION, ENOUGH_RARE_WORDS = 0.3, 0.6, 1.2
ENOUGH_OF_THE_BEST = 0.5
ENOUGH_SIMILARITY = 0.25
FEW_STATEMENTS, MORE_FOR_TENFOLD = 100, 0.05  # among more statements, the closest is closer by mere chance
FOR_A_REMARK, WITH_SOME_WORDS = 1.5, 0.8  # these multiply the similarity that is needed
WORDS_WEIGHT = 0.2  # what the best match of words adds to a similarity


class _WordMatch(NamedTuple):
    score: float  # 1 for the best
    is_strong: bool  # it stands even if the meaning seems to differ: a model knows few names, codes and languages


@dataclass(frozen=True)
class DocumentSearch:
    """Searches the documents that an audience may see: by their words, and with a `semantic` index by meaning too."""

    semantic: "DocumentSemanticIndex | None" = None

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
        may_be_a_remark: bool = False,
    ) -> list[DocumentExcerpt]:
        """The relevant passages, best first, from all documents but those whose ids are in `leaving_out`.

        `with_pending` gives the room that is left to the asker's own documents that await approval.
        A query that `may_be_a_remark` must be closer in meaning unless it asks something, and small talk finds nothing.
        """
        ids_by_pending_of = defaultdict[str, set[str]](set)
        for each in await store.documents.shortest_first(audience):
            is_own = with_pending and each.uploader.id == asker_id
            if each.id not in leaving_out and (is_own or not each.is_pending):
                ids_by_pending_of[asker_id if each.is_pending else ""].add(each.id)
        if not ids_by_pending_of or not (terms := query_terms(query, language := await store.documents.language())):
            return []
        is_remark = may_be_a_remark and not asks(query, language)
        if may_be_a_remark and cues_of(language).is_small_talk(query, terms, is_request=not is_remark):
            return []
        topic = fold(query).strip()  # as recall has it, so that one query vector usually serves both
        keys: list[PassageKey] = []
        for pending_of, ids in sorted(ids_by_pending_of.items()):
            postings = await store.documents.postings(terms, audience, pending_of)
            compared = await self.semantic.compare(store, ids, topic, asker_id) if self.semantic else None
            if compared or any(postings.positions.values()):
                keys += await asyncio.to_thread(_rank, postings, compared, ids, is_remark, limit - len(keys))
        return await store.documents.excerpts(keys, audience) if keys else []


def _rank(
    postings: TermPostings, compared: "PassageSimilarities | None", ids: Collection[str], is_remark: bool, limit: int
) -> list[PassageKey]:
    matches = _match_words(postings, ids)
    scores = _with_meaning(matches, compared, is_remark) if compared else {key: at.score for key, at in matches.items()}
    return heapq.nlargest(limit, scores, key=scores.__getitem__)


def _match_words(postings: TermPostings, ids: Collection[str]) -> dict[PassageKey, _WordMatch]:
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
    ample = rarity(1) * ENOUGH_RARE_WORDS
    enough, strong = min(asked * ENOUGH_OF_THE_QUESTION, ample), min(asked * MOST_OF_THE_QUESTION, ample)
    relevant = {key: score for key, score in scores.items() if key[0] in ids and matched[key] >= enough}
    best = max(relevant.values(), default=0)
    return {
        PassageKey(*key): _WordMatch(score / best, matched[key] >= strong)
        for key, score in relevant.items()
        if score >= best * ENOUGH_OF_THE_BEST
    }


def _with_meaning(
    matches: Mapping[PassageKey, _WordMatch], compared: "PassageSimilarities", is_remark: bool
) -> dict[PassageKey, float]:
    """Score the passages that are relevant by either sign. If one is, those nearly as close in meaning come too."""
    similarities = compared.by_passage
    needed = ENOUGH_SIMILARITY + MORE_FOR_TENFOLD * max(math.log10(compared.statements / FEW_STATEMENTS), 0)
    needed *= FOR_A_REMARK if is_remark else 1
    best = max(similarities.values())
    scores = {key: each for key, each in similarities.items() if best >= needed and each >= best * ENOUGH_OF_THE_BEST}
    for key, match in matches.items():
        similarity = similarities.get(key, needed)  # a passage without vectors is judged by its words
        if match.is_strong:
            scores[key] = max(similarity, needed) + WORDS_WEIGHT * match.score
        elif similarity >= needed * WITH_SOME_WORDS:
            scores[key] = similarity + WORDS_WEIGHT * match.score / 2
    return scores
