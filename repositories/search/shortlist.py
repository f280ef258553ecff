"""Finds, among all of a group's messages, a shortlist that is worth ranking.

Lists come back as one JSON value. From SQLite's thread, each row would have to win the interpreter's lock back from
the event loop.
"""

import heapq
import itertools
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

MOST_COUNTED = 20_000  # a term in more messages than this is simply common
MOST_HITS = 1000  # read for one term, the newest first
MOST_TERMS = 6  # the rarest find the shortlist; all of them rank it
MOST_CONSIDERED = 2000  # hits that are checked against the audience
NAME_WEIGHT = 6  # of a rare name, against the rarity of words
FACET_BONUS = 0.3  # of the best hit's score, for the right speaker and again for the right week
RECENT_SHARES = (0.75, 0.3)  # of the best hit's score: the latest hits with each are kept, however many are better
MOST_DATED = 600  # of the best hits, among which those are sought
RECENT_HITS = 5  # for each of those
MOST_WEEKS = 520  # of a period, the last
NEIGHBOURS, NEIGHBOURS_OF_THE_BEST = 2, 11  # on either side
BEST_HITS, BEST_SIMILAR = 6, 2
MOST_REPLIES = 3
LONGEST_PAUSE = 6 * 60 * 60 * 1000  # between neighbours
LONGEST_DISCUSSION = 12 * LONGEST_PAUSE
LONGEST_TEXT = 4000  # characters that are ranked

# Joins are CROSS, which SQLite takes in the order given.
WITH_AUTHOR = "messages m CROSS JOIN members a"
BY_AUTHOR = f"a.group_id = m.group_id AND a.id = m.author_id AND a.id <> '{SYSTEM_ID}' AND {consented('m')}"
CANDIDATE = f"""m.seq, m.conversation_id, m.platform_id, a.id, COALESCE(m.persona_name, a.name),
    substr(m.text, 1, {LONGEST_TEXT}), m.sent_at, m.reply_to, m.disposition"""
BEFORE = f"""m.sent_at BETWEEN seed.sent_at - {LONGEST_PAUSE} AND seed.sent_at
    AND (m.sent_at < seed.sent_at OR m.seq < seed.seq) ORDER BY m.sent_at DESC, m.seq DESC LIMIT :count"""
AFTER = """m.sent_at BETWEEN seed.sent_at AND seed.sent_at + :span
    AND (m.sent_at > seed.sent_at OR m.seq > seed.seq) ORDER BY m.sent_at, m.seq LIMIT :count"""
AMONG_PEOPLE = f"m.author_id <> '{SELF_ID}' AND m.disposition <> '{Disposition.RUN}'"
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
    """What a search looks for: weighted terms, speakers, a period, and messages of similar meaning."""

    weights: Mapping[str, float]  # by term
    speakers: Collection[str]  # terms of their names
    people: Sequence[QueriedName]
    period: SearchPeriod | None
    similar: Sequence[int]  # messages that were found by their meaning, the best first
    exclude: Collection[int]
    size: int
    within: SearchFilter  # other authors' messages still come as neighbours


