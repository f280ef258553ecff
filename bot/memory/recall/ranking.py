"""Ranks a shortlist. In chat an answer seldom repeats the question's words, so a message is read in its context."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bot.core.clock import DAY, HOUR
from bot.memory.recall.features import MessageFeatures, features_of
from bot.memory.recall.query import InterpretedQuery
from repositories.search.shortlist import SearchCandidate, SearchPeriod, SearchShortlist
from repositories.search.terms import name_terms

# Points. Words and meaning are measured against the best message of the shortlist, which has 1.
WORDS = 1  # the query's words in what the message tells
WORDS_AROUND = 3  # its words in the message or, fading, in the neighbours
WORDS_ASKED = 2  # its words in the question that the message answers
MEANING = 3
MEANING_AROUND = 1
OVERLAP = -1  # words times meaning: shared words make the meaning close too, and should not count twice
SPEAKER = 2.5
PERIOD = 2
TOLD_OF_PERIOD = 1.5  # more, if the message tells a time, such as "yesterday"
TELLS_WHEN = 2  # times the words around it, if the question asks when
SUBSTANCE = 0.5  # each for length, a time, and a name or number
REACTING = -0.5  # it takes up the words of the message before, where the news is
ASKING = -0.5
BOT_EXCHANGE = -1  # for the best of the questions to the bot and its replies; twice that for the next, and so on

SESSION_SHARE = 0.5  # of its best message's points, which all of a session get
# Times the logarithm of the words in a whole session, so that one long talk does not fill the list.
SESSION_LENGTH_PENALTY = -0.5
BOT_EXCHANGE_SHARE = 0.5  # of its words and meaning that it keeps, so that it lifts no neighbour either
FADING_BEFORE = (0.8, 0.7)
FADING_AFTER = (0.7, 0.3)
FADING_AFTER_PERIOD = 14 * DAY  # people tell of things in the weeks that follow
FADING_BEFORE_PERIOD = 5 * DAY
FULL_REACTION = 3  # terms
SESSION_PAUSE = HOUR
LENGTH_PENALTY = 0.15
LONGEST_PENALISED = 3  # times the usual length
FULL_LENGTH = 20  # terms
SHORTEST_STEM = 4
RELATED_WORD = 0.5  # "photo" for "photographer"
WEAKEST_BEST_SIMILARITY = 0.3  # so that the best of a poor lot does not count in full
RELEVANT_SIMILARITY = 0.35


class RankedMessage(NamedTuple):
    """A candidate with its points, and whether it has enough to do with the query."""

    points: float
    candidate: SearchCandidate
    is_relevant: bool
    is_bot_exchange: bool


def rank(query: InterpretedQuery, shortlist: SearchShortlist, similarities: Mapping[int, float]) -> list[RankedMessage]:
    """Rank the best first, and the newer of equals. A text that one person has repeated comes once."""
    ranking = _Ranking(query, shortlist, similarities)
    scored = [ranked for session in _sessions(shortlist.candidates) for ranked in ranking.score(session)]
    distinct: dict[tuple[str, str], RankedMessage] = {}
    bot_exchanges = 0
    for ranked in sorted(scored, reverse=True):
        if (key := (ranked.candidate.author_id, ranked.candidate.text)) not in distinct:
            bot_exchanges += ranked.is_bot_exchange
            distinct[key] = (
                ranked._replace(points=ranked.points + BOT_EXCHANGE * bot_exchanges)
                if ranked.is_bot_exchange
                else ranked
            )
    return sorted(distinct.values(), reverse=True)


class _Ranking:
    def __init__(self, query: InterpretedQuery, shortlist: SearchShortlist, similarities: Mapping[int, float]) -> None:
        candidates = shortlist.candidates
        self._query = query
        self._features = {each.seq: features_of(each, query.language) for each in candidates}
        self._matches = _match_terms(query.weights, self._features)
        self._best_words = max(sum(match.values()) for match in self._matches.values()) or 1
        self._similarities = {seq: value * _evidence_share(self._features[seq]) for seq, value in similarities.items()}
        self._best_similarity = max([WEAKEST_BEST_SIMILARITY, *self._similarities.values()])
        self._following = {before: seq for seq, before in shortlist.previous.items()}
        self._previous = {**shortlist.previous, **_replied_to(candidates)}
        self._speakers = {
            name: max((query.speakers.get(term, 0) for term in name_terms(name, query.language)), default=0)
            for name in {each.author_name for each in candidates}
        }

    def score(self, session: Sequence[SearchCandidate]) -> Iterator[RankedMessage]:
        alone = [self._score_alone(candidate) for candidate in session]
        crowding = math.log1p(sum(self._words(each.seq) for each in session))
        shared = SESSION_SHARE * max(ranked.points for ranked in alone) + SESSION_LENGTH_PENALTY * crowding
        return (ranked._replace(points=ranked.points + shared) for ranked in alone)

    def _score_alone(self, candidate: SearchCandidate) -> RankedMessage:
        seq, features = candidate.seq, self._features[candidate.seq]
        neighbours = list(self._neighbours(seq))
        weight_around = self._words_around(seq, neighbours)
        around = weight_around / self._best_words
        points = (
            (WORDS * self._words_in(seq, features.told) + WORDS_ASKED * self._words_asked_before(seq))
            / self._best_words
            + WORDS_AROUND * around
            + (MEANING + OVERLAP * self._words(seq)) * self._meaning(seq)
            + MEANING_AROUND * max((self._meaning(other) * share for other, share in neighbours), default=0)
            + SPEAKER * self._speakers[candidate.author_name]
            + (PERIOD + TOLD_OF_PERIOD * features.tells_time) * _nearness(candidate.sent_at, self._query.period)
            + TELLS_WHEN * around * (self._query.asks_when and features.tells_time)
            + REACTING * self._reaction(seq)
            + _feature_points(features)
        )
        return RankedMessage(points, candidate, self._is_relevant(candidate, weight_around), features.is_bot_exchange)

    def _neighbours(self, seq: int) -> Iterator[tuple[int, float]]:
        """The messages around this one, each with the share of its evidence that carries over."""
        for links, fading in ((self._previous, FADING_BEFORE), (self._following, FADING_AFTER)):
            other = seq
            for share in fading:
                if other not in links:
                    break
                other = links[other]
                yield other, share

    def _words_around(self, seq: int, neighbours: Sequence[tuple[int, float]]) -> float:
        """A term counts once, where it is strongest."""
        strongest = dict(self._matches[seq])
        for other, share in neighbours:
            for term, weight in self._matches[other].items():
                strongest[term] = max(strongest.get(term, 0), weight * share)
        return sum(strongest.values())

    def _words(self, seq: int) -> float:
        return sum(self._matches[seq].values()) / self._best_words

    def _words_in(self, seq: int, terms: frozenset[str]) -> float:
        return sum(weight for term, weight in self._matches[seq].items() if term in terms)

    def _words_asked_before(self, seq: int) -> float:
        before = self._previous.get(seq)
        return 0 if before is None else self._words_in(before, self._features[before].asked)

    def _reaction(self, seq: int) -> float:
        before = self._previous.get(seq)
        repeated = () if before is None else self._features[seq].terms & self._features[before].terms
        return min(len(repeated) / FULL_REACTION, 1)

    def _meaning(self, seq: int) -> float:
        return max(self._similarities.get(seq, 0), 0) / self._best_similarity

    def _is_relevant(self, candidate: SearchCandidate, words_around: float) -> bool:
        query = self._query
        if query.period and query.weights.keys() <= query.speakers.keys():  # "what happened yesterday?"
            return query.period.start <= candidate.sent_at < query.period.end
        has_words = words_around > query.relevant_weight
        return has_words or self._similarities.get(candidate.seq, 0) >= RELEVANT_SIMILARITY


def _match_terms(
    weights: Mapping[str, float], features_by_seq: Mapping[int, MessageFeatures]
) -> dict[int, dict[str, float]]:
    """The weight of each query term in each message: bm25, but chat is too short for repeats to matter."""
    vocabulary = set[str]().union(*(features.terms for features in features_by_seq.values()))
    related = {term: _related(term, vocabulary) for term in weights}
    usual_length = sum(len(features.terms) for features in features_by_seq.values()) / len(features_by_seq) or 1
    matches: dict[int, dict[str, float]] = {}
    for seq, features in features_by_seq.items():
        strength = _evidence_share(features) / (
            1 + LENGTH_PENALTY * (min(len(features.terms) / usual_length, LONGEST_PENALISED) - 1)
        )
        matches[seq] = {
            term: weight * strength * (1 if term in features.terms else RELATED_WORD)
            for term, weight in weights.items()
            if not features.terms.isdisjoint(related[term])
        }
    return matches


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


def _sessions(candidates: Sequence[SearchCandidate]) -> list[list[SearchCandidate]]:
    """Group the candidates into runs of one conversation without a long pause."""
    sessions: list[list[SearchCandidate]] = []
    for before, each in zip((None, *candidates), candidates, strict=False):
        if (
            not before
            or before.conversation_id != each.conversation_id
            or each.sent_at - before.sent_at > SESSION_PAUSE
        ):
            sessions.append([])
        sessions[-1].append(each)
    return sessions


def _nearness(sent_at: int, period: SearchPeriod | None) -> float:
    """1 within the period, and fading on either side."""
    if not period:
        return 0
    early, late = (period.start - sent_at) / FADING_BEFORE_PERIOD, (sent_at - period.end) / FADING_AFTER_PERIOD
    return math.exp(-max(early, late, 0))


def _feature_points(features: MessageFeatures) -> float:
    length = min(math.log1p(len(features.told)) / math.log1p(FULL_LENGTH), 1)
    return SUBSTANCE * (length + features.tells_time + features.is_specific) + ASKING * features.ends_asking
