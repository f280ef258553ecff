"""The queue of background work. A job is a row, written in the group and claimed installation-wide."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from repositories.audience.predicate import SharingMode
from repositories.db.database import Database, Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HEARD_LIVE, HERE, SELECT_MESSAGES, to_message
from repositories.records import Message

EXTRACTION_JOB = "extraction"
# The cast keeps the planner on the short stretch of sequence numbers, and off the conversation's whole history.
TO_DO = f"""CAST(m.group_id AS TEXT) = :group AND m.conversation_id = :conversation AND m.seq > :after
            AND {HEARD_LIVE}"""
THIS_JOB = f"{HERE} AND kind = :kind"


class JobState(StrEnum):
    """How a job that has not ended stands. One that has failed is tried again later."""

    UNDER_WAY = ""
    FAILED = "failed"
    OVER_BUDGET = "over_budget"
    GIVEN_UP = "given_up"  # until it is requested again


@dataclass(frozen=True, slots=True)
class BackgroundJob:
    """A claimed piece of background work of one kind, in one conversation."""

    group_id: str
    conversation_id: str
    kind: str
    after_seq: int
    attempt: int
    backlog: int

    @property
    def params(self) -> dict[str, object]:
        return {"conversation": self.conversation_id, "kind": self.kind}


@dataclass(frozen=True, slots=True)
class MessageBatch:
    """The next messages for a job to process, all written under the same sharing mode."""

    messages: Sequence[Message]
    sharing: SharingMode  # the same for all of them


class JobRepository(GroupRepository):
    """Queues a group's background jobs, and records how far each has come."""

    async def note_message(
        self, kind: str, conversation_id: str, platform_id: str, due_at: int, full_batch: int
    ) -> None:
        """Have a job cover this message: at `due_at`, or as soon as a full batch is waiting."""
        await self._db.execute(
            f"""INSERT INTO jobs (group_id, conversation_id, kind, after_seq, backlog, due_at)
                SELECT :group, :conversation, :kind, seq - 1, 1, :due_at
                FROM messages WHERE {HERE} AND platform_id = :id
                ON CONFLICT (group_id, conversation_id, kind) DO UPDATE SET backlog = jobs.backlog + 1,
                    due_at = CASE WHEN jobs.backlog + 1 >= :full AND jobs.attempts = 0 THEN 0 ELSE jobs.due_at END""",
            conversation=conversation_id,
            kind=kind,
            id=platform_id,
            due_at=due_at,
            full=full_batch,
        )

    async def next_batch(self, job: BackgroundJob, limit: int) -> MessageBatch:
        """The job's next messages, as far as they were all written under the same declaration."""

        async def work(tx: Transaction) -> MessageBatch:
            params = {"conversation": job.conversation_id, "after": job.after_seq, "limit": limit}
            rows = await tx.fetch(f"{SELECT_MESSAGES} WHERE {TO_DO} ORDER BY m.seq LIMIT :limit", **params)
            messages, sharing = [], None
            for message in map(to_message, rows):
                [(own,)] = await tx.fetch(
                    "SELECT sharing FROM messages WHERE group_id = :group AND seq = :seq", seq=message.seq
                )
                if sharing not in (None, own):
                    break
                messages.append(message)
                sharing = own
            return MessageBatch(messages, SharingMode(sharing or 0))

        return await self._db.read(work)

    async def advance(self, job: BackgroundJob, past_seq: int, due_at: int, full_batch: int) -> None:
        """Mark the messages up to `past_seq` as done. The job ends if none is left."""

        async def work(tx: Transaction) -> None:
            [(left,)] = await tx.fetch(f"SELECT COUNT(*) FROM messages m WHERE {TO_DO}", after=past_seq, **job.params)
            await tx.execute(
                f"UPDATE jobs SET after_seq = :past, backlog = :left, attempts = 0, due_at = :due_at WHERE {THIS_JOB}",
                past=past_seq,
                left=left,
                due_at=0 if left >= full_batch else due_at,
                **job.params,
            )
            await tx.execute(f"DELETE FROM jobs WHERE {THIS_JOB} AND backlog = 0", **job.params)

        await self._db.write(work)

    async def request(self, kind: str, conversation_id: str) -> None:
        """Ask for a job that finds out by itself what there is to do. One that is failing keeps its pause."""
        await self._db.execute(
            "INSERT INTO job_requests (group_id, conversation_id, kind) VALUES (:group, :conversation, :kind)",
            conversation=conversation_id,
            kind=kind,
        )

    async def finish(self, job: BackgroundJob) -> None:
        """End a requested job. If it was requested again while it ran, it is due again."""

        async def work(tx: Transaction) -> None:
            await tx.execute(f"DELETE FROM jobs WHERE {THIS_JOB} AND backlog = :seen", seen=job.backlog, **job.params)
            await tx.execute(f"UPDATE jobs SET attempts = 0, due_at = 0, failure = '' WHERE {THIS_JOB}", **job.params)

        await self._db.write(work)

    async def postpone(self, job: BackgroundJob, due_at: int) -> None:
        """Put off a job that could not be tried. That brings it no nearer to being given up."""
        await self._db.execute(
            f"UPDATE jobs SET attempts = 1, due_at = :due_at WHERE {THIS_JOB}", due_at=due_at, **job.params
        )

    async def note_failure(self, job: BackgroundJob, state: JobState) -> None:
        await self._db.execute(f"UPDATE jobs SET failure = :failure WHERE {THIS_JOB}", failure=state, **job.params)

    async def give_up(self, job: BackgroundJob) -> None:
        """Stop trying a requested job. Its row stays to say so, with no backlog until the next request."""
        sql = f"""UPDATE jobs SET backlog = CASE WHEN backlog > :seen THEN 1 ELSE 0 END,
                      attempts = 0, due_at = 0, failure = '' WHERE {THIS_JOB}"""
        await self._db.execute(sql, seen=job.backlog, **job.params)

    async def state(self, kind: str, conversation_id: str) -> JobState | None:
        """Return whether a job waits or was given up, or None if there is no such job."""
        rows = await self._db.fetch(
            f"SELECT failure, backlog FROM jobs WHERE {THIS_JOB}", conversation=conversation_id, kind=kind
        )
        return next((JobState(failure) if backlog else JobState.GIVEN_UP for failure, backlog in rows), None)

    async def cancel(self, job: BackgroundJob) -> None:
        await self._db.execute(f"DELETE FROM jobs WHERE {THIS_JOB}", **job.params)


