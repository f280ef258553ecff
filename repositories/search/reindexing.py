"""Follows the language of a group's messages, and reindexes them when it changes.

That takes two passes, so that search is whole at every moment. The first adds the new language's tokens, while queries
keep to the old. Then queries change over, and the second pass drops the old tokens. Each batch commits with its
position, so any process can go on from there.
"""

import asyncio
import sys
from collections.abc import Sequence

from repositories.db.database import Row, Transaction
from repositories.db.dialect import as_json
from repositories.db.scope import GroupRepository
from repositories.records import AuthorKind
from repositories.search.detection import LONGEST_TEXT, detect_language
from repositories.search.index import (
    BATCH,
    DETECTION_IS_DUE,
    QUEUED,
    SELECT_INDEXED,
    MessageTokenizer,
    insert_tokens,
    load_tokenizer,
)

SAMPLE = 800  # messages: half are the latest, and half come from all of the past, so that a spell changes nothing
STRETCHES = 20  # of the past
DETECTED_EVERY = 500  # messages, and in a new group whenever it has grown by a quarter
THIS_GROUP = "search_groups WHERE group_id = :group"
FROM_THE_END = f"reindex_before_at = {sys.maxsize}, reindex_before_seq = 0"


class ReindexingRepository(GroupRepository):
    """Detects a group's language, and moves its index of messages over to it."""

    async def detect_if_due(self) -> None:
        for (indexed,) in await self._db.fetch(f"SELECT indexed FROM {THIS_GROUP} AND {DETECTION_IS_DUE}"):
            await self._detect(await self._db.read(_sample), until_next=min(indexed // 4 + 1, DETECTED_EVERY))

    async def expect(self, sample: Sequence[str], messages: int) -> bool:
        """Take the language of messages that are about to come, if they outnumber those that the group has."""
        held = sum(indexed for (indexed,) in await self._db.fetch(f"SELECT indexed FROM {THIS_GROUP}"))
        if outnumber := messages > held:
            await self._detect(sample, until_next=1)
        return bool(outnumber)

    async def _detect(self, sample: Sequence[str], until_next: int) -> None:
        present = (await self._db.read(load_tokenizer)).languages[-1]
        found = await asyncio.to_thread(detect_language, sample, present)

        async def work(tx: Transaction) -> None:
            await tx.execute(
                """INSERT INTO search_groups (group_id, indexed, until_detection)
                   SELECT id, 0, :until_next FROM groups WHERE id = :group
                   ON CONFLICT (group_id) DO UPDATE SET until_detection = :until_next""",
                until_next=until_next,
            )
            await tx.execute(
                f"""UPDATE search_groups SET next_language = NULLIF(:found, language), {FROM_THE_END}
                    WHERE group_id = :group AND COALESCE(next_language, language) <> :found""",
                found=found.code,
            )

        await self._db.write(work)

    async def reindex_batch(self) -> bool:
        """Reindex the next messages, and return whether there is more to do."""
        if (rows := await self._db.read(_next_batch)) is None:
            return False
        if rows:
            tokenizer = await self._db.read(load_tokenizer)
            prepared = await asyncio.to_thread(tokenizer.prepared, [text for _, text, *_ in rows])
            await self._db.write(lambda tx: _reindex_batch(tx, prepared))
        else:
            await self._db.write_cached(_end_pass, retracts=False)
        return True


async def _sample(tx: Transaction) -> list[str]:
    """What people wrote. The bot's language follows its persona, and other bots' is their own."""
    sent = "sent_at FROM messages WHERE group_id = :group"
    [(first, last)] = await tx.fetch(
        f"SELECT COALESCE((SELECT {sent} ORDER BY 1 LIMIT 1), 0), COALESCE((SELECT {sent} ORDER BY 1 DESC LIMIT 1), 0)"
    )
    sql = f"""SELECT m.seq, substr(m.text, 1, {LONGEST_TEXT}) FROM (
                  SELECT seq, text, author_id FROM messages WHERE group_id = :group AND sent_at <= :until
                  ORDER BY sent_at DESC LIMIT :limit
              ) m JOIN members a ON a.group_id = :group AND a.id = m.author_id
              WHERE a.kind = '{AuthorKind.PERSON}' AND a.opted_out = 0"""
    texts: dict[int, str] = dict(await tx.fetch(sql, until=last, limit=SAMPLE // 2))
    for stretch in range(1, STRETCHES):
        until = first + (last - first) * stretch // STRETCHES
        texts.update(await tx.fetch(sql, until=until, limit=SAMPLE // 2 // STRETCHES))
    return list(texts.values())


async def _next_batch(tx: Transaction) -> list[Row] | None:
    """The messages that come next, the newest first. None if no pass is under way."""
    sql = f"SELECT reindex_before_at, reindex_before_seq FROM {THIS_GROUP} AND reindex_before_at IS NOT NULL"
    for at, seq in await tx.fetch(sql):
        return await tx.fetch(
            f"""{SELECT_INDEXED} WHERE m.group_id = :group AND m.sent_at <= :at AND (m.sent_at < :at OR m.seq < :seq)
                ORDER BY m.sent_at DESC, m.seq DESC LIMIT :limit""",
            at=at,
            seq=seq,
            limit=BATCH,
        )
    return None


async def _reindex_batch(tx: Transaction, prepared: MessageTokenizer) -> None:
    if not (rows := await _next_batch(tx)):  # read again, since a message may have been edited or deleted
        return
    listed = tx.dialect.among(":seqs")
    waiting = await tx.fetch(f"SELECT seq {QUEUED} AND seq IN {listed}", seqs=as_json(seq for seq, *_ in rows))
    queued = {seq for (seq,) in waiting}
    indexed = sorted(row for row in map(tuple, rows) if row[0] not in queued)
    await tx.execute(
        f"DELETE FROM message_index WHERE rowid IN {listed} AND EXISTS (SELECT 1 FROM {THIS_GROUP})",
        seqs=as_json(seq for seq, *_ in indexed),
    )
    await insert_tokens(tx, indexed, prepared)
    seq, _, at, _ = rows[-1]
    sql = "UPDATE search_groups SET reindex_before_at = :at, reindex_before_seq = :seq WHERE group_id = :group"
    await tx.execute(sql, at=at, seq=seq)


async def _end_pass(tx: Transaction) -> None:
    if await _next_batch(tx) == []:  # or another process has ended it
        await tx.execute(
            f"""UPDATE search_groups SET language = COALESCE(next_language, language), next_language = NULL,
                    reindex_before_at = CASE WHEN next_language IS NOT NULL THEN {sys.maxsize} END
                WHERE group_id = :group"""
        )
