"""Finds the file in a message, and fetches it when it is needed. Telegram keeps it, so Kith stores no copy."""

import mimetypes
from dataclasses import astuple, dataclass
from typing import Self

import orjson
from aiogram.types import Message

from bot.platforms.telegram.client import TelegramClient
from bot.plugins import PlatformError, Refusal, Upload

LARGEST_DOWNLOAD = 20 << 20
DEFAULT_NAMES = {  # an animation comes first, since it is also sent as a document
    "animation": "animation.mp4",
    "voice": "voice.ogg",
    "video_note": "video.mp4",
    "video": "video.mp4",
    "audio": "audio",
    "document": "file",
}


@dataclass(frozen=True)
class TelegramFile:
    """A file on Telegram's servers."""

    id: str
    name: str
    size: int

    @classmethod
    def of(cls, message: Message) -> Self | None:
        if message.photo:
            largest = max(message.photo, key=lambda each: each.width)
            return cls(largest.file_id, "photo.jpg", largest.file_size or 0)
        for field, default in DEFAULT_NAMES.items():
            if file := getattr(message, field):
                name = " ".join((getattr(file, "file_name", None) or default).split())
                extension = "" if "." in name else mimetypes.guess_extension(file.mime_type or "") or ""
                return cls(file.file_id, name + extension, file.file_size or 0)
        return None

    @classmethod
    def from_source(cls, source: str) -> Self:
        return cls(*orjson.loads(source))

    @property
    def source(self) -> str:
        """The form in which it is stored with its message."""
        return orjson.dumps(astuple(self)).decode()

    @property
    def is_picture(self) -> bool:
        return (mimetypes.guess_type(self.name)[0] or "").startswith("image/")

    def upload(self, client: TelegramClient) -> Upload:
        async def read() -> bytes:
            if self.size > LARGEST_DOWNLOAD:
                raise Refusal("telegram.file_too_large", megabytes=LARGEST_DOWNLOAD >> 20)
            try:
                return await client.download(self.id)
            except PlatformError:
                raise Refusal("commands.errors.file_unreadable") from None

        return Upload(self.name, self.size, read)
