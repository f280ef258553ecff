"""Finds, among all of a group's messages, a shortlist that is worth ranking.

Lists come back as one JSON value. From SQLite's thread, each row would have to win the interpreter's lock back from
the event loop.
"""

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from repositories.audience.predicate import Audience, visible
from repositories.db.database import Transaction
from repositories.db.dialect import SqlDialect, as_entries, as_json
from repositories.db.scope import GroupRepository
from repositories.messages.queries import IN_CONTEXT, SELECT_MESSAGES, to_message
from repositories.privacy.consent import consented
from repositories.records import SELF_ID, SYSTEM_ID, Disposition, Message
from repositories.search.index import GROUP_NUMBER, SearchFacet, week_of

MOST_COUNTED = 30_000  # a term in more messages than this is simply common
MOST_HITS = 1500  # read for one term, the newest first
MOST_TERMS = 8  # the rarest find the shortlist; all of them rank it
MOST_CONSIDERED = 2000  # hits that are checked against the audience
FACET_BONUS = 0.4  # of the best hit's score, for the right speaker and again for the right week
NEIGHBOURS = 2  # on either side
MOST_REPLIES = 3
LONGEST_PAUSE = 6 * 60 * 60 * 1000  # between neighbours
LONGEST_TEXT = 4000  # characters that are ranked

# Joins are CROSS, which SQLite takes in the order given.
WITH_AUTHOR = "messages m CROSS JOIN members a"
BY_AUTHOR = f"a.group_id = m.group_id AND a.id = m.author_id AND a.id <> '{SYSTEM_ID}' AND {consented('m')}"
BEFORE = f"""m.sent_at BETWEEN seed.sent_at - {LONGEST_PAUSE} AND seed.sent_at
    AND (m.sent_at < seed.sent_at OR m.seq < seed.seq) ORDER BY m.sent_at DESC, m.seq DESC LIMIT {NEIGHBOURS}"""
AFTER = f"""m.sent_at BETWEEN seed.sent_at AND seed.sent_at + {LONGEST_PAUSE}
    AND (m.sent_at > seed.sent_at OR m.seq > seed.seq) ORDER BY m.sent_at, m.seq LIMIT {NEIGHBOURS}"""
REPLIES = f"m.reply_to = seed.platform_id ORDER BY m.seq LIMIT {MOST_REPLIES}"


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


@dataclass(frozen=True, slots=True)
class ShortlistQuery:
    """What a search looks for: weighted terms, speakers, a period, and messages of similar meaning."""

    weights: Mapping[str, float]  # by term
    speakers: Collection[str]  # terms of their names
    period: SearchPeriod | None
    similar: Sequence[int]  # messages that were found by their meaning, the best first
    exclude: Collection[int]
    size: int
    within: str | None = None  # the id of the only conversation to search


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


@dataclass(frozen=True, slots=True)
class SearchShortlist:
    """The messages that a search passes on to ranking, and which of them follow each other."""

    candidates: Sequence[SearchCandidate]  # by conversation, in reading order
    previous: Mapping[int, int]  # the message just before each, if it is on the list


