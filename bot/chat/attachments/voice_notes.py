"""Transcribes voice notes that were not addressed to the bot, where a group has asked for that."""

import re
from dataclasses import dataclass, replace

from bot.chat.admission.addressing import stale_before
from bot.chat.attachments.reader import AttachmentReader, ReadMode
from bot.chat.intake.intake import Intake
from bot.chat.rooms import Room
from bot.config.attachments import HEAR_VOICE_NOTES, READ_ATTACHMENTS
from bot.core.messages import IncomingMessage, MessageExtraKind
from repositories.messages.attachments import AttachmentKind
from repositories.records import AuthorKind, Disposition

# This only avoids downloading other files. The bytes decide what is transcribed.
NAMED_LIKE_SPEECH = re.compile(r"^(voice$|audio($|/))|\.(ogg|oga|opus|m4a|mp3|wav|flac)$", re.IGNORECASE)


@dataclass(frozen=True)
class VoiceNoteListener:
    """Transcribes a new voice note in the background, and starts a turn if its words address the bot."""

    reader: AttachmentReader
    intake: Intake

    def __call__(self, room: Room, message: IncomingMessage) -> None:
        is_wanted = (
            room.settings[HEAR_VOICE_NOTES] and room.settings[READ_ATTACHMENTS] and self.reader.decoder.transcriber
        )
        is_live = not message.is_background and message.sent_at >= stale_before(room, self.intake.clock())
        if is_wanted and is_live and _is_a_voice_note(message):
            self.intake.tasks.spawn(self._listen(room, message))

    async def _listen(self, room: Room, message: IncomingMessage) -> None:
        stored = await room.store.timeline.find(room.id, message.id)
        for file in await self.reader.read(room, message.author, stored.seq, ReadMode.SPEECH_ONLY, 1) if stored else ():
            if file.reading.kind is AttachmentKind.SPEECH and file.reading.text:
                spoken = replace(message, text=file.reading.text)
                if await self.intake.pipeline.admission.reconsider(spoken, file.message.seq) is Disposition.RUN:
                    self.intake.request_turn(room.id)


def _is_a_voice_note(message: IncomingMessage) -> bool:
    match message.extras:
        case [extra] if extra.kind is MessageExtraKind.ATTACHMENT:
            return message.author.kind is AuthorKind.PERSON and bool(NAMED_LIKE_SPEECH.search(extra.text))
    return False
