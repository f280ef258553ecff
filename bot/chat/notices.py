"""The one thing that the bot says in a conversation that belongs to no group."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.core.log import Log
from bot.core.messages import Incoming, platform_of
from bot.core.platform import Platform, PlatformError
from locales import Texts
from repositories.installation import InstallationState

log = Log(__name__)


@dataclass(frozen=True)
class UnmappedNotice:
    platforms: Mapping[str, Platform]
    state: InstallationState
    texts: Texts

    async def send_once(self, message: Incoming) -> None:
        conversation_id = message.place.id
        platform = self.platforms[platform_of(conversation_id)]
        if platform.traits.speaks_when_unmapped and await self.state.put(f"unmapped_notice:{conversation_id}", "sent"):
            try:
                await platform.send(conversation_id, self.texts("chat.unmapped"), key=message.id, reply_to=message.id)
            except PlatformError as error:
                log.warning("notice_not_sent", conversation=conversation_id, cause=error)