class MessageSearchRepository(GroupRepository):
    """Queries a group's full-text index for term frequencies and for a shortlist of messages."""

    async def frequencies(self, terms: Sequence[str], exclude: Collection[int] = ()) -> TermFrequencies:
        """Count each term's messages. Excluded ones do not count: the question itself is usually among them."""

        async def work(tx: Transaction) -> TermFrequencies:
            size = await tx.fetch("SELECT indexed FROM search_groups WHERE group_id = :group")
            if not size:
                return TermFrequencies(0, dict.fromkeys(terms, 0), dict.fromkeys(terms, 0))
            written, spoken = (
                await _count(tx, SearchFacet.WORD, terms, exclude),
                await _count(tx, SearchFacet.SPEAKER, terms, ()),
            )
            return TermFrequencies(size[0][0], written, spoken)

        return await self._db.read(work)

    async def holds_any(self, terms: Sequence[str], exclude: Collection[int]) -> bool:
        """Whether one of the terms is in a message other than those excluded."""
        return any((await self._db.read(lambda tx: _count(tx, SearchFacet.WORD, terms, exclude, most=1))).values())

    async def shortlist(self, audience: Audience, query: ShortlistQuery) -> SearchShortlist:
        """The best hits that the audience may see, each with its neighbours and its replies."""
        bounds = {**audience.params, "exclude": as_json(query.exclude), "within": query.within or ""}

        async def work(tx: Transaction) -> SearchShortlist:
            hits, half = await _hits(tx, query), query.size // 2
            seeds = {
                *await _first_eligible(tx, hits, query.size, bounds),
                # However often the bot was asked the same, what people told each other keeps a place.
                *await _first_eligible(tx, hits, half, bounds, among_people=True),
                *await _first_eligible(tx, query.similar, half, bounds),
            }
            if query.period:
                seeds.update(await _first_eligible(tx, await _sent_during(tx, query.period), half, bounds))
            return await _surround(tx, seeds, bounds) if seeds else SearchShortlist((), {})

        return await self._db.read(work)

    async def messages(self, audience: Audience, seqs: Sequence[int]) -> list[Message]:
        """Load messages in the given order, without those that are gone or that the audience may not see."""
        rows = await self._db.fetch(
            f"""{SELECT_MESSAGES} WHERE m.seq IN {self._db.dialect.among(":seqs")}
                AND CAST(m.group_id AS TEXT) = :group AND {visible("m")}""",  # the cast avoids the group's indexes
            seqs=as_json(seqs),
            **audience.params,
        )
        found = {message.seq: message for message in map(to_message, rows)}
        return [found[seq] for seq in seqs if seq in found]


async def _fetch_json(tx: Transaction, expression: str, /, **params: object) -> Any:
    [(value,)] = await tx.fetch(f"SELECT {expression}", **params)
    return orjson.loads(value)


async def _fetch_seqs(tx: Transaction, select: str, /, **params: object) -> list[int]:
    seqs: list[int] = await _fetch_json(tx, tx.dialect.array.format(select), **params)
    return seqs


def _matches(dialect: SqlDialect, tokens: str) -> str:
    expression = f"replace({tokens}, '#', {GROUP_NUMBER})"
    return f"SELECT rowid AS seq FROM message_index WHERE {dialect.matches.format(expression)}"


def _newest_matches(dialect: SqlDialect) -> str:
    return f"{_matches(dialect, ':match')} {dialect.newest_first} LIMIT :most"


def _eligible(dialect: SqlDialect) -> str:
    return f"""{BY_AUTHOR} AND m.group_id = :group AND {visible("m")} AND {IN_CONTEXT} AND +m.seq <= :horizon
               AND m.seq NOT IN {dialect.among(":exclude")} AND :within IN ('', m.conversation_id)"""


async def _count(
    tx: Transaction, facet: SearchFacet, terms: Sequence[str], exclude: Collection[int], most: int = MOST_COUNTED
) -> dict[str, int]:
    dialect = tx.dialect
    count = f"""(SELECT COUNT(*) FROM ({_matches(dialect, "entry.value")}
        AND (rowid < :first_excluded OR +rowid NOT IN {dialect.among(":exclude")}) LIMIT {most}) found)"""
    counts = await _fetch_json(
        tx,
        f"{dialect.rows.format(f'entry.key, {count}')} FROM {dialect.entries.format(':terms')}",
        terms=as_entries({term: facet + term for term in terms}),
        exclude=as_json(exclude),
        first_excluded=min(exclude, default=sys.maxsize),
    )
    return dict(counts)


async def _newest(tx: Transaction, match: str) -> set[int]:
    return set(await _fetch_seqs(tx, _newest_matches(tx.dialect), match=match, most=MOST_HITS))


def _any_of(facet: SearchFacet, values: Iterable[object]) -> str:
    return f"({' OR '.join(f'{facet}{value}' for value in values)})"


