"""Keeps what Telegram has lately said of each group: its admins, its description and its auto-delete timer."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from aiogram.methods import GetChat, GetChatAdministrators
from cachetools import LRUCache

from bot.platforms.telegram.client import FloodLimited, TelegramClient
from bot.plugins import Log, PlatformRefused, PlatformUnavailable

log = Log(__name__)

# In milliseconds. A bot that is no admin is not told of a demotion, so what grants a right must be fresher.
FOR_CHATTER, FOR_COMMANDS = 5 * 60_000, 10_000
PAUSE_AFTER_FAILURES = 60_000
REMEMBERED_CHATS = 10_000


@dataclass(frozen=True)
class ChatDetails:
    """What a message does not tell of its chat."""

    description: str = ""
    admin_ids: frozenset[int] = frozenset()
    auto_delete_seconds: int = 0
    fetched_at: int = 0
    has_failed: bool = False  # the last try to fetch them


class ChatCache:
    """Fetches a chat's details, and reuses them for a while."""

    def __init__(self, client: TelegramClient, clock: Callable[[], int]) -> None:
        self._client, self._clock = client, clock
        self._details = LRUCache[int, ChatDetails](REMEMBERED_CHATS)

    def known(self, chat_id: int) -> ChatDetails:
        return self._details.get(chat_id) or ChatDetails()

    def invalidate(self, chat_id: int) -> None:
        if known := self._details.get(chat_id):
            self._details[chat_id] = replace(known, admin_ids=frozenset(), fetched_at=0)

    async def get(self, chat_id: int, max_age: int) -> ChatDetails:
        """Of a chat that the bot is no longer in, nothing is known. Raises `PlatformUnavailable`, but never twice."""
        if self.known(chat_id).fetched_at < (now := self._clock()) - max_age:
            try:
                chat = await self._client(GetChat(chat_id=chat_id))
                admins = await self._client(GetChatAdministrators(chat_id=chat_id)) if chat_id < 0 else []
            except PlatformRefused:
                self._details[chat_id] = ChatDetails(fetched_at=now)
            except PlatformUnavailable as error:
                self._note_failure(chat_id, error)
            else:
                admin_ids, timer = frozenset(each.user.id for each in admins), chat.message_auto_delete_time or 0
                self._details[chat_id] = ChatDetails(chat.description or "", admin_ids, timer, now)
        return self.known(chat_id)

    def _note_failure(self, chat_id: int, error: PlatformUnavailable) -> None:
        """Every chat's updates wait behind this one. So after one more try, it goes on for a while with no admins."""
        known = replace(before := self.known(chat_id), admin_ids=frozenset(), has_failed=True)
        if not (before.has_failed or isinstance(error, FloodLimited)):
            self._details[chat_id] = known
            raise error
        log.warning("chat_details_unknown", chat=chat_id, cause=error)
        pause = error.seconds * 1000 if isinstance(error, FloodLimited) else PAUSE_AFTER_FAILURES
        self._details[chat_id] = replace(known, fetched_at=self._clock() + pause)
