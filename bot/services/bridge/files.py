"""The files of a timeline's message, fetched to be posted again."""

import mimetypes
import re

from bot.core.log import Log
from bot.core.platform.errors import MessageGone, PlatformRefused
from bot.services.bridge.active import ActiveBridge
from repositories.messages.attachments import file_names
from repositories.records import Message
from tools import OutgoingFile

log = Log(__name__)
# WhatsApp gives pictures, clips and voice notes no names.
SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"OggS": "audio/ogg",
    rb"....ftyp": "video/mp4",
}


async def files_of(message: Message, active: ActiveBridge) -> list[OutgoingFile]:
    """One that cannot be had, or is too large, is still named in the text."""
    room, files = active.room, []
    try:
        names = file_names(message.text)
        for upload in await active.near.actions.files(room.id, message.platform_id, room.store.media) if names else ():
            if upload.size <= active.far.largest_file:
                name, data = upload.name or names[-1], await upload.read()
                files.append(OutgoingFile(name, mimetypes.guess_type(name)[0] or _sniffed(data), data))
    except (PlatformRefused, MessageGone) as error:
        log.warning("file_not_bridged", conversation=room.id, cause=error)
    return files


def _sniffed(data: bytes) -> str:
    found = (media_type for start, media_type in SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next(found, "application/octet-stream")
