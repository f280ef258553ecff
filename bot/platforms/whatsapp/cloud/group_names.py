"""Looks up what WhatsApp groups are called and how they are described, which the Cloud API's messages do not say."""

from dataclasses import dataclass, field

from bot.chat.rooms import RoomService
from bot.core.clock import HOUR, MINUTE, Clock
from bot.core.log import Log
from bot.core.messages import ChannelInfo, ChatWorkspace
from bot.core.platform.errors import PlatformError
from bot.platforms.whatsapp.cloud.graph import WhatsAppGraphClient
from bot.platforms.whatsapp.cloud.platform import group_conversation

log = Log(__name__)
LOOKUP_SECONDS = 2  # the webhook's answer waits for it


@dataclass(frozen=True)
class WhatsAppGroupNameCache:
    """Keeps each group's subject for an hour. If Meta does not answer, the stored name or the id stands in."""

    graph: WhatsAppGraphClient
    rooms: RoomService
    clock: Clock
    descriptions: dict[str, str]  # by conversation; each lookup renews one
    _known: dict[str, tuple[str, int]] = field(default_factory=dict)  # the subject, and until when it holds

    async def channel(self, group_id: str) -> ChannelInfo:
        subject, until = self._known.get(group_id, ("", 0))
        if until <= self.clock():
            subject, _ = self._known[group_id] = await self._look_up(group_id)
        channel_id = group_conversation(group_id)
        return ChannelInfo(channel_id, subject, ChatWorkspace(channel_id, subject), is_public=True)

    def forget(self, group_id: str) -> None:
        self._known.pop(group_id, None)

    async def _look_up(self, group_id: str) -> tuple[str, int]:
        try:
            group = await self.graph.get(group_id, "subject", "description", seconds=LOOKUP_SECONDS)
            self.descriptions[group_conversation(group_id)] = str(group.get("description") or "")
            if subject := group.get("subject"):
                return str(subject), self.clock() + HOUR
        except PlatformError as error:
            log.warning("subject_unknown", conversation=group_conversation(group_id), cause=error)
        room = await self.rooms.find(group_conversation(group_id))
        return room.conversation.name if room else group_id, self.clock() + MINUTE
