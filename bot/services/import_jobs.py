"""Runs the dashboard's previews and imports in the background, and keeps their outcome for any tab to show."""

import asyncio
import secrets
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from bot.chat.rooms import Room
from bot.core.clock import MINUTE
from bot.core.log import Log
from bot.core.tasks import BackgroundTasks
from bot.core.uploads import Upload
from bot.services.progress import TransferProgress
from bot.services.transfers import ImportRequest, TransferService
from locales import Refusal
from repositories.records import Member

log = Log(__name__)
LIFETIME = 30 * MINUTE  # of an outcome, and so of the file that is held in memory with it
WAIT_SECONDS = 1.5  # most files take less, and then nobody needs to see progress


class UnseenOutcome(StrEnum):
    """How an import ended whose report nobody saw. This much is stored, so that it outlasts a restart."""

    CUT = "cut"
    DONE = "done"
    FAILED = "failed"


@dataclass
class ImportJob:
    """One member's preview or import of one file. The import keeps the id of its preview."""

    id: str
    file_name: str
    request: ImportRequest | None  # None once it is imported
    is_preview: bool
    progress: TransferProgress = field(default_factory=TransferProgress)
    report: dict[str, Any] | None = None
    failure: Refusal | None = None
    ended_at: int | None = None


@dataclass
class ImportJobService:
    """Holds the latest job of each admin in each group."""

    transfers: TransferService
    tasks: BackgroundTasks
    _jobs: dict[tuple[str, str], ImportJob] = field(default_factory=dict)  # by group and member

    def latest(self, room: Room, member: Member) -> ImportJob | None:
        oldest = self.transfers.clock() - LIFETIME
        self._jobs = {key: job for key, job in self._jobs.items() if job.ended_at is None or job.ended_at > oldest}
        return self._jobs.get((room.group.id, member.id))

    def kept_file(self, room: Room, member: Member, job_id: str) -> Upload:
        """The file of a preview or of a failed import, to be tried with other options."""
        if not (job := self.latest(room, member)) or job.id != job_id or not job.request:
            raise Refusal("dashboard.transfer.file_gone")
        return job.request.file

    async def preview(self, room: Room, member: Member, request: ImportRequest, *, is_operator: bool) -> None:
        if (earlier := self.latest(room, member)) and earlier.ended_at is None:
            raise Refusal("transfer.busy")
        job = ImportJob(secrets.token_hex(8), request.file.name, request, is_preview=True)
        await self._start(room, member, job, request, is_operator)

    async def confirm(self, room: Room, member: Member, job_id: str, *, is_operator: bool) -> None:
        """Import what was previewed. A second confirmation of the same preview does nothing."""
        if not (job := self.latest(room, member)):
            raise Refusal("dashboard.transfer.file_gone")
        if job.id != job_id:
            raise Refusal("dashboard.transfer.other_preview")
        if job.is_preview and job.report and job.request:
            confirmed = ImportJob(job.id, job.file_name, job.request, is_preview=False)
            await self._start(room, member, confirmed, job.request, is_operator)

    async def dismiss(self, room: Room, member: Member, job_id: str) -> None:
        """Forget an outcome, and the file that is kept with it."""
        if (job := self.latest(room, member)) and job.id == job_id and job.ended_at is not None:
            del self._jobs[room.group.id, member.id]
        await self.mark_seen(room)

    async def unseen_outcome(self, room: Room) -> UnseenOutcome | None:
        stored = None if self._imports(room) else await self.transfers.storage.state.get(_state_key(room))
        return UnseenOutcome(stored) if stored else None

    async def mark_seen(self, room: Room) -> None:
        state = self.transfers.storage.state
        if all(each.ended_at is not None for each in self._imports(room)) and await state.get(_state_key(room)):
            await state.put(_state_key(room), "")

    def _imports(self, room: Room) -> list[ImportJob]:
        return [job for (group_id, _), job in self._jobs.items() if group_id == room.group.id and not job.is_preview]

    async def _start(
        self, room: Room, member: Member, job: ImportJob, request: ImportRequest, is_operator: bool
    ) -> None:
        async def note(outcome: UnseenOutcome) -> None:
            if not job.is_preview:
                await self.transfers.storage.state.put(_state_key(room), outcome.value)

        async def run() -> None:
            try:
                await note(UnseenOutcome.CUT)  # which is what stays, if the process ends here
                job.report = await self.transfers.import_report(
                    room,
                    member,
                    request,
                    is_admin=True,
                    is_operator=is_operator,
                    dry_run=job.is_preview,
                    progress=job.progress,
                )
                job.request = request if job.is_preview else None
            except Refusal as refusal:
                job.failure = refusal.with_traceback(None)  # its frames hold all that was read
            except Exception:
                log.exception("import_failed", group=room.group.id)
                job.failure = Refusal("dashboard.transfer.broke")
            try:
                await note(UnseenOutcome.FAILED if job.failure else UnseenOutcome.DONE)
            finally:
                job.ended_at = self.transfers.clock()

        self._jobs[room.group.id, member.id] = job
        await asyncio.wait([self.tasks.spawn(run())], timeout=WAIT_SECONDS)


def _state_key(room: Room) -> str:
    return f"unseen_import:{room.group.id}"
