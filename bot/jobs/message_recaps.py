"""Works through the long posts that wait for a recap, one of each conversation in turn."""

from dataclasses import dataclass

from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import Room, RoomService
from bot.config.message_recaps import MESSAGE_RECAPS
from bot.core.clock import MINUTE, Clock
from bot.core.log import Log
from bot.memory.message_recaps import wants_recap, write_recap
from bot.memory.summaries import NoUsableSummary
from bot.providers.errors import ModelError, OverBudget
from bot.providers.spending.enforcement import RETRY_AT_LIMIT_AFTER
from repositories.memory.message_recap_queue import KIND
from repositories.records import Message
from repositories.storage import Storage
from repositories.work.jobs import BackgroundJob

log = Log(__name__)
MOST_ATTEMPTS = 3  # after which a post is passed over, so that it cannot be paid for again and again
LEASE = 5 * MINUTE


@dataclass(frozen=True)
class MessageRecapWorker:
    """Has a model recap each queued post, and skips one that keeps failing."""

    storage: Storage
    rooms: RoomService
    models: ModelSelector
    clock: Clock

    async def __call__(self) -> None:
        """Run every job that is due."""
        while job := await self.storage.jobs.claim(KIND, self.clock(), lease=LEASE):
            try:
                await self._run(job)
            except OverBudget:
                await self.storage.group(job.group_id).jobs.postpone(job, self.clock() + RETRY_AT_LIMIT_AFTER)

    async def _run(self, job: BackgroundJob) -> None:
        queue, room = self.storage.group(job.group_id).message_recap_queue, await self.rooms.find(job.conversation_id)
        if not room or room.group.id != job.group_id or not room.settings[MESSAGE_RECAPS]:
            await queue.abandon(job.conversation_id)
        elif (message := await queue.next(room.id)) and (error := await self._write(room, message)):
            log.warning("message_recap_failed", conversation=room.id, attempt=job.attempt, cause=error)
            await queue.fail(message, error, for_good=job.attempt >= MOST_ATTEMPTS)
            if job.attempt < MOST_ATTEMPTS:
                return
        await queue.move_on(job.conversation_id, self.clock())

    async def _write(self, room: Room, message: Message) -> str | None:
        """Return what went wrong, if anything did."""
        queue = room.store.message_recap_queue
        if not wants_recap(room.settings, message.author, message.text):  # it, or a setting, has changed since
            await queue.drop(message)
            return None
        try:
            model = self.models.chain(room, ModelPurpose.RECAP)
            recap = await write_recap(model, message, room.settings, room.texts, room.cast)
        except OverBudget:
            raise
        except ModelError as error:
            return error.kind
        except NoUsableSummary:
            return "no_answer"
        await queue.complete(message, recap)
        return None
