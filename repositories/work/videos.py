"""Stores the jobs that wait for a video, and the videos that could not be posted."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from enum import StrEnum
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from repositories.audience.predicate import OPERATOR
from repositories.db.database import Database, Transaction
from repositories.db.scope import GroupRepository
from repositories.files import GroupFiles
from repositories.provenance import IS_ACTIVE, OPTED_OUT, Provenance, add_source, record_provenance
from repositories.records import Member

FOLDER = "videos"
THIS_JOB = "group_id = :group AND turn_id = :turn"


class VideoJobState(StrEnum):
    """How far a video job has come."""

    WAITING = "waiting"
    POSTING = "posting"  # the video may have gone out
    TELLING = "telling"  # a notice in its place may have gone out


@dataclass(frozen=True, slots=True)
class VideoJob:
    """The one video of a turn, from the request until it is posted."""

    turn_id: str
    conversation_id: str
    question_id: str | None  # None in a scheduled turn
    charge_id: str
    largest_file: int
    created_at: int
    operation: str = ""
    state: VideoJobState = VideoJobState.WAITING
    late_polls: int = 0


COLUMNS = [each.name for each in fields(VideoJob)]


class DueVideoJob(NamedTuple):
    """Names a job whose time has come, with what tells which process is to run it."""

    group_id: str
    turn_id: str
    conversation_id: str
    home_id: str
    is_direct: bool


@dataclass(frozen=True, slots=True)
class VideoJobRepository(GroupRepository):
    """Records how far each of a group's video jobs has come. An ended job stays until it is swept."""

    _files: GroupFiles

    async def exists(self, turn_id: str) -> bool:
        return bool(await self._db.fetch(f"SELECT 1 FROM video_jobs WHERE {THIS_JOB}", turn=turn_id))

    async def add(self, job: VideoJob, provenance: Provenance, askers: Iterable[Member], due_at: int) -> None:
        async def work(tx: Transaction) -> None:
            seq = await record_provenance(tx, provenance)
            for asker in askers:
                if asker.id != provenance.author.id:
                    await add_source(tx, seq, asker)
            await tx.execute(
                f"""INSERT INTO video_jobs (group_id, provenance_seq, due_at, {", ".join(COLUMNS)})
                    VALUES (:group, :seq, :due_at, :{", :".join(COLUMNS)})""",
                seq=seq,
                due_at=due_at,
                **asdict(job),
            )

        await self._db.write(work)

    async def note_operation(self, job: VideoJob, operation: str, due_at: int) -> None:
        sql = f"UPDATE video_jobs SET operation = :operation, due_at = :due_at WHERE {THIS_JOB}"
        await self._db.execute(sql, turn=job.turn_id, operation=operation, due_at=due_at)

    async def claim(self, turn_id: str, now: int, until: int, late_before: int) -> VideoJob | None:
        """Take a due job. Unless it is postponed or ended, it comes due again at `until`."""
        sql = f"""UPDATE video_jobs SET due_at = :until,
                      late_polls = late_polls + CASE WHEN created_at < :late THEN 1 ELSE 0 END
                  WHERE {THIS_JOB} AND due_at <= :now RETURNING {", ".join(COLUMNS)}"""
        rows = await self._db.write(lambda tx: tx.fetch(sql, turn=turn_id, now=now, until=until, late=late_before))
        return next((replace(job, state=VideoJobState(job.state)) for job in starmap(VideoJob, rows)), None)

    async def postpone(self, job: VideoJob, due_at: int) -> None:
        sql = f"UPDATE video_jobs SET due_at = :due_at WHERE {THIS_JOB} AND due_at IS NOT NULL"
        await self._db.execute(sql, turn=job.turn_id, due_at=due_at)

    async def set_state(self, job: VideoJob, state: VideoJobState) -> None:
        await self._db.execute(f"UPDATE video_jobs SET state = :state WHERE {THIS_JOB}", turn=job.turn_id, state=state)

    async def is_turn_hidden(self, job: VideoJob) -> bool:
        """Return whether the turn that asked for the video is swiped away or rewound."""
        sql = f"""SELECT 1 FROM video_jobs j JOIN provenance p ON p.seq = j.provenance_seq
                  WHERE j.group_id = :group AND j.turn_id = :turn AND NOT ({IS_ACTIVE})"""
        return bool(await self._db.fetch(sql, turn=job.turn_id, horizon=OPERATOR.horizon))

    async def asker_ids(self, job: VideoJob) -> tuple[str, ...]:
        """Return who waits for the video: nobody, if its turn was swiped away or an asker has opted out."""
        rows = await self._db.fetch(
            f"""SELECT asker.author_id FROM video_jobs j JOIN provenance p ON p.seq = j.provenance_seq
                JOIN provenance_sources asker ON asker.provenance_seq = p.seq
                WHERE j.group_id = :group AND j.turn_id = :turn AND {IS_ACTIVE} AND NOT EXISTS (
                    SELECT 1 FROM provenance_sources WHERE provenance_seq = p.seq AND author_id IN ({OPTED_OUT}))""",
            turn=job.turn_id,
            horizon=OPERATOR.horizon,
        )
        return tuple(member_id for (member_id,) in rows)

    async def keep_file(self, job: VideoJob, data: bytes) -> Path:
        await self._files.write(FOLDER, job.turn_id, data)
        return self._files.path(FOLDER, job.turn_id)

    async def end(self, job: VideoJob) -> None:
        sql = f"UPDATE video_jobs SET due_at = NULL, question_id = NULL WHERE {THIS_JOB}"
        await self._db.execute(sql, turn=job.turn_id)

    async def remove(self, turn_id: str) -> None:
        async def work(tx: Transaction) -> None:
            its_provenance = f"SELECT provenance_seq FROM video_jobs WHERE {THIS_JOB}"
            await tx.execute(f"DELETE FROM provenance WHERE seq IN ({its_provenance})", turn=turn_id)
            await tx.execute(f"DELETE FROM video_jobs WHERE {THIS_JOB}", turn=turn_id)

        await self._files.remove(FOLDER, turn_id)
        await self._db.write(work)

    async def sweep(self, created_before: int = 0) -> None:
        """Remove old jobs, and the ended ones of erased members, with any file that was kept."""
        sql = """SELECT turn_id FROM video_jobs WHERE group_id = :group
                 AND (created_at < :before OR (due_at IS NULL AND provenance_seq IS NULL))"""
        for (turn_id,) in await self._db.fetch(sql, before=created_before):
            await self.remove(turn_id)


@dataclass(frozen=True)
class InstallationVideoJobRepository:
    """Lists the video jobs that are due, in all groups."""

    _db: Database

    async def due(self, now: int) -> list[DueVideoJob]:
        rows = await self._db.fetch(
            """SELECT j.group_id, j.turn_id, c.id, c.home_id, c.is_direct FROM video_jobs j
               JOIN conversations c ON c.group_id = j.group_id AND c.id = j.conversation_id WHERE j.due_at <= :now""",
            now=now,
        )
        return [DueVideoJob(*row) for row in rows]
