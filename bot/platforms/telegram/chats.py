"""Keeps what Telegram has lately said of each group: its admins, its description and its auto-delete timer."""

from collections.abc import Callable
from dataclasses import dataclass

from aiogram.methods import GetChat, GetChatAdministrators
from cachetools import LRUCache

from bot.platforms.telegram.client import TelegramClient
from bot.plugins import PlatformRefused

# In milliseconds. A bot that is no admin is not told of a demotion, so what grants a right must be fresher.
FOR_CHATTER, FOR_COMMANDS = 5 * 60_000, 10_000
REMEMBERED_CHATS = 10_000


@dataclass(frozen=True)
class ChatDetails:
    """What a message does not tell of its chat."""

    description: str = ""
    admin_ids: frozenset[int] = frozenset()
    auto_delete_seconds: int = 0
    fetched_at: int = 0


class ChatCache:
    """Fetches a chat's details, and reuses them for a while."""

    def __init__(self, client: TelegramClient, clock: Callable[[], int]) -> None:
        self._client, self._clock = client, clock
        self._details = LRUCache[int, ChatDetails](REMEMBERED_CHATS)

    def known(self, chat_id: int) -> ChatDetails:
        return self._details.get(chat_id) or ChatDetails()

    def invalidate(self, chat_id: int) -> None:
        self._details.pop(chat_id, None)

    async def get(self, chat_id: int, max_age: int) -> ChatDetails:
        """Raises `PlatformUnavailable`. Of a chat that the bot is no longer in, nothing is known."""
        if self.known(chat_id).fetched_at < (now := self._clock()) - max_age:
            try:
                chat = await self._client(GetChat(chat_id=chat_id))
                admins = await self._client(GetChatAdministrators(chat_id=chat_id)) if chat_id < 0 else []
            except PlatformRefused:
                self._details[chat_id] = ChatDetails(fetched_at=now)
            else:
                admin_ids, timer = frozenset(each.user.id for each in admins), chat.message_auto_delete_time or 0
                self._details[chat_id] = ChatDetails(chat.description or "", admin_ids, timer, now)
        return self.known(chat_id)
