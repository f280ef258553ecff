"""Downloads the files of a message from its platform."""

import asyncio
from collections.abc import Sequence

from bot.chat.attachments.problems import AttachmentProblem, UnreadableAttachment
from bot.chat.rooms import Room
from bot.core.log import Log
from bot.core.platform.actions import PlatformActions
from bot.core.platform.errors import PlatformError
from bot.core.uploads import Upload
from locales import Refusal
from repositories.messages.attachments import file_names
from repositories.records import Message

log = Log(__name__)
LARGEST_FILE = 16 << 20
FETCHING_SECONDS = 45


class AttachmentDownloader:
    """Fetches one message's files on demand, asking the platform for their list only once."""

    def __init__(self, room: Room, actions: PlatformActions, message: Message) -> None:
        self._room, self._actions, self._message = room, actions, message
        self._uploads: Sequence[Upload] | None = None
        self._listing = asyncio.Lock()

    async def fetch(self, position: int) -> bytes:
        """Return the bytes of the file at this position. Raises `UnreadableAttachment`."""
        try:
            async with asyncio.timeout(FETCHING_SECONDS):
                upload = await self._upload(position)
                if upload.size > LARGEST_FILE or len(data := await upload.read()) > LARGEST_FILE:
                    raise UnreadableAttachment(AttachmentProblem.TOO_LARGE)
                return data
        except (PlatformError, Refusal, TimeoutError) as error:
            log.warning("attachment_not_fetched", conversation=self._room.id, cause=repr(error))
            raise UnreadableAttachment(AttachmentProblem.UNAVAILABLE) from None

    async def _upload(self, position: int) -> Upload:
        room, message = self._room, self._message
        async with self._listing:
            if self._uploads is None:
                self._uploads = ()  # if this fails, the other files need not ask again
                self._uploads = await self._actions.files(room.id, message.platform_id, room.store.media)
        # Real attachments are listed last in the text. Any marker before them was typed by the sender.
        from_the_end = len(file_names(message.text)) - position
        if from_the_end > len(self._uploads):
            raise UnreadableAttachment(AttachmentProblem.UNAVAILABLE)
        return self._uploads[-from_the_end]
