"""Tells a chat that was enabled from outside, such as by the command line, that the bot now remembers it."""

from dataclasses import dataclass, field

from bot.chat.delivery.message_sender import StandaloneMessageSender
from bot.chat.rooms import RoomService
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.core.platform.errors import MessageNotSent, PlatformError, PlatformRefused
from bot.services.forgetting import deletions_warning
from repositories.installation.unmapped_chats import InstallationUnmappedChatRepository

log = Log(__name__)


@dataclass(frozen=True)
class WelcomeService:
    """Posts the welcome notices that are owed. A chat that cannot be reached is tried again when it next speaks."""

    rooms: RoomService
    chats: InstallationUnmappedChatRepository
    message_sender: StandaloneMessageSender
    bot_name: str
    _postponed: set[str] = field(default_factory=set)  # out of reach, until they are next heard from

    def heard_from(self, conversation_id: str) -> None:
        self._postponed.discard(conversation_id)

    async def send_owed(self) -> None:
        for conversation_id in await self.chats.owed_a_welcome():
            if platform_of(conversation_id) in self.message_sender.platforms and conversation_id not in self._postponed:
                await self._say(conversation_id)

    async def _say(self, conversation_id: str) -> None:
        room = await self.rooms.find(conversation_id)
        if not room or not await self.chats.set_owed_welcome(conversation_id, False):
            return
        welcome = room.texts("front_door.welcome", name=self.bot_name)
        text = "\n".join([welcome, *deletions_warning(self.message_sender.platforms, conversation_id, room.texts)])
        try:
            await self.message_sender.post(conversation_id, text, key=f"welcome-{room.mapping.mapped_at}")
        except PlatformError as error:
            log.warning("welcome_not_sent", conversation=conversation_id, cause=error)
            if isinstance(error, MessageNotSent | PlatformRefused):
                self._postponed.add(conversation_id)
                await self.chats.set_owed_welcome(conversation_id, True)