@dataclass(frozen=True)
class InstallationJobRepository:
    """Hands due jobs to workers, taking the groups in turn."""

    _db: Database
    _served_last: dict[str, str] = field(default_factory=dict)  # a group, by kind

    async def claim(self, kind: str, now: int, lease: int) -> BackgroundJob | None:
        """Claim the next group's most overdue job, so that a group with endless work keeps no other waiting.

        Unless the job is advanced, it comes due again, later with each attempt.
        """
        due = "SELECT group_id, conversation_id, kind FROM jobs WHERE kind = :kind AND due_at <= :now AND backlog > 0"
        if not await self._db.fetch(f"{due} LIMIT 1", kind=kind, now=now):
            return None
        sql = f"""UPDATE jobs SET attempts = attempts + 1, due_at = :now + :lease * (attempts + 1)
                  WHERE (group_id, conversation_id, kind) IN (
                      {due} ORDER BY group_id <= :last, group_id, due_at LIMIT 1 {self._db.dialect.skip_locked})
                  RETURNING group_id, conversation_id, kind, after_seq, attempts, backlog"""
        last = self._served_last.get(kind, "")
        if not (rows := await self._db.write(lambda tx: tx.fetch(sql, kind=kind, now=now, lease=lease, last=last))):
            return None
        job = BackgroundJob(*rows[0])
        self._served_last[kind] = job.group_id
        return job
