"""Works through the conversations whose scenes and recaps may have fallen behind."""

from dataclasses import dataclass

from bot.chat.context.scene_recaps import SceneRecapService
from bot.chat.rooms import Room, RoomService
from bot.core.clock import MINUTE, Clock
from bot.core.log import Log
from bot.memory.summaries import NoUsableSummary
from bot.providers.errors import ModelError, OverBudget
from bot.providers.spending.enforcement import RETRY_AT_LIMIT_AFTER
from locales import Refusal
from repositories.memory.scene_recaps import RECAP_JOB
from repositories.storage import Storage
from repositories.work.jobs import BackgroundJob, JobState

log = Log(__name__)
RETRY_PAUSE = 5 * MINUTE  # times the number of attempts so far
MOST_ATTEMPTS = 8  # after which the work waits until the story moves on, so that it cannot be paid for without end


@dataclass(frozen=True)
class SceneRecapWorker:
    """Finds scene breaks and writes recaps for each queued conversation, trying again later if the model fails."""

    storage: Storage
    rooms: RoomService
    scene_recap_service: SceneRecapService
    clock: Clock

    async def __call__(self) -> None:
        """Run every job that is due."""
        while job := await self.storage.jobs.claim(RECAP_JOB, self.clock(), lease=RETRY_PAUSE):
            await self._run(job)

    async def _run(self, job: BackgroundJob) -> None:
        jobs, room = self.storage.group(job.group_id).jobs, await self.rooms.find(job.conversation_id)
        try:
            is_complete = not room or room.group.id != job.group_id or await self._catch_up(room)
        except OverBudget:
            await jobs.note_failure(job, JobState.OVER_BUDGET)
            await jobs.postpone(job, self.clock() + RETRY_AT_LIMIT_AFTER)
            return
        except (ModelError, NoUsableSummary, Refusal) as error:
            log.warning("recap_failed", conversation=job.conversation_id, attempt=job.attempt, cause=repr(error))
            await jobs.note_failure(job, JobState.FAILED)
            if job.attempt >= MOST_ATTEMPTS:
                await jobs.give_up(job)
            return
        await (jobs.finish(job) if is_complete else jobs.give_up(job))

    async def _catch_up(self, room: Room) -> bool:
        try:
            return await self.scene_recap_service.catch_up(room)
        except Refusal:  # a source changed while the model wrote, which is no reason to wait the first time
            return await self.scene_recap_service.catch_up(room)
