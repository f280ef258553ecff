"""Ranks a shortlist. In chat an answer seldom repeats the question's words, so a message is read in its context."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from bot.core.clock import DAY
from bot.memory.recall.features import MessageFeatures, features_of, tells_time
from bot.memory.recall.query import InterpretedQuery
from repositories.search.records import SearchCandidate, SearchPeriod
from repositories.search.terms import fold, name_terms


class Signals(NamedTuple):
    """What speaks for a message, each from 0 to about 1. The shortlist's best has 1 for words and for meaning."""

    words: float  # the query's words in the message
    words_asked: float  # in the question that it answers
    words_around: float  # anywhere in the talk around it
    meaning: float  # of its passage
    meaning_around: float
    words_and_meaning: float  # shared words make the meaning close too, and should not count twice
    speaker: float  # the query names its author
    people_around: float  # those whom the query names speak or are mentioned nearby
    period: float
    tells_when: float  # it tells a time, and the query asks for one
    length: float
    phrases: float  # pairs of words stand as they do in the query
    reacts: float  # it takes up the words of the message before, where the news is


# In points. One point more makes a message about e times as likely to hold the answer.
WEIGHTS = Signals(
    words=2,
    words_asked=1.5,
    words_around=3,
    meaning=1.5,
    meaning_around=3,
    words_and_meaning=-2,
    speaker=2,
    people_around=6,
    period=4.5,
    tells_when=1.5,
    length=2,
    phrases=1.5,
    reacts=-0.5,
)
BOT_EXCHANGE = -1  # points for the best of the questions to the bot and its replies; twice that for the next, and so on
BOT_EXCHANGE_SHARE = 0.5  # of its words and meaning that it keeps, so that it lifts no neighbour either
FADING_AROUND = 0.9  # the share that carries over from one message to the next
FADING_NEAR = 0.7  # the same, for telling whether a message is relevant
FADING_AFTER_PERIOD = 14 * DAY  # people tell of things in the weeks that follow
FADING_BEFORE_PERIOD = 5 * DAY
FULL_REACTION = 3  # terms
FULL_PHRASES = 3
FULL_LENGTH = 20  # terms
LENGTH_PENALTY = 0.15
LONGEST_PENALISED = 3  # times the usual length
SHORTEST_STEM = 4
RELATED_WORD = 0.5  # "photo" for "photographer"
WEAKEST_BEST_SIMILARITY = 0.3  # so that the best of a poor lot does not count in full
RELEVANT_SIMILARITY = 0.35


class RankedMessage(NamedTuple):
    """A candidate with its points, and how much it has to do with the query."""

    points: float
    candidate: SearchCandidate
    features: MessageFeatures
    signals: Signals
    match: float  # the share of the query that it has, or its similarity: from 0 to about 1
    is_relevant: bool


def rank(
    query: InterpretedQuery, runs: Sequence[Sequence[SearchCandidate]], similarities: Mapping[int, float]
) -> list[RankedMessage]:
    """Rank the best first, and the newer of equals. A text that one person has repeated comes once."""
    scorer = _Scorer(query, runs, similarities)
    distinct: dict[tuple[str, str], RankedMessage] = {}
    bot_exchanges = 0
    for ranked in _best_first(ranked for run in runs for ranked in scorer.score(run)):
        if (key := (ranked.candidate.author_id, ranked.candidate.text)) in distinct:
            continue
        distinct[key] = ranked
        if ranked.features.is_bot_exchange:
            bot_exchanges += 1
            distinct[key] = ranked._replace(points=ranked.points + BOT_EXCHANGE * bot_exchanges)
    return _best_first(distinct.values())


def _best_first(ranked: Iterable[RankedMessage]) -> list[RankedMessage]:
    return sorted(ranked, key=lambda each: (each.points, each.candidate.sent_at, each.candidate.seq), reverse=True)


