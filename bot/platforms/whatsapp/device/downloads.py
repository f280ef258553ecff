"""Fetches the files that came with messages, without holding up the messages that follow."""

import asyncio
import base64
from dataclasses import dataclass, field

from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message

from bot.core.log import Log
from bot.core.platform.errors import MessageNotSent, PlatformError
from bot.core.uploads import Upload
from bot.platforms.whatsapp.device.connection import WhatsAppDeviceConnection
from bot.platforms.whatsapp.identity import DEVICE
from bot.platforms.whatsapp.limits import GROUP_MEDIA_QUOTA, LARGEST_FILE
from locales import Refusal
from repositories.messages.media import PendingDownload
from repositories.storage import Storage

log = Log(__name__)
KINDS = ("imageMessage", "videoMessage", "audioMessage", "documentMessage", "stickerMessage")
NEEDED_TO_FETCH = ("directPath", "mediaKey", "fileSHA256", "fileEncSHA256", "fileLength")


@dataclass(frozen=True)
class WhatsAppDeviceDownloader:
    """Downloads received files through the device into the group's media, within its quota."""

    connection: WhatsAppDeviceConnection
    storage: Storage
    _fetching: asyncio.Lock = field(default_factory=asyncio.Lock)

    def upload(self, message: Message) -> Upload | None:
        """Wrap the message's document, if it has one, as a command's argument."""

        async def read() -> bytes:
            try:
                return await self._download(_locator(message, "documentMessage"))
            except PlatformError:
                raise Refusal("commands.errors.file_unreadable") from None

        document = message.documentMessage
        return Upload(document.fileName, document.fileLength, read) if message.HasField("documentMessage") else None

    async def fetch_awaited(self) -> None:
        async with self._fetching:
            for file in await self.storage.media.pending_downloads(DEVICE):
                await self._fetch(file)

    async def _fetch(self, file: PendingDownload) -> None:
        media = self.storage.group(file.group_id).media
        try:
            data = await self._download(file.source_id)
        except PlatformError as error:  # whatsmeow has already tried several times
            log.warning("media_not_fetched", group=file.group_id, cause=error)
            if self.connection.is_online and not isinstance(error, MessageNotSent):
                await media.give_up(file.id)
            return
        if len(data) <= min(LARGEST_FILE, GROUP_MEDIA_QUOTA - await media.total_size()):
            await media.keep(file.id, data)
        else:
            await media.give_up(file.id)

    async def _download(self, locator: str) -> bytes:
        message = Message.FromString(base64.b64decode(locator))
        return await self.connection.call(lambda client: client.download_any(message))


def file_source(message: Message) -> str | None:
    """Return what it takes to fetch the message's file, if it has one that is small enough."""
    for kind in KINDS:
        if (media := getattr(message, kind)).directPath and media.fileLength <= LARGEST_FILE:
            return _locator(message, kind)
    return None


def _locator(message: Message, kind: str) -> str:
    """Encode only the file's path and keys. The sender's own URL is left out, so only WhatsApp's servers are asked."""
    bare = Message()
    for name in NEEDED_TO_FETCH:
        setattr(getattr(bare, kind), name, getattr(getattr(message, kind), name))
    return base64.b64encode(bare.SerializeToString()).decode()
