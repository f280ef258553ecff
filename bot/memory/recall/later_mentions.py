"""Finds later news of what a discussion settled on. "Oakwell has flooded" has no word of "where is the wedding?"."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bot.memory.recall.cues import cues_of
from bot.memory.recall.discussions import Discussion, DiscussionLines, are_close
from bot.memory.recall.features import features_of
from repositories.audience.predicate import Audience
from repositories.search.language import SearchLanguage
from repositories.search.records import SearchCandidate, SearchPeriod, ShortlistQuery
from repositories.search.terms import MOST_QUERY_TERMS, index_terms
from repositories.storage import GroupStore

MOST_TERMS, MOST_DETAILS, MOST_HITS = 2, 3, 6
MOST_USES = 30  # elsewhere. A word that the group uses more often names no one thing
SHARES = (0.08, 0.05)  # of the tokens, the latest first


async def later_mentions(
    store: GroupStore,
    audience: Audience,
    lookup: ShortlistQuery,
    lines: DiscussionLines,
    language: SearchLanguage,
    now: int,
) -> tuple[list[Discussion], Sequence[Sequence[SearchCandidate]]]:
    """Return the latest discussions that have a rare word of this one's outcome, and the runs that they are in.

    An announcement is its own outcome, though nobody repeats it. Its words count where someone tells of a change.
    """
    said = {lines.discussion.hit, *lines.talk, *lines.conclusions}
    terms = {each: set(index_terms(each.text, language)) for each in said}
    uses = Counter(term for own in terms.values() for term in own)
    repeated = {term for each in (*lines.conclusions, *lines.ending) for term in terms[each] if uses[term] > 1}
    announced = features_of(lines.discussion.hit, language).told - repeated
    candidates = [term for each in (repeated, announced) for term in sorted(each) if term not in lookup.weights]
    if not (candidates := candidates[:MOST_QUERY_TERMS]):
        return [], []
    frequencies = await store.search.frequencies(candidates, lookup.exclude)
    rare = [term for term in candidates if 0 < frequencies.written[term] - uses[term] <= MOST_USES]
    rare.sort(key=frequencies.rarity)
    outcome = [term for term in rare if term in repeated][-MOST_TERMS:]
    details = [term for term in rare if term in announced][-MOST_DETAILS:]
    if not (weights := {term: frequencies.rarity(term) for term in (*outcome, *details)}):
        return [], []
    since = replace(lookup.within, period=SearchPeriod(max(each.sent_at for each in said) + 1, now))
    query = ShortlistQuery(weights, (), (), None, lookup.exclude, MOST_HITS, since)
    shortlist = await store.search.shortlist(audience, query, await store.search.scores(query))
    hits: list[SearchCandidate] = []
    for each in sorted((each for run in shortlist.runs for each in run), key=lambda each: each.sent_at):
        features = features_of(each, language)
        is_change = not features.terms.isdisjoint(details) and cues_of(language).changes(each.text)
        is_mention = not features.is_bot_exchange and (is_change or not features.terms.isdisjoint(outcome))
        if is_mention and not any(are_close(each, hit) for hit in hits):
            hits.append(each)
    return list(map(Discussion, reversed(hits), SHARES)), shortlist.runs
