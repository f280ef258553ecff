"""The values that go into a search of messages and come out of it."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class SearchPeriod(NamedTuple):
    """The range of time that a search asks about."""

    start: int
    end: int  # the first moment after it


@dataclass(frozen=True, slots=True)
class TermFrequencies:
    """How many messages there are, how many hold each term, and how many have an author with it in their name."""

    messages: int
    written: Mapping[str, int]
    spoken: Mapping[str, int]

    def rarity(self, term: str) -> float:
        """The inverse document frequency of bm25."""
        return math.log((self.messages + 1) / (self.written[term] + 0.5))


class SearchCandidate(NamedTuple):
    """A message on the shortlist, with just the fields that ranking needs."""

    seq: int
    conversation_id: str
    platform_id: str
    author_id: str
    author_name: str
    text: str
    sent_at: int
    reply_to: str | None
    disposition: str

    @property
    def order(self) -> tuple[str, int, int]:
        return self.conversation_id, self.sent_at, self.seq


class QueriedName(NamedTuple):
    """A name in a query: its terms as an author's name and as a word, and how much it tells that they are near."""

    name: str
    word: str
    weight: float  # up to 1 for all of the query's names


@dataclass(frozen=True, slots=True)
class SearchFilter:
    """Limits a search to some conversations, some authors and a period. What is left empty limits nothing."""

    conversation_ids: Collection[str] = ()
    author_ids: Collection[str] = ()
    period: SearchPeriod | None = None

    def has(self, author_id: str) -> bool:
        return not self.author_ids or author_id in self.author_ids


@dataclass(frozen=True, slots=True)
class ShortlistQuery:
    """What a search looks for: weighted terms, people and a period."""

    weights: Mapping[str, float]  # by term
    speakers: Collection[str]  # terms of their names
    people: Sequence[QueriedName]
    period: SearchPeriod | None
    exclude: Collection[int]
    size: int
    within: SearchFilter  # other authors' messages still come as neighbours


@dataclass(frozen=True, slots=True)
class SearchShortlist:
    """The messages that a search passes on to ranking."""

    runs: Sequence[Sequence[SearchCandidate]]  # in each, one message follows the other without a long pause
    is_complete: bool  # no hit was left out
