"""Works through the queue of messages that facts are to be extracted from."""

import asyncio
from dataclasses import dataclass

from bot.chat.effects.extraction_queue import BATCH_WAIT, FULL_BATCH
from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import RoomService
from bot.config.memory import EXTRACTION
from bot.core.clock import Clock
from bot.core.log import Log
from bot.memory.fact_extraction import FactExtractor, UnreadableFactsAnswer
from bot.providers.errors import ModelError, OverBudget
from bot.providers.spending.enforcement import RETRY_AT_LIMIT_AFTER
from repositories.storage import Storage
from repositories.work.jobs import EXTRACTION_JOB, BackgroundJob

log = Log(__name__)
LARGEST_BATCH = 100
MOST_ATTEMPTS = 3  # after which a batch is passed over, so that it cannot be paid for again and again
DEADLINE_SECONDS = 300


@dataclass(frozen=True)
class FactExtractionWorker:
    """Has a model extract facts from each due batch of messages, and skips a batch that keeps failing."""

    storage: Storage
    rooms: RoomService
    models: ModelSelector
    bot_name: str
    clock: Clock

    async def __call__(self) -> None:
        """Run every job that is due."""
        while job := await self.storage.jobs.claim(EXTRACTION_JOB, self.clock(), lease=BATCH_WAIT):
            await self._run(job)

    async def _run(self, job: BackgroundJob) -> None:
        store, room = self.storage.group(job.group_id), await self.rooms.find(job.conversation_id)
        batch = await store.jobs.next_batch(job, LARGEST_BATCH)
        if not room or room.group.id != job.group_id or room.settings[EXTRACTION] == "off" or not batch.messages:
            await store.jobs.cancel(job)
            return
        model = self.models.chain(room, ModelPurpose.EXTRACTION)
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                last = await FactExtractor(store, room.settings, room.texts, self.bot_name, batch).run(model)
        except OverBudget:
            await store.jobs.postpone(job, self.clock() + RETRY_AT_LIMIT_AFTER)
            return
        except (ModelError, UnreadableFactsAnswer, TimeoutError) as error:
            log.warning("extraction_failed", conversation=room.id, attempt=job.attempt, cause=repr(error))
            if job.attempt < MOST_ATTEMPTS:
                return
            last = batch.messages[-1]
        await store.jobs.advance(job, last.seq, self.clock() + BATCH_WAIT, FULL_BATCH)
