"""Transcribes voice notes that were not addressed to the bot, where a group has asked for that."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from bot.chat.admission.addressing import stale_before
from bot.chat.attachments.reader import AttachmentReader, AttachmentReadMode
from bot.chat.rooms import Room, RoomService
from bot.config.attachments import HEAR_VOICE_NOTES, READ_ATTACHMENTS
from bot.core.clock import Clock
from bot.core.messages import IncomingMessage, MessageExtraKind
from repositories.messages.attachments import AttachmentKind
from repositories.records import AuthorKind

# This only avoids downloading other files. The bytes decide what is transcribed.
NAMED_LIKE_SPEECH = re.compile(r"^(voice$|audio($|/))|\.(ogg|oga|opus|m4a|mp3|wav|flac)$", re.IGNORECASE)


class VoiceTranscript(NamedTuple):
    """The words of a voice note, and the sequence number of its stored message."""

    seq: int
    text: str


@dataclass(frozen=True)
class VoiceNoteListener:
    """Transcribes unaddressed voice notes, so that admission can look for the bot's name in them."""

    reader: AttachmentReader
    rooms: RoomService
    clock: Clock

    def is_voice_note(self, message: IncomingMessage) -> bool:
        match message.extras:
            case [extra] if extra.kind is MessageExtraKind.ATTACHMENT:
                return message.author.kind is AuthorKind.PERSON and bool(NAMED_LIKE_SPEECH.search(extra.text))
        return False

    async def transcribe(self, message: IncomingMessage) -> VoiceTranscript | None:
        """Return None if the group has not asked for it, the note is too old to answer, or it has no words."""
        room = await self.rooms.find(message.channel.id)
        if not room or not self._is_wanted(room, message):
            return None
        stored = await room.store.timeline.find(room.id, message.id)
        for file in (
            await self.reader.read(room, message.author, stored.seq, AttachmentReadMode.SPEECH_ONLY, 1)
            if stored
            else ()
        ):
            if file.reading.kind is AttachmentKind.SPEECH and file.reading.text:
                return VoiceTranscript(file.message.seq, file.reading.text)
        return None

    def _is_wanted(self, room: Room, message: IncomingMessage) -> bool:
        is_enabled = room.settings[HEAR_VOICE_NOTES] and room.settings[READ_ATTACHMENTS]
        is_live = not message.is_background and message.sent_at >= stale_before(room, self.clock())
        return bool(is_enabled and is_live and self.reader.decoder.transcriber)
