"""Finds the passages that bear on a question, and writes them out for the model."""

import asyncio
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from bot.core.prompt import clip, estimate_tokens
from bot.core.transcript import indent, plain_name
from locales import Texts
from repositories.audience.predicate import Audience
from repositories.memory.documents import DocumentExcerpt, DocumentRepository, PassageKey, TermPostings
from repositories.records import Member
from repositories.search.terms import query_terms

SATURATION = 1.2  # BM25's k1. Passages are of about one length, so its b is 0.
UNSEEN_PASSAGES = 20  # counted in with the real ones, since a page or two cannot tell which words are rare
# A passage is relevant if it has this share of the question's weight, or else more than any one word could give it.
ENOUGH_OF_THE_QUESTION, ENOUGH_RARE_WORDS = 0.3, 1.2
ENOUGH_OF_THE_BEST = 0.5
SHORTEST_EXCERPT_TOKENS = 40


async def find_excerpts(
    documents: DocumentRepository, query: str, audience: Audience, limit: int, asker: Member | None = None
) -> list[DocumentExcerpt]:
    """Find the relevant passages, best first. The asker's own that await approval get only the room left."""
    keys: list[PassageKey] = []
    for pending_of in ("", asker.id) if asker and await documents.has_pending(asker.id) else ("",):
        postings = await documents.postings(query_terms(query, await documents.language()), audience, pending_of)
        if any(postings.positions.values()):
            keys += await asyncio.to_thread(_rank, postings, limit - len(keys))
    return await documents.excerpts(keys, audience) if keys else []


def render_excerpts(excerpts: Iterable[DocumentExcerpt], texts: Texts, tokens: int) -> str:
    """Write as many as fit, each under a note that names its source. Every line of a document is indented."""
    blocks = []
    for excerpt in excerpts:
        document, (text, page) = excerpt.document, excerpt.passage
        key = "documents.prompt.source" if page is None else "documents.prompt.paged_source"
        source = texts(key, name=document.name, page=page, uploader=plain_name(document.uploader.name))
        source += f" {texts('documents.prompt.pending')}" if document.is_pending else ""
        if (room := tokens - estimate_tokens(source) - 1) < SHORTEST_EXCERPT_TOKENS:
            break
        blocks.append(f"{source}\n{clip(f'  {indent(text)}', room)}")
        tokens -= estimate_tokens(blocks[-1]) + 1
    return "\n".join(blocks)


def _rank(postings: TermPostings, limit: int) -> list[PassageKey]:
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
    best = heapq.nlargest(limit, (key for key in scores if matched[key] >= enough), key=scores.__getitem__)
    return [PassageKey(*key) for key in best if scores[key] >= scores[best[0]] * ENOUGH_OF_THE_BEST]