async def _hits(tx: Transaction, query: ShortlistQuery) -> list[int]:
    """Messages by the weight of the terms that they hold.

    Of a common term we read the newest uses, and those that come with another term, the speaker or the period.
    """
    terms = heapq.nlargest(MOST_TERMS, query.weights, key=query.weights.__getitem__)
    facets = [_any_of(SearchFacet.SPEAKER, query.speakers)] if query.speakers else []
    if query.period:
        facets.append(_any_of(SearchFacet.WEEK, range(week_of(query.period.start), week_of(query.period.end) + 1)))
    scores = defaultdict[int, float](float)
    fitting = {facet: set[int]() for facet in facets}
    for rank, term in enumerate(terms):
        holders = await _newest(tx, word := SearchFacet.WORD + term)
        if len(holders) == MOST_HITS:
            for others in filter(None, (terms[:rank], terms[rank + 1 :])):  # apart, or the commoner would fill the list
                holders |= await _newest(tx, f"{word} AND {_any_of(SearchFacet.WORD, others)}")
        for facet, fits in fitting.items():
            fits |= (found := await _newest(tx, f"{word} AND {facet}"))
            holders |= found
        for seq in holders:
            scores[seq] += query.weights[term]
    bonus = FACET_BONUS * max(scores.values(), default=0)
    for fits in fitting.values():
        for seq in fits:
            scores[seq] += bonus
    newest_first = sorted(scores, reverse=True)
    return sorted(newest_first, key=scores.__getitem__, reverse=True)[:MOST_CONSIDERED]


async def _sent_during(tx: Transaction, period: SearchPeriod) -> list[int]:
    """The longest messages of a period: where a question names only a time, they have the most to tell."""
    return await _fetch_seqs(
        tx,
        f"""SELECT seq FROM messages WHERE seq IN ({_newest_matches(tx.dialect)})
            AND sent_at >= :start AND sent_at < :end ORDER BY length(text) DESC, seq""",
        match=_any_of(SearchFacet.WEEK, range(week_of(period.start), week_of(period.end) + 1)),
        most=MOST_COUNTED // 5,
        **period._asdict(),
    )


async def _first_eligible(
    tx: Transaction, seqs: Sequence[int], limit: int, bounds: Mapping[str, object], among_people: bool = False
) -> list[int]:
    if not seqs:
        return []
    condition = f"AND m.author_id <> '{SELF_ID}' AND m.disposition <> '{Disposition.RUN}'" if among_people else ""
    sql = f"""SELECT m.seq FROM {tx.dialect.listed.format(":seqs")} CROSS JOIN {WITH_AUTHOR}
              WHERE m.seq = listed.value AND {_eligible(tx.dialect)} {condition}
              {tx.dialect.in_listed_order} LIMIT :limit"""
    return await _fetch_seqs(tx, sql, seqs=as_json(seqs), limit=limit, **bounds)


async def _surround(tx: Transaction, seeds: Collection[int], bounds: Mapping[str, object]) -> SearchShortlist:
    dialect, listed = tx.dialect, tx.dialect.listed.format(":seqs")
    near = f"SELECT m.seq FROM {WITH_AUTHOR} WHERE {_eligible(dialect)} AND m.conversation_id = seed.conversation_id"
    around = ", ".join(dialect.array.format(f"{near} AND {which}") for which in (BEFORE, AFTER, REPLIES))
    surroundings = await _fetch_json(
        tx,
        f"""{dialect.rows.format(f"seed.seq, {around}")}
            FROM {listed} CROSS JOIN messages seed WHERE seed.seq = listed.value""",
        seqs=as_json(seeds),
        **bounds,
    )
    seqs, previous = set[int](), dict[int, int]()
    for seed, before, after, replies in surroundings:
        run = [*reversed(before), seed, *after]
        previous.update(zip(run[1:], run, strict=False))
        seqs.update(run, replies)
    columns = f"""m.seq, m.conversation_id, m.platform_id, a.id, COALESCE(m.persona_name, a.name),
                  substr(m.text, 1, {LONGEST_TEXT}), m.sent_at, m.reply_to, m.disposition"""
    rows = await _fetch_json(
        tx,
        f"""{dialect.rows.format(columns)} FROM {listed} CROSS JOIN {WITH_AUTHOR}
            WHERE m.seq = listed.value AND {BY_AUTHOR} AND m.group_id = :group""",
        seqs=as_json(seqs),
    )
    in_order = sorted(map(SearchCandidate._make, rows), key=lambda each: (each.conversation_id, each.sent_at, each.seq))
    return SearchShortlist(in_order, previous)
