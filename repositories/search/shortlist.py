"""Finds, among all of a group's messages, a shortlist that is worth ranking."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from repositories.audience.predicate import Audience, visible
from repositories.db.database import Transaction
from repositories.db.dialect import as_entries, as_json
from repositories.db.scope import GroupRepository
from repositories.messages.queries import IN_CONTEXT, SELECT_MESSAGES, to_message
from repositories.privacy.consent import consented
from repositories.records import SELF_ID, SYSTEM_ID, Disposition, Message
from repositories.search.index import SearchFacet
from repositories.search.postings import (
    MOST_HITS,
    count_holders,
    facets_of,
    fetch_json,
    fetch_seqs,
    latest_first,
    score_hits,
    sent_during,
)
from repositories.search.records import SearchCandidate, SearchShortlist, ShortlistQuery, TermFrequencies

MOST_CONSIDERED = 2000  # hits that are checked against the audience
RECENT_SHARES = (0.75, 0.3)  # of the best hit's score: the latest hits with each are kept, however many are better
MOST_DATED = 600  # of the best hits, among which those are sought
RECENT_HITS = 5  # for each of those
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


class MessageSearchRepository(GroupRepository):
    """Queries a group's full-text index for term frequencies and for a shortlist of messages."""

    async def frequencies(self, terms: Sequence[str], exclude: Collection[int] = ()) -> TermFrequencies:
        """Count each term's messages. Excluded ones do not count: the question itself is usually among them."""

        async def work(tx: Transaction) -> TermFrequencies:
            size = await tx.fetch("SELECT indexed FROM search_groups WHERE group_id = :group")
            if not size:
                return TermFrequencies(0, dict.fromkeys(terms, 0), dict.fromkeys(terms, 0))
            written, spoken = (
                await count_holders(tx, SearchFacet.WORD, terms, exclude),
                await count_holders(tx, SearchFacet.SPEAKER, terms, ()),
            )
            return TermFrequencies(size[0][0], written, spoken)

        return await self._db.read(work)

    async def holds_any(self, terms: Sequence[str], exclude: Collection[int]) -> bool:
        """Whether one of the terms is in a message other than those excluded."""
        return any(
            (await self._db.read(lambda tx: count_holders(tx, SearchFacet.WORD, terms, exclude, most=1))).values()
        )

    async def scores(self, query: ShortlistQuery) -> Mapping[int, float]:
        """Score the messages that hold the query's words, whoever may see them."""
        return await self._db.read(lambda tx: score_hits(tx, query))

    async def shortlist(
        self, audience: Audience, query: ShortlistQuery, scores: Mapping[int, float], similar: Sequence[int] = ()
    ) -> SearchShortlist:
        """The best and the latest hits that the audience may see, each with its neighbours and its replies.

        `similar` has the messages that were found by their meaning, the best first.
        """

        async def work(tx: Transaction) -> SearchShortlist:
            reader, half = _Reader(tx, audience, query), query.size // 2
            hits = sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:MOST_CONSIDERED]
            best = await reader.first(hits, query.size)
            alike = await reader.first(similar, half)
            seeds = {*best, *alike}
            if len(best) == query.size:
                # However often the bot was asked the same, what people told each other keeps a place.
                seeds.update(await reader.first(hits, half, AMONG_PEOPLE))
                latest = await latest_first(tx, hits[:MOST_DATED])
                for share in RECENT_SHARES:
                    good = [seq for seq in latest if scores[seq] >= share * scores[best[0]]]
                    seeds.update(await reader.first(good, RECENT_HITS, AMONG_PEOPLE))
            if query.within.author_ids:
                seeds.update(await reader.first(hits, query.size, reader.by_the_authors))
            if query.period and len(scores) < MOST_HITS:  # with more, the period has its share of them
                longest = await sent_during(tx, query.period, facets_of(query))
                seeds.update(await reader.first(longest, half, reader.by_the_authors))
            widest = {*_apart(best)[:BEST_HITS], *_apart(alike)[:BEST_SIMILAR]}
            # Among very many hits few are neighbours, so each brings messages of its own to load and rank.
            neighbours = NEIGHBOURS if len(scores) < MOST_CONSIDERED else 1
            runs = await reader.runs_around({neighbours: seeds - widest, NEIGHBOURS_OF_THE_BEST: widest})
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


def _apart(seqs: Sequence[int]) -> list[int]:
    """Leave out each message that is probably a close neighbour of an earlier one."""
    kept: list[int] = []
    for seq in seqs:
        if all(abs(seq - other) > NEIGHBOURS_OF_THE_BEST // 2 for other in kept):
            kept.append(seq)
    return kept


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
        return await fetch_seqs(self._tx, sql, seqs=as_json(seqs), limit=limit, **self._params) if seqs else []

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
        for count in set(counts.values()):
            seeds = [seed for seed in counts if counts[seed] == count]
            after.update(await self._near(seeds, count, LONGEST_DISCUSSION, AFTER))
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
        return await fetch_json(self._tx, sql, seqs=as_json(seeds), count=count, span=span, **self._params)

    async def _load(self, seqs: Collection[int]) -> dict[int, SearchCandidate]:
        if not seqs:
            return {}
        sql = f"""{self._tx.dialect.rows.format(CANDIDATE)} FROM {self._listed} CROSS JOIN {WITH_AUTHOR}
                  WHERE m.seq = listed.value AND {BY_AUTHOR} AND m.group_id = :group"""
        return {row[0]: SearchCandidate._make(row) for row in await fetch_json(self._tx, sql, seqs=as_json(seqs))}
