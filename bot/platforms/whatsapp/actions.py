"""Handles files in the ways that both WhatsApp adapters share."""

from abc import ABC
from collections.abc import Awaitable, Callable, Sequence

from bot.core.platform.actions import PlatformActions
from bot.core.uploads import Upload
from bot.platforms.whatsapp.limits import GROUP_MEDIA_QUOTA, LARGEST_FILE
from repositories.messages.media import MediaRepository
from tools import OutgoingFile

PICTURE_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF8")
AUDIO_TYPES = ("audio/aac", "audio/amr", "audio/mpeg", "audio/mp4", "audio/ogg")
LARGEST_IMAGE, LARGEST_AUDIO, LARGEST_VIDEO = 5_000_000, 16_000_000, 16_000_000


class WhatsAppActionsBase(PlatformActions, ABC):
    """The base of both adapters' actions. It serves stored files, and first finishes any pending download."""

    def __init__(self, fetch_awaited: Callable[[], Awaitable[None]]) -> None:
        self._fetch_awaited = fetch_awaited

    async def files(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[Upload]:
        if await media.source(conversation_id, message_id):  # the turn has overtaken the download
            await self._fetch_awaited()
        return await super().files(conversation_id, message_id, media)

    async def pictures(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[bytes]:
        await self._fetch_awaited()  # the turn may have overtaken the download
        data = await media.read(conversation_id, message_id)
        return [data] if data and (data.startswith(PICTURE_SIGNATURES) or data[8:12] == b"WEBP") else []

    async def keep_picture(self, conversation_id: str, message_id: str, data: bytes, media: MediaRepository) -> None:
        if len(data) <= min(LARGEST_FILE, GROUP_MEDIA_QUOTA - await media.total_size()):
            await media.add(conversation_id, message_id, data)


def kind_of(file: OutgoingFile) -> str:
    """Return "image", "audio" or "video" if WhatsApp would show or play the file, and otherwise "document"."""
    if file.media_type in ("image/png", "image/jpeg") and len(file.data) <= LARGEST_IMAGE:
        return "image"
    if file.media_type.partition(";")[0] in AUDIO_TYPES and len(file.data) <= LARGEST_AUDIO:
        return "audio"
    if file.media_type == "video/mp4" and len(file.data) <= LARGEST_VIDEO:
        return "video"
    return "document"


def is_voice_note(file: OutgoingFile) -> bool:
    return file.is_voice and file.data.startswith(b"OggS") and b"OpusHead" in file.data[:64]
