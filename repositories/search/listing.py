"""Lists and counts every message that fits a search, in the order of time. `shortlist` finds the best few instead."""

import asyncio
import bisect
import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from repositories.db.database import Transaction
from repositories.db.dialect import as_entries, as_json
from repositories.db.scope import GroupRepository
from repositories.messages.queries import SEQ_BY_PLATFORM_ID, to_message
from repositories.records import SELF_ID, AuthorKind, Member, Message, TimelinePosition
from repositories.search.listing_sql import (
    BY_AUTHOR,
    IS_LISTED,
    MAYBE_UNLISTED,
    MessageScope,
    MessageSearch,
    SearchSql,
)
from repositories.search.records import SearchPeriod

FIRST_EXAMINED, MOST_EXAMINED = 500, 20_000  # messages whose text one call reads, where the index cannot decide
FEW_CONVERSATIONS = 16  # are each read by their own index, since they may all be quiet ones


@dataclass(frozen=True, slots=True)
class MessagePage:
    """Some of a search's messages. A page may be short, or even empty, and yet not be the last."""

    messages: Sequence[Message]  # in the direction of reading
    next: TimelinePosition | None  # where to go on from


class MessageListingRepository(GroupRepository):
    """Pages through the messages that fit a search, counts them by period, and lists who wrote any."""

    async def page(
        self, search: MessageSearch, start: TimelinePosition, limit: int, *, forward: bool = False
    ) -> MessagePage:
        """Return the messages before a position, newest first. With `forward`, those after it, oldest first."""
        if search.words.literals:
            found, examined_to = await self._examine(search, start, limit + 1, forward)
        else:
            found, examined_to = await self._db.read(lambda tx: _positions(tx, search, start, limit + 1, forward)), None
        messages = await self.load(search.scope, [each.seq for each in found[:limit]])
        return MessagePage(messages, found[limit - 1] if len(found) > limit else examined_to)

    async def load(self, scope: MessageScope, seqs: Sequence[int]) -> list[Message]:
        """Load messages in the given order, without those that are gone or out of scope."""
        sql = SearchSql(MessageSearch(scope), self._db.dialect)
        rows = await self._db.fetch(sql.select(sql.dialect.among(":seqs")), seqs=as_json(seqs), **sql.params)
        found = {message.seq: message for message in map(to_message, rows)}
        return [found[seq] for seq in seqs if seq in found]

    async def find(self, scope: MessageScope, keys: Collection[tuple[str, str]]) -> dict[tuple[str, str], Message]:
        """Find messages by their conversation's id and their platform id, or that of one of their parts."""
        sql = SearchSql(MessageSearch(scope), self._db.dialect)

        async def work(tx: Transaction) -> dict[tuple[str, str], Message]:
            select = sql.select(f"({SEQ_BY_PLATFORM_ID})")
            return {
                key: to_message(row)
                for key in keys
                for row in await tx.fetch(select, conversation=key[0], id=key[1], **sql.params)
            }

        return await self._db.read(work)

    async def span(self) -> SearchPeriod | None:
        """The time from the group's first message to its last, whoever may see them."""
        [(first, last)] = await self._db.fetch(
            """SELECT (SELECT MIN(sent_at) FROM messages WHERE group_id = :group),
                      (SELECT MAX(sent_at) FROM messages WHERE group_id = :group)"""
        )
        return None if first is None else SearchPeriod(first, last + 1)

    async def counts(self, search: MessageSearch, edges: Sequence[int]) -> list[int] | None:
        """Count the matches between each of these rising times and the next. None if too many would have to be read."""
        if not search.words:
            return await self._db.scan(lambda tx: _count_by_index(tx, search, edges))
        sql = SearchSql(search, self._db.dialect)
        if not search.words.literals:
            rows = await self._db.read(lambda tx: sql.rows(tx, "m.sent_at", sql.matches))
            return _histogram((sent_at for (sent_at,) in rows), edges)
        if await self._db.fetch(f"SELECT 1 {sql.matches} LIMIT 1 OFFSET {MOST_EXAMINED}", **sql.params):
            return None
        rows = await self._db.read(lambda tx: sql.rows(tx, "m.sent_at, m.text", sql.matches))
        return await asyncio.to_thread(_histogram, (at for at, text in rows if search.words.confirms(text)), edges)

    async def speakers(self, scope: MessageScope) -> list[Member]:
        """Return the authors of the messages in scope, the latest first, and then the bot's personas."""
        sql = SearchSql(MessageSearch(scope), self._db.dialect)
        its_own = f"(m.author_id <> '{SELF_ID}' OR m.persona_id IS NULL)"
        members = await self._db.fetch(
            f"""SELECT id, name, kind, (
                    SELECT m.sent_at FROM messages m WHERE m.group_id = :group AND {BY_AUTHOR} AND m.author_id = a.id
                    AND {sql.filters} AND {its_own} AND {IS_LISTED} ORDER BY m.sent_at DESC LIMIT 1)
                FROM members a WHERE a.group_id = :group AND a.name <> '' AND a.opted_out = 0""",
            **sql.params,
        )
        personas = await self._db.fetch(
            f"""SELECT id, name FROM personas p WHERE p.group_id = :group AND EXISTS (
                    SELECT 1 FROM messages m WHERE m.group_id = :group AND m.persona_id = p.id
                    AND m.conversation_id IN {sql.keys(":conversations")} AND {sql.filters} AND {IS_LISTED})
                ORDER BY name""",
            **sql.params,
        )
        spoken = sorted((row for row in members if row[3] is not None), key=lambda row: -row[3])
        return [
            *(Member(key, name, AuthorKind(kind)) for key, name, kind, _ in spoken),
            *(Member(SELF_ID, name, AuthorKind.SELF, key) for key, name in personas),
        ]

    async def _examine(
        self, search: MessageSearch, start: TimelinePosition, wanted: int, forward: bool
    ) -> tuple[list[TimelinePosition], TimelinePosition | None]:
        """Read texts until enough match. Return the matches, and where the reading stopped if it is not at the end."""
        sql, found = SearchSql(search, self._db.dialect), list[TimelinePosition]()
        for size in (FIRST_EXAMINED, MOST_EXAMINED - FIRST_EXAMINED):
            rows = await self._db.read(sql.reader("m.sent_at, m.seq, m.text", start, size, forward))
            rows.sort(reverse=not forward)
            matches = (TimelinePosition(at, seq) for at, seq, text in rows if search.words.confirms(text))
            found += await asyncio.to_thread(list, itertools.islice(matches, wanted))
            if len(rows) < size or len(found) >= wanted:
                return found, None
            start = TimelinePosition(*rows[-1][:2])
        return found, start