class _Scorer:
    """Works out the signals of a shortlist's messages, a run at a time."""

    def __init__(
        self, query: InterpretedQuery, runs: Sequence[Sequence[SearchCandidate]], similarities: Mapping[int, float]
    ) -> None:
        candidates = [each for run in runs for each in run]
        self._query = query
        self._features = {each.seq: features_of(each, query.language) for each in candidates}
        self._matches = _match_terms(query.weights, self._features)
        self._best_words = max((sum(match.values()) for match in self._matches.values()), default=0) or 1
        self._similarities = {
            seq: max(value, 0) * _evidence_share(self._features[seq]) for seq, value in similarities.items()
        }
        self._best_similarity = max([WEAKEST_BEST_SIMILARITY, *self._similarities.values()])
        self._replied_to = _replied_to(candidates)
        self._names = {name: name_terms(name, query.language) for name in {each.author_name for each in candidates}}

    def score(self, run: Sequence[SearchCandidate]) -> Iterator[RankedMessage]:
        query, best, parents = self._query, self._best_words, self._replied_to
        words, meaning = [self._words(each.seq) for each in run], [self._meaning(each.seq) for each in run]
        found = {
            term for each in run for seq in (each.seq, parents.get(each.seq)) if seq for term in self._matches[seq]
        }
        by_term = [self._with_replies(run, partial(self._weight, term)) for term in query.weights if term in found]
        near, around = (_total(by_term, fading, len(run)) for fading in (FADING_NEAR, FADING_AROUND))
        meaning_around = _spread(self._with_replies(run, self._meaning), FADING_AROUND)
        people = self._people_around(run)
        for at, candidate in enumerate(run):
            features = self._features[candidate.seq]
            before = parents.get(candidate.seq, run[at - 1].seq if at else None)
            signals = Signals(
                words=words[at],
                words_asked=self._words_asked_in(before) / best,
                words_around=around[at] / best,
                meaning=meaning[at],
                meaning_around=meaning_around[at],
                words_and_meaning=words[at] * meaning[at],
                speaker=max((query.speakers.get(term, 0) for term in self._names[candidate.author_name]), default=0),
                people_around=people[at],
                period=_nearness(candidate.sent_at, query.period),
                tells_when=query.asks_when and tells_time(candidate.text, features, query.language),
                length=min(math.log1p(len(features.told)) / math.log1p(FULL_LENGTH), 1),
                phrases=words[at] and _phrases_in(candidate.text, query.phrases),
                reacts=self._reaction(features, before),
            )
            points = sum(map(operator.mul, WEIGHTS, signals))
            yield RankedMessage(points, candidate, features, signals, *self._match(candidate, near[at]))

    def _weight(self, term: str, seq: int) -> float:
        return self._matches[seq].get(term, 0)

    def _words(self, seq: int) -> float:
        return sum(self._matches[seq].values()) / self._best_words

    def _meaning(self, seq: int) -> float:
        """Where a message has no vector, as a new one has not, its words stand in for its meaning."""
        return self._similarities[seq] / self._best_similarity if seq in self._similarities else self._words(seq)

    def _with_replies(self, run: Sequence[SearchCandidate], value: Callable[[int], float]) -> list[float]:
        """Each message's value. A reply is a neighbour of what it replies to, however much came between."""
        parents = self._replied_to
        return [
            max(value(each.seq), FADING_AROUND * value(parents[each.seq])) if each.seq in parents else value(each.seq)
            for each in run
        ]

    def _people_around(self, run: Sequence[SearchCandidate]) -> list[float]:
        presence = [
            [weight * (name in self._names[each.author_name] or word in self._features[each.seq].terms) for each in run]
            for name, word, weight in self._query.people
        ]
        return _total(list(filter(any, presence)), FADING_AROUND, len(run))

    def _words_asked_in(self, seq: int | None) -> float:
        if seq is None or not (asked := self._features[seq].asked):
            return 0
        return sum(weight for term, weight in self._matches[seq].items() if term in asked)

    def _reaction(self, features: MessageFeatures, before: int | None) -> float:
        return 0 if before is None else min(len(features.terms & self._features[before].terms) / FULL_REACTION, 1)

    def _match(self, candidate: SearchCandidate, words_near: float) -> tuple[float, bool]:
        query = self._query
        if query.period and not query.has_topic:  # "what did Ada say yesterday?"
            is_within = query.period.start <= candidate.sent_at < query.period.end
            return is_within, is_within
        similarity = self._similarities.get(candidate.seq, 0)
        is_relevant = words_near > query.relevant_weight or similarity >= RELEVANT_SIMILARITY
        return max(words_near / query.whole_weight, similarity), is_relevant