@dataclass(frozen=True, slots=True)
class SearchShortlist:
    """The messages that a search passes on to ranking."""

    runs: Sequence[Sequence[SearchCandidate]]  # in each, one message follows the other without a long pause
    is_complete: bool  # no hit was left out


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
        """The best and the latest hits that the audience may see, each with its neighbours and its replies."""

        async def work(tx: Transaction) -> SearchShortlist:
            reader, scores, half = _Reader(tx, audience, query), await _scores(tx, query), query.size // 2
            hits = sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:MOST_CONSIDERED]
            best = await reader.first(hits, query.size)
            similar = await reader.first(query.similar, half)
            seeds = {*best, *similar}
            if len(best) == query.size:
                # However often the bot was asked the same, what people told each other keeps a place.
                seeds.update(await reader.first(hits, half, AMONG_PEOPLE))
                latest = await _latest_first(tx, hits[:MOST_DATED])
                for share in RECENT_SHARES:
                    good = [seq for seq in latest if scores[seq] >= share * scores[best[0]]]
                    seeds.update(await reader.first(good, RECENT_HITS, AMONG_PEOPLE))
            if query.within.author_ids:
                seeds.update(await reader.first(hits, query.size, reader.by_the_authors))
            if query.period and len(scores) < MOST_HITS:  # with more, the period has its share of them
                longest = await _sent_during(tx, query.period, _facets(query))
                seeds.update(await reader.first(longest, half, reader.by_the_authors))
            widest = {*_apart(best)[:BEST_HITS], *_apart(similar)[:BEST_SIMILAR]}
            runs = await reader.runs_around({NEIGHBOURS: seeds - widest, NEIGHBOURS_OF_THE_BEST: widest})
            return SearchShortlist(runs, is_complete=len(best) < query.size)

        return await self._db.read(work)

    async def following(
        self, audience: Audience, query: ShortlistQuery, counts: Mapping[int, int]
    ) -> dict[int, list[SearchCandidate]]:
        """For each seq, that many of the messages that follow it in its conversation within a few days."""
        return await self._db.read(lambda tx: _Reader(tx, audience, query).following(counts))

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


def _facets(query: ShortlistQuery) -> list[str]:
    """The index's expressions for the query's speakers and for its period."""
    weeks = range(week_of(query.period.start), week_of(query.period.end) + 1) if query.period else range(0)
    wanted = {SearchFacet.SPEAKER: query.speakers, SearchFacet.WEEK: weeks[-MOST_WEEKS:]}
    return [_any_of(facet, values) for facet, values in wanted.items() if values]


async def _scores(tx: Transaction, query: ShortlistQuery) -> Mapping[int, float]:
    """Score messages by the weight of the terms that they hold.

    Of a common term we read the newest uses, and those that come with another term, the speaker or the period.
    """
    terms = heapq.nlargest(MOST_TERMS, query.weights, key=query.weights.__getitem__)
    scores = defaultdict[int, float](float)
    fitting = {facet: set[int]() for facet in _facets(query)}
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