def _by_author(search: MessageSearch) -> list[MessageSearch]:
    return [replace(search, within=replace(search.within, author_ids=[each])) for each in search.within.author_ids]


def _parts(search: MessageSearch) -> list[MessageSearch]:
    """Divide a search into those whose messages an index has in order."""
    if search.words.terms or (not search.within.author_ids and len(search.conversation_ids) > FEW_CONVERSATIONS):
        return [search]
    return _by_author(search) or [
        replace(search, within=replace(search.within, conversation_ids=[each])) for each in search.conversation_ids
    ]


async def _positions(
    tx: Transaction, search: MessageSearch, start: TimelinePosition, limit: int, forward: bool
) -> list[TimelinePosition]:
    readers = [SearchSql(each, tx.dialect).reader("m.sent_at, m.seq", start, limit, forward) for each in _parts(search)]
    return sorted([TimelinePosition(*row) for read in readers for row in await read(tx)], reverse=not forward)[:limit]


async def _count_by_index(tx: Transaction, search: MessageSearch, edges: Sequence[int]) -> list[int]:
    """Count an index's entries, and take away the few that are not listed. Reading every row would take seconds."""
    sql = SearchSql(search, tx.dialect)
    unlisted = f"FROM messages m WHERE {sql.among(f'({MAYBE_UNLISTED})')} AND {sql.filters} AND NOT ({IS_LISTED})"
    counts = [-each for each in _histogram((at for (at,) in await sql.rows(tx, "m.sent_at", unlisted)), edges)]
    parts = [SearchSql(each, tx.dialect) for each in _by_author(search)]
    ways = [(f"{each.way_in} AND {each.filters}", each) for each in parts] or [(each, sql) for each in sql.by_sharing()]
    for condition, part in ways:
        rows = await tx.fetch(
            f"""SELECT CAST(period.key AS BIGINT), (SELECT COUNT(*) FROM messages m WHERE {condition}
                    AND m.sent_at >= CAST(period.key AS BIGINT) AND m.sent_at < CAST(period.value AS BIGINT))
                FROM (SELECT entry.key, entry.value FROM {tx.dialect.entries.format(":periods")}) period ORDER BY 1""",
            periods=as_entries({str(start): str(end) for start, end in itertools.pairwise(edges)}),
            **part.params,
        )
        counts = [count + more for count, (_, more) in zip(counts, rows, strict=True)]
    return counts


def _histogram(times: Iterable[int], edges: Sequence[int]) -> list[int]:
    ordered = sorted(times)
    return [after - before for before, after in itertools.pairwise(bisect.bisect_left(ordered, at) for at in edges)]
