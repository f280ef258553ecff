"""Sends and edits messages at the pace that Telegram allows."""

from asyncio import sleep
from collections.abc import Callable
from typing import Any, TypeVar

from aiogram.methods import TelegramMethod
from aiogram.types import Message, ReplyParameters
from cachetools import LRUCache

from bot.platforms.telegram.client import ChatMigrated, FloodLimited, TelegramClient
from bot.platforms.telegram.identity import ChatAddress
from bot.plugins import MessageNotSent

T = TypeVar("T")
# Sends and edits share the limits: about one a second, and in a group 20 a minute. These allow 3 + 17.
BURST, PRIVATE_SPACING, GROUP_SPACING = 3, 1000, 3500
LONGEST_WAIT = 60_000
REMEMBERED_CHATS = 10_000


class TelegramSender:
    """Spaces the calls that post or edit in each chat, and keeps to any pause that Telegram asks for."""

    def __init__(self, client: TelegramClient, clock: Callable[[], int]) -> None:
        self._client, self._clock = client, clock
        self._next_at = LRUCache[int, int](REMEMBERED_CHATS)  # by chat: the earliest time of its next call

    async def wait(self, chat_id: int) -> None:
        """Wait until a call there would not have to."""
        await sleep(min(self._delay(chat_id), LONGEST_WAIT) / 1000)

    async def call(self, chat_id: int, method: TelegramMethod[T]) -> T:
        if (delay := self._delay(chat_id)) > LONGEST_WAIT:
            raise MessageNotSent("this chat is over Telegram's rate limit")
        spacing = GROUP_SPACING if chat_id < 0 else PRIVATE_SPACING
        self._next_at[chat_id] = max(self._next_at.get(chat_id, 0), self._clock() - (BURST - 1) * spacing) + spacing
        await sleep(delay / 1000)
        try:
            return await self._client(method)
        except FloodLimited as limit:
            self._next_at[chat_id] = max(self._next_at.get(chat_id, 0), self._clock() + limit.seconds * 1000)
            raise

    async def post(
        self, conversation_id: str, reply_to: str | None, method: Callable[..., TelegramMethod[Message]]
    ) -> tuple[str, Message]:
        """Call a `send…` method with the chat, topic and reply filled in. Return the message's id, and the message."""

        async def post_to(address: ChatAddress) -> tuple[str, Message]:
            where: dict[str, Any] = {"chat_id": address.chat_id, "message_thread_id": address.topic_id}
            if number := address.message_number(reply_to):
                where["reply_parameters"] = ReplyParameters(message_id=number, allow_sending_without_reply=True)
            sent = await self.call(address.chat_id, method(**where))
            return address.message_id(sent.message_id), sent

        try:
            return await post_to(ChatAddress.of(conversation_id))
        except ChatMigrated as migration:  # during this turn
            return await post_to(ChatAddress(migration.chat_id))

    def _delay(self, chat_id: int) -> int:
        return max(self._next_at.get(chat_id, 0) - self._clock(), 0)
