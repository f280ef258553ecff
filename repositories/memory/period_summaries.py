"""Keeps the summaries of days, weeks and months, each under a fingerprint of the messages that it was made from.

Only a reader who has loaded those very messages can work out the fingerprint, so a summary shows exactly where they
do. The database deletes it when one of them changes or goes.
"""

import hashlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson

from repositories.db.database import Transaction, storable
from repositories.db.dialect import as_entries, as_json
from repositories.db.scope import GroupRepository
from repositories.messages.queries import SELECT_MESSAGES, to_message
from repositories.records import Message

MOST_KEPT = 5000  # of a group; the oldest go first


class StoredPoint(NamedTuple):
    """One sentence of a kept summary, with the sequence number of the message that it cites."""

    text: str
    source_seq: int | None


def fingerprint_of(messages: Sequence[Message]) -> str:
    return hashlib.sha256(orjson.dumps([(each.seq, each.author.id, each.text) for each in messages])).hexdigest()


class PeriodSummaryRepository(GroupRepository):
    """Stores summaries of runs of messages, and finds them again by their fingerprints."""

    async def find(self, fingerprints: Collection[str]) -> dict[str, list[StoredPoint]]:
        rows = await self._db.fetch(
            f"""SELECT fingerprint, points FROM period_summaries WHERE group_id = :group
                AND fingerprint IN (SELECT entry.key FROM {self._db.dialect.entries.format(":wanted")})""",
            wanted=as_entries(dict.fromkeys(fingerprints, "")),
        )
        return {fingerprint: [StoredPoint(*each) for each in orjson.loads(points)] for fingerprint, points in rows}

    async def keep(self, sources: Sequence[Message], points: Sequence[StoredPoint]) -> None:
        """Store a summary of messages of one conversation, unless one of them has changed since it was read."""
        fingerprint = fingerprint_of(sources)

        async def work(tx: Transaction) -> None:
            rows = await tx.fetch(
                f"""{SELECT_MESSAGES} WHERE m.seq IN {tx.dialect.among(":seqs")}
                    AND CAST(m.group_id AS TEXT) = :group ORDER BY m.sent_at, m.seq""",  # the cast avoids its indexes
                seqs=as_json(each.seq for each in sources),
            )
            if await tx.run_in_thread(lambda: fingerprint_of([to_message(row) for row in rows])) != fingerprint:
                return
            await tx.execute(
                """INSERT INTO period_summaries (group_id, conversation_id, first_at, last_at, fingerprint, points)
                   VALUES (:group, :conversation, :first_at, :last_at, :fingerprint, :points) ON CONFLICT DO NOTHING""",
                conversation=sources[0].conversation_id,
                first_at=sources[0].sent_at,
                last_at=sources[-1].sent_at,
                fingerprint=fingerprint,
                points=orjson.dumps([(storable(text), seq) for text, seq in points]).decode(),
            )
            await tx.execute(
                """DELETE FROM period_summaries WHERE group_id = :group AND seq <= (
                   SELECT seq FROM period_summaries WHERE group_id = :group ORDER BY seq DESC LIMIT 1 OFFSET :most)""",
                most=MOST_KEPT,
            )

        await self._db.write(work)
