"""Stores the unfinished erasures and purges of the whole installation.

A request is recorded before anything is deleted, and every step can be repeated. So any process can finish one that
another was killed in.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import orjson

from repositories.db.database import Database, Transaction

INSERT = "INSERT INTO erasures (group_id, step, requested_at, documents) VALUES (:group, :step, :now, :documents)"


class ErasureStep(StrEnum):
    """The next thing that an erasure or a purge has to delete."""

    MESSAGES = "messages"  # of an erasure: delete the messages that it hides, and the files that lost their rows
    GROUP_ROWS = "group_rows"  # of a purge
    GROUP_FILES = "group_files"  # of a purge
    SCRUB = "scrub"  # the last of both: leave no copy of what was deleted


@dataclass(frozen=True, slots=True)
class ErasureRequest:
    """A member's erasure or a group's purge that has been requested and is not finished."""

    seq: int
    group_id: str
    step: ErasureStep
    requested_at: int
    document_ids: Sequence[str]


@dataclass(frozen=True)
class InstallationErasureRepository:
    """Records purge requests, and moves erasures and purges through their steps."""

    _db: Database

    async def request_purge(self, group_id: str, now: int) -> None:
        async def work(tx: Transaction) -> None:
            await tx.execute(
                """INSERT INTO purges (group_id, purged_at) VALUES (:group, :now)
                   ON CONFLICT (group_id) DO UPDATE SET purged_at = :now""",
                group=group_id,
                now=now,
            )
            await tx.execute(INSERT, group=group_id, step=ErasureStep.GROUP_ROWS, now=now, documents="[]")

        await self._db.write(work)

    async def unfinished(self, step: ErasureStep | None = None) -> list[ErasureRequest]:
        """Return all unfinished requests, or those whose next step is this one."""
        rows = await self._db.fetch(
            "SELECT seq, group_id, step, requested_at, documents FROM erasures WHERE :step IN ('', step) ORDER BY seq",
            step=step or "",
        )
        return [
            ErasureRequest(seq, group, ErasureStep(due), at, orjson.loads(documents))
            for seq, group, due, at, documents in rows
        ]

    async def advance(self, erasure: ErasureRequest, to: ErasureStep) -> None:
        await self._db.write(lambda tx: advance(tx, erasure, to))

    async def finish(self, erasures: Sequence[ErasureRequest]) -> None:
        rows = [{"seq": each.seq} for each in erasures]
        await self._db.write(lambda tx: tx.execute_many("DELETE FROM erasures WHERE seq = :seq", rows))


async def request_erasure(tx: Transaction, now: int, document_ids: Sequence[str] = ()) -> None:
    """Record an erasure. Call it in the group's transaction that raises a member's `erased_at`."""
    await tx.execute(INSERT, step=ErasureStep.MESSAGES, now=now, documents=orjson.dumps(document_ids).decode())


async def advance(tx: Transaction, erasure: ErasureRequest, to: ErasureStep) -> bool:
    """Move a request to its next step. Return False if another process has done so already."""
    sql = "UPDATE erasures SET step = :to WHERE seq = :seq AND step = :step"
    return bool(await tx.execute(sql, seq=erasure.seq, step=erasure.step, to=to))
