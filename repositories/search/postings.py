"""Reads the full-text index: how many messages hold a term, and which hold the most of a query.

Lists come back as one JSON value. From SQLite's thread, each row would have to win the interpreter's lock back from
the event loop.
"""

import heapq
import itertools
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import orjson

from repositories.db.database import Transaction
from repositories.db.dialect import SqlDialect, as_entries, as_json
from repositories.search.index import GROUP_NUMBER, SearchFacet, week_of
from repositories.search.records import (
    SearchPeriod,
    ShortlistQuery,
)

MOST_COUNTED = 20_000  # a term in more messages than this is simply common
MOST_HITS = 1000  # read for one term, the newest first
MOST_TERMS = 6  # the rarest find the shortlist; all of them rank it
NAME_WEIGHT = 6  # of a rare name, against the rarity of words
FACET_BONUS = 0.3  # of the best hit's score, for the right speaker and again for the right week
MOST_WEEKS = 520  # of a period, the last


async def fetch_json(tx: Transaction, expression: str, /, **params: object) -> Any:
    [(value,)] = await tx.fetch(f"SELECT {expression}", **params)
    return orjson.loads(value)


async def fetch_seqs(tx: Transaction, select: str, /, **params: object) -> list[int]:
    seqs: list[int] = await fetch_json(tx, tx.dialect.array.format(select), **params)
    return seqs


def matching_seqs(dialect: SqlDialect, tokens: str) -> str:
    expression = f"replace({tokens}, '#', {GROUP_NUMBER})"
    return f"SELECT rowid AS seq FROM message_index WHERE {dialect.matches.format(expression)}"


def _newest_matches(dialect: SqlDialect) -> str:
    return f"{matching_seqs(dialect, ':match')} {dialect.newest_first} LIMIT :most"


async def count_holders(
    tx: Transaction, facet: SearchFacet, terms: Sequence[str], exclude: Collection[int], most: int = MOST_COUNTED
) -> dict[str, int]:
    dialect = tx.dialect
    count = f"""(SELECT COUNT(*) FROM ({matching_seqs(dialect, "entry.value")}
        AND (rowid < :first_excluded OR +rowid NOT IN {dialect.among(":exclude")}) LIMIT {most}) found)"""
    counts = await fetch_json(
        tx,
        f"{dialect.rows.format(f'entry.key, {count}')} FROM {dialect.entries.format(':terms')}",
        terms=as_entries({term: facet + term for term in terms}),
        exclude=as_json(exclude),
        first_excluded=min(exclude, default=sys.maxsize),
    )
    return dict(counts)


async def _newest(tx: Transaction, match: str) -> set[int]:
    return set(await fetch_seqs(tx, _newest_matches(tx.dialect), match=match, most=MOST_HITS))


def _any_of(facet: SearchFacet, values: Iterable[object]) -> str:
    return f"({' OR '.join(f'{facet}{value}' for value in values)})"


def facets_of(query: ShortlistQuery) -> list[str]:
    """The index's expressions for the query's speakers and for its period."""
    weeks = range(week_of(query.period.start), week_of(query.period.end) + 1) if query.period else range(0)
    wanted = {SearchFacet.SPEAKER: query.speakers, SearchFacet.WEEK: weeks[-MOST_WEEKS:]}
    return [_any_of(facet, values) for facet, values in wanted.items() if values]


async def score_hits(tx: Transaction, query: ShortlistQuery) -> Mapping[int, float]:
    """Score messages by the weight of the terms that they hold.

    Of a common term we read the newest uses, and those that come with another term, the speaker or the period.
    """
    terms = heapq.nlargest(MOST_TERMS, query.weights, key=query.weights.__getitem__)
    scores = defaultdict[int, float](float)
    fitting = {facet: set[int]() for facet in facets_of(query)}
    for rank, term in enumerate(terms):
        holders = await _holders(tx, term, terms[:rank], terms[rank + 1 :])
        for facet, fits in fitting.items():
            fits |= (found := await _newest(tx, f"{SearchFacet.WORD}{term} AND {facet}"))
            holders |= found
        for seq in holders:
            scores[seq] += query.weights[term]
    for name, word, weight in query.people:
        holders = await _newest(tx, f"{SearchFacet.SPEAKER}{name} OR {SearchFacet.WORD}{word}")
        for seq in holders if len(holders) < MOST_HITS else ():  # of a regular, only the newest would get the points
            scores[seq] += NAME_WEIGHT * weight
    bonus = FACET_BONUS * max(scores.values(), default=0)
    for seq in itertools.chain(*fitting.values()):
        scores[seq] += bonus
    return scores


async def _holders(tx: Transaction, term: str, rarer: Sequence[str], commoner: Sequence[str]) -> set[int]:
    holders = await _newest(tx, word := SearchFacet.WORD + term)
    if len(holders) == MOST_HITS:
        for others in filter(None, (rarer, commoner)):  # apart, or the commoner would fill the list
            holders |= await _newest(tx, f"{word} AND {_any_of(SearchFacet.WORD, others)}")
    return holders


async def latest_first(tx: Transaction, seqs: Collection[int]) -> list[int]:
    """Order messages by when they were sent. An import or a backfill gives old ones a high seq."""
    sql = f"""SELECT seq FROM messages WHERE seq IN {tx.dialect.among(":seqs")} AND CAST(group_id AS TEXT) = :group
              ORDER BY sent_at DESC, seq DESC"""
    return await fetch_seqs(tx, sql, seqs=as_json(seqs))


async def sent_during(tx: Transaction, period: SearchPeriod, facets: Sequence[str]) -> list[int]:
    """The speakers' longest messages of the period: where a question names only a time, they have the most to tell."""
    return await fetch_seqs(
        tx,
        f"""SELECT seq FROM messages WHERE seq IN ({_newest_matches(tx.dialect)})
            AND sent_at >= :start AND sent_at < :end ORDER BY length(text) DESC, seq""",
        match=" AND ".join(facets),
        most=MOST_COUNTED // 4,
        **period._asdict(),
    )