def _apart(seqs: Sequence[int]) -> list[int]:
    """Leave out each message that is probably a close neighbour of an earlier one."""
    kept: list[int] = []
    for seq in seqs:
        if all(abs(seq - other) > NEIGHBOURS_OF_THE_BEST // 2 for other in kept):
            kept.append(seq)
    return kept


async def _latest_first(tx: Transaction, seqs: Collection[int]) -> list[int]:
    """Order messages by when they were sent. An import or a backfill gives old ones a high seq."""
    sql = f"""SELECT seq FROM messages WHERE seq IN {tx.dialect.among(":seqs")} AND CAST(group_id AS TEXT) = :group
              ORDER BY sent_at DESC, seq DESC"""
    return await _fetch_seqs(tx, sql, seqs=as_json(seqs))


async def _sent_during(tx: Transaction, period: SearchPeriod, facets: Sequence[str]) -> list[int]:
    """The speakers' longest messages of the period: where a question names only a time, they have the most to tell."""
    return await _fetch_seqs(
        tx,
        f"""SELECT seq FROM messages WHERE seq IN ({_newest_matches(tx.dialect)})
            AND sent_at >= :start AND sent_at < :end ORDER BY length(text) DESC, seq""",
        match=" AND ".join(facets),
        most=MOST_COUNTED // 4,
        **period._asdict(),
    )


class _Reader:
    """Reads, in one transaction, the messages that a search may show."""

    def __init__(self, tx: Transaction, audience: Audience, query: ShortlistQuery) -> None:
        self._tx, within = tx, query.within
        self._listed = tx.dialect.listed.format(":seqs")
        self._params = {
            **audience.params,
            "exclude": as_json(query.exclude),
            "conversations": as_entries(dict.fromkeys(within.conversation_ids, "")),
            "authors": as_entries(dict.fromkeys(within.author_ids, "")),
            **(within.period._asdict() if within.period else {}),
        }
        keys = f"(SELECT entry.key FROM {tx.dialect.entries})"
        conditions = [
            f"{BY_AUTHOR} AND m.group_id = :group AND {visible('m')} AND {IN_CONTEXT} AND +m.seq <= :horizon",
            f"m.seq NOT IN {tx.dialect.among(':exclude')}",
            # The cast and the plus keep SQLite from scanning an index for these.
            within.conversation_ids and f"CAST(m.conversation_id AS TEXT) IN {keys.format(':conversations')}",
            within.period and "+m.sent_at >= :start AND +m.sent_at < :end",
        ]
        self._eligible = " AND ".join(each for each in conditions if isinstance(each, str))
        self.by_the_authors = f"m.author_id IN {keys.format(':authors')}" if within.author_ids else "TRUE"

    async def first(self, seqs: Sequence[int], limit: int, condition: str = "TRUE") -> list[int]:
        sql = f"""SELECT m.seq FROM {self._listed} CROSS JOIN {WITH_AUTHOR} WHERE m.seq = listed.value
                  AND {self._eligible} AND {condition} {self._tx.dialect.in_listed_order} LIMIT :limit"""
        return await _fetch_seqs(self._tx, sql, seqs=as_json(seqs), limit=limit, **self._params) if seqs else []

    async def runs_around(self, seeds_by_count: Mapping[int, Collection[int]]) -> list[list[SearchCandidate]]:
        """Load each seed with that many messages on either side, and with its replies."""
        seqs, previous = set[int](), dict[int, int]()
        for count, seeds in seeds_by_count.items():
            for seed, before, after, replies in await self._near(seeds, count, LONGEST_PAUSE, BEFORE, AFTER, REPLIES):
                run = [*reversed(before), seed, *after]
                previous.update(zip(run[1:], run, strict=False))
                seqs.update(run, replies)
        runs: list[list[SearchCandidate]] = []
        for each in sorted((await self._load(seqs)).values(), key=lambda each: each.order):
            if not runs or previous.get(each.seq) != runs[-1][-1].seq:
                runs.append([])
            runs[-1].append(each)
        return runs

    async def following(self, counts: Mapping[int, int]) -> dict[int, list[SearchCandidate]]:
        after: dict[int, list[int]] = {}
        for seed, count in counts.items():
            after.update(await self._near([seed], count, LONGEST_DISCUSSION, AFTER))
        loaded = await self._load({seq for seqs in after.values() for seq in seqs})
        return {seed: [loaded[seq] for seq in seqs] for seed, seqs in after.items()}

    async def _near(self, seeds: Collection[int], count: int, span: int, *selections: str) -> Any:
        """For each seed, its seq and the seqs of each selection from its conversation."""
        if not seeds:
            return []
        dialect = self._tx.dialect
        near = f"SELECT m.seq FROM {WITH_AUTHOR} WHERE {self._eligible} AND m.conversation_id = seed.conversation_id"
        lists = ", ".join(dialect.array.format(f"{near} AND {selection}") for selection in selections)
        sql = f"""{dialect.rows.format(f"seed.seq, {lists}")}
                  FROM {self._listed} CROSS JOIN messages seed WHERE seed.seq = listed.value"""
        return await _fetch_json(self._tx, sql, seqs=as_json(seeds), count=count, span=span, **self._params)

    async def _load(self, seqs: Collection[int]) -> dict[int, SearchCandidate]:
        if not seqs:
            return {}
        sql = f"""{self._tx.dialect.rows.format(CANDIDATE)} FROM {self._listed} CROSS JOIN {WITH_AUTHOR}
                  WHERE m.seq = listed.value AND {BY_AUTHOR} AND m.group_id = :group"""
        return {row[0]: SearchCandidate._make(row) for row in await _fetch_json(self._tx, sql, seqs=as_json(seqs))}
