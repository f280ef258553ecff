"""Fetches the files that came with messages, after the webhook has been answered."""

import asyncio
from dataclasses import dataclass, field

from bot.core.clock import DAY, Clock
from bot.core.log import Log
from bot.core.platform.errors import PlatformError, PlatformRefused
from bot.core.uploads import Upload
from bot.platforms.whatsapp.cloud.graph import DownloadTooLarge, WhatsAppGraphClient, WhatsAppTokenRefused
from bot.platforms.whatsapp.cloud.payloads import WhatsAppFilePayload
from bot.platforms.whatsapp.identity import CLOUD
from bot.platforms.whatsapp.limits import GROUP_MEDIA_QUOTA, LARGEST_FILE, LARGEST_MEGABYTES
from locales import Refusal
from repositories.messages.media import PendingDownload
from repositories.storage import Storage

log = Log(__name__)
KEPT_BY_META = 7 * DAY


@dataclass(frozen=True)
class WhatsAppCloudDownloader:
    """Downloads received files from Meta into the group's media, within its quota."""

    graph: WhatsAppGraphClient
    storage: Storage
    clock: Clock
    _fetching: asyncio.Lock = field(default_factory=asyncio.Lock)

    def upload(self, file: WhatsAppFilePayload) -> Upload:
        """Wrap a file as a command's argument. Its size is given as 0, since the payload has none."""

        async def read() -> bytes:
            try:
                return await self.graph.download(file.id, LARGEST_FILE)
            except DownloadTooLarge:
                raise Refusal("cloud_api.too_large", megabytes=LARGEST_MEGABYTES) from None
            except PlatformError as error:
                log.warning("media_not_fetched", cause=error)
                raise Refusal("commands.errors.file_unreadable") from None

        return Upload(file.filename, 0, read)

    async def fetch_awaited(self) -> None:
        """Download every pending file. One that fails for a transient reason stays pending."""
        async with self._fetching:
            for file in await self.storage.media.pending_downloads(CLOUD):
                await self._fetch(file)

    async def _fetch(self, file: PendingDownload) -> None:
        media = self.storage.group(file.group_id).media
        try:
            room_left = GROUP_MEDIA_QUOTA - await media.total_size()
            await media.keep(file.id, await self.graph.download(file.source_id, min(LARGEST_FILE, room_left)))
        except PlatformError as error:
            log.warning("media_not_fetched", group=file.group_id, cause=error)
            is_final = isinstance(error, PlatformRefused) and not isinstance(error, WhatsAppTokenRefused)
            if is_final or file.sent_at < self.clock() - KEPT_BY_META:
                await media.give_up(file.id)
