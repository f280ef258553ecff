"""The notices that admission posts by itself."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.chat.rooms import Room
from bot.core.log import Log
from bot.core.messages import IncomingMessage, platform_of
from bot.core.platform.errors import PlatformError
from bot.core.platform.protocol import Platform
from bot.core.tasks import BackgroundTasks
from locales import Texts
from repositories.installation.state import InstallationStateRepository

log = Log(__name__)


@dataclass(frozen=True)
class AdmissionNotices:
    """Tells a sender that their conversation is unmapped, or that their edit removed something saved.

    It posts in the background, since its callers hold the lock that the conversation's next events wait for.
    """

    platforms: Mapping[str, Platform]
    state: InstallationStateRepository
    texts: Texts
    tasks: BackgroundTasks

    async def say_unmapped(self, message: IncomingMessage) -> None:
        """Say, once in each conversation, that it belongs to no group."""
        conversation_id = message.channel.id
        platform = self.platforms[platform_of(conversation_id)]
        if platform.traits.speaks_when_unmapped and await self.state.put(f"unmapped_notice:{conversation_id}", "sent"):
            self.tasks.spawn(self._reply(message, self.texts("chat.unmapped"), message.id))

    def say_removed(self, room: Room, edited: IncomingMessage, kinds: Sequence[str]) -> None:
        """Name the kinds of saved item that an edit removed. Their text may be just what the edit took back."""
        texts = room.texts_for(edited.author)
        text = texts("memory.edited.removed", items=", ".join(texts(f"memory.edited.{kind}") for kind in kinds))
        key = hashlib.sha256(f"{edited.id} {edited.edited_at}".encode()).hexdigest()[:24]

        async def post() -> None:
            if sent_id := await self._reply(edited, text, key):
                # Otherwise it would be taken for a reply when the conversation's history is next read.
                await room.store.timeline.delete(room.id, [sent_id])

        self.tasks.spawn(post())

    async def _reply(self, message: IncomingMessage, text: str, key: str) -> str | None:
        platform = self.platforms[platform_of(message.channel.id)]
        try:
            return await platform.send(message.channel.id, platform.format(text), key=key, reply_to=message.id)
        except PlatformError as error:
            log.warning("notice_not_sent", conversation=message.channel.id, cause=error)
            return None
