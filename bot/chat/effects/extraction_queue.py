"""Queues chatter for the extraction of facts, where a group has asked for that."""

from dataclasses import dataclass

from bot.chat.rooms import Room
from bot.config.memory import EXTRACTION
from bot.core.clock import MINUTE, Clock
from repositories.records import AuthorKind, NewMessage

KIND = "extraction"
FULL_BATCH = 40  # messages
PATIENCE = 10 * MINUTE  # with fewer than that


@dataclass(frozen=True)
class QueueExtraction:
    clock: Clock

    async def __call__(self, room: Room, message: NewMessage) -> None:
        if room.settings[EXTRACTION] != "off" and message.author.kind is AuthorKind.PERSON:
            await room.store.jobs.note_message(KIND, room.id, message.platform_id, self.clock() + PATIENCE, FULL_BATCH)
