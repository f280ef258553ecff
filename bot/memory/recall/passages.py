"""Chooses what to show of a ranking: whole discussions around the best and the latest hits, and then single hits."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bot.core.prompt import estimate_tokens
from bot.memory.recall.discussions import Discussion, DiscussionLines, are_close
from bot.memory.recall.query import InterpretedQuery
from bot.memory.recall.ranking import RankedMessage
from repositories.search.records import SearchCandidate

LEAD_IN = 2
NEXT_BEST = 4  # hits that come with the message before and the one after
GOOD_MATCH_LOOKING_BACK, GOOD_MATCH = 0.3, 0.5
WEAKEST_DISCUSSION_MATCH = 0.25
WEAK_MATCH_SHARE, DOUBTFUL_SHARE = 0.3, 0.12  # of the tokens. The second is for what may not be about the past at all
FEWEST_POINTS = -9  # against the best hit
NEAR_DUPLICATE = 0.7  # the share of their terms that two messages have in common
MOST_ALIKE = 2
REPEATS_SHARE = 0.1  # of the tokens, for those beyond that
LINE_TOKENS, LONGEST_MESSAGE_TOKENS = 6, 400  # the first is for the name and the reference


class DiscussionPolicy(NamedTuple):
    """Which discussions are shown, each by the share of the tokens that it is sure of."""

    best: Sequence[float]
    latest: Sequence[float]  # of those that came after the best
    fewest_points: float  # against the best hit


# What a group does is settled over many lines, and changes. What one person did is told in few, and stays true.
ABOUT_THE_GROUP = DiscussionPolicy(best=(0.35, 0.1, 0.05), latest=(0.25, 0.1, 0.05), fewest_points=-6)
ABOUT_A_MEMBER = DiscussionPolicy(best=(0.12,), latest=(0.08,), fewest_points=-3)


def worth_showing(query: InterpretedQuery, ranking: Sequence[RankedMessage]) -> tuple[list[RankedMessage], float]:
    """Return the hits that may be shown, and the share of the tokens that they deserve."""
    relevant = [each for each in ranking if each.is_relevant]
    related = (each for each in ranking if each.is_relevant or each.signals.meaning_around)
    likely = [each for each in related if each.points >= ranking[0].points + FEWEST_POINTS]
    if not query.is_request:
        return relevant, DOUBTFUL_SHARE
    if query.is_doubtful:
        return relevant, WEAK_MATCH_SHARE if any(each.match >= GOOD_MATCH for each in relevant) else DOUBTFUL_SHARE
    needed = GOOD_MATCH_LOOKING_BACK if query.looks_back else GOOD_MATCH
    if any(each.match >= needed for each in relevant):
        return likely, 1
    return likely if query.looks_back and query.people else relevant, WEAK_MATCH_SHARE


def pick_discussions(ranking: Sequence[RankedMessage], policy: DiscussionPolicy) -> list[Discussion]:
    """Pick the best discussion, the latest and the next best, each by its best hit."""
    among_people = [each for each in ranking if not each.features.is_bot_exchange]
    if not among_people:
        return []
    best, hits = among_people[0], list[SearchCandidate]()
    for each in among_people:
        is_good = each.points >= best.points + policy.fewest_points and each.match >= WEAKEST_DISCUSSION_MATCH
        if (is_good or each is best) and not any(are_close(each.candidate, hit) for hit in hits):
            hits.append(each.candidate)
    later = sorted((hit for hit in hits if hit.sent_at > hits[0].sent_at), key=lambda hit: -hit.sent_at)
    latest = list(map(Discussion, later, policy.latest))
    first, *rest = map(Discussion, (hit for hit in hits if hit not in later[: len(latest)]), policy.best)
    return [first, *latest, *rest]


class PassageSelector:
    """Puts messages in the order in which they deserve a place in the prompt."""

    def __init__(
        self, runs: Iterable[Sequence[SearchCandidate]], following: Mapping[int, Sequence[SearchCandidate]]
    ) -> None:
        self._following = following
        self._places = {each.seq: (run, at) for run in runs for at, each in enumerate(run)}

    @property
    def previous(self) -> dict[int, int]:
        """For each message, the seq of the one just before it, where that is known."""
        previous = {seq: run[at - 1].seq for seq, (run, at) in self._places.items() if at}
        for seq, after in self._following.items():
            previous.update((later, earlier) for earlier, later in itertools.pairwise([seq, *(m.seq for m in after)]))
        return previous

    def select(
        self, ranking: Sequence[RankedMessage], discussions: Sequence[DiscussionLines], tokens: int
    ) -> list[int]:
        """Return seqs, most needed first: enough to fill `tokens`, if that many have to do with the query."""
        hits, repeats = _without_repeats(ranking, tokens)
        talks = [self._outcome_first(each) for each in discussions]
        wanted = itertools.chain(
            (each.discussion.hit for each in discussions[:2]),
            *(_within(talk, tokens * each.discussion.share) for each, talk in zip(discussions, talks, strict=True)),
            hits[:NEXT_BEST],
            *(self._around(each, 1, 1) for each in hits[:NEXT_BEST]),
            hits,
            *talks,
            _within(repeats, tokens * REPEATS_SHARE),
        )
        return [each.seq for each in _within(wanted, tokens)]

    def _around(self, hit: SearchCandidate, before: int, after: int) -> Sequence[SearchCandidate]:
        run, at = self._places[hit.seq]
        return run[max(at - before, 0) : at + after + 1]

    def _outcome_first(self, lines: DiscussionLines) -> list[SearchCandidate]:
        """Order a discussion's lines so that a cut takes its middle."""
        hit, lead_in = lines.discussion.hit, self._around(lines.discussion.hit, LEAD_IN, 0)
        return [
            hit,
            *lines.conclusions,
            *lines.talk[:1],
            *lines.ending[::-1],
            *lead_in[::-1],
            *lines.talk,
            *lines.aside,
        ]


def _without_repeats(
    ranking: Sequence[RankedMessage], tokens: int
) -> tuple[list[SearchCandidate], list[SearchCandidate]]:
    """Order hits by their worth for their length, and set apart those that say what better ones have said."""
    hits, repeats, seen = list[SearchCandidate](), list[SearchCandidate](), list[set[str]]()
    for each in sorted(ranking, key=lambda each: math.log(_tokens(each.candidate)) - each.points):
        terms = {term for term in each.features.terms if not term.isdigit()}
        sharing = (other for other in seen if not terms.isdisjoint(other))
        if sum(len(terms & other) >= NEAR_DUPLICATE * len(terms | other) for other in sharing) >= MOST_ALIKE:
            repeats.append(each.candidate)
        else:
            hits.append(each.candidate)
            seen.append(terms)
            if (tokens := tokens - _tokens(each.candidate)) <= 0:
                break
    return hits, repeats


def _within(wanted: Iterable[SearchCandidate], tokens: float) -> Iterator[SearchCandidate]:
    """Yield each message once, up to the one that uses up the tokens."""
    seen = set[int]()
    for each in wanted:
        if each.seq not in seen:
            seen.add(each.seq)
            yield each
            if (tokens := tokens - _tokens(each)) <= 0:
                return


def _tokens(message: SearchCandidate) -> int:
    return LINE_TOKENS + min(estimate_tokens(message.text), LONGEST_MESSAGE_TOKENS)
