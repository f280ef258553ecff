"""Queues messages for the extraction of facts, where a group has asked for that."""

from dataclasses import dataclass

from bot.chat.rooms import Room
from bot.config.memory import EXTRACTION
from bot.core.clock import MINUTE, Clock
from repositories.records import AuthorKind, NewMessage
from repositories.work.jobs import EXTRACTION_JOB

FULL_BATCH = 40  # messages
BATCH_WAIT = 10 * MINUTE  # for a batch that is not full


@dataclass(frozen=True)
class FactExtractionEnqueuer:
    """Adds each person's message to its conversation's next batch, which is due when full or after a wait."""

    clock: Clock

    async def __call__(self, room: Room, message: NewMessage) -> None:
        if room.settings[EXTRACTION] != "off" and message.author.kind is AuthorKind.PERSON:
            await room.store.jobs.note_message(
                EXTRACTION_JOB, room.id, message.platform_id, self.clock() + BATCH_WAIT, FULL_BATCH
            )