def _spread(values: Sequence[float], fading: float) -> list[float]:
    """Raise each value to what carries over from the strongest of its neighbours."""
    spread = list(values)
    for places in (range(len(spread)), reversed(range(len(spread)))):
        carried = 0.0
        for at in places:
            if (carried := carried * fading) > spread[at]:
                spread[at] = carried
            else:
                carried = spread[at]
    return spread


def _total(rows: Sequence[Sequence[float]], fading: float, length: int) -> list[float]:
    """Spread each row by itself and add them up, so that a term counts once, where it is strongest."""
    return list(map(sum, zip([0.0] * length, *(_spread(row, fading) for row in rows), strict=True)))


def _match_terms(
    weights: Mapping[str, float], features_by_seq: Mapping[int, MessageFeatures]
) -> dict[int, dict[str, float]]:
    """The weight of each query term in each message: bm25, but chat is too short for repeats to matter."""
    vocabulary = set[str]().union(*(features.terms for features in features_by_seq.values()))
    related = {term: _related(term, vocabulary) for term in weights}
    usual_length = sum(len(each.terms) for each in features_by_seq.values()) / max(len(features_by_seq), 1) or 1
    wanted, matches = set[str]().union(*related.values()), {seq: dict[str, float]() for seq in features_by_seq}
    for seq, features in features_by_seq.items():
        if features.terms.isdisjoint(wanted):
            continue
        strength = _evidence_share(features) / (
            1 + LENGTH_PENALTY * (min(len(features.terms) / usual_length, LONGEST_PENALISED) - 1)
        )
        matches[seq] = {
            term: weight * strength * (1 if term in features.terms else RELATED_WORD)
            for term, weight in weights.items()
            if not features.terms.isdisjoint(related[term])
        }
    return matches


def _phrases_in(text: str, phrases: Sequence[str]) -> float:
    folded = fold(text)
    return min(sum(phrase in folded for phrase in phrases) / FULL_PHRASES, 1)


def _evidence_share(features: MessageFeatures) -> float:
    return BOT_EXCHANGE_SHARE if features.is_bot_exchange else 1


def _related(term: str, vocabulary: set[str]) -> set[str]:
    """The term, and the words that begin with it or that it begins with."""
    if len(term) < SHORTEST_STEM or not term.isalpha():
        return {term}
    beginnings = {term[:length] for length in range(SHORTEST_STEM, len(term))}
    return beginnings | {word for word in vocabulary if word.startswith(term)}


def _replied_to(candidates: Sequence[SearchCandidate]) -> dict[int, int]:
    seqs = {(each.conversation_id, each.platform_id): each.seq for each in candidates}
    return {each.seq: seqs[key] for each in candidates if (key := (each.conversation_id, each.reply_to or "")) in seqs}


def _nearness(sent_at: int, period: SearchPeriod | None) -> float:
    """1 within the period, and fading on either side."""
    if not period:
        return 0
    early, late = (period.start - sent_at) / FADING_BEFORE_PERIOD, (sent_at - period.end) / FADING_AFTER_PERIOD
    return math.exp(-max(early, late, 0))
