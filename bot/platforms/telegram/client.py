"""Calls the Bot API, and turns aiogram's errors into Kith's."""

import re
from typing import Any, TypeVar

import aiohttp
from aiogram import Bot, exceptions
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.methods import GetFile, GetUpdates, TelegramMethod
from aiogram.utils.token import TokenValidationError

from bot.plugins import (
    ConversationGone,
    MessageGone,
    MessageNotSent,
    PlatformError,
    PlatformRefused,
    PlatformSettings,
    PlatformUnavailable,
    SetupError,
)

T = TypeVar("T")
TIMEOUT_SECONDS = 60  # enough for an upload, and longer than a poll for updates
MESSAGE_GONE = re.compile(r"message (to \w+ )?not found|MESSAGE_ID_INVALID")
TOPIC_GONE = re.compile(r"message thread not found|TOPIC_DELETED")


class FloodLimited(MessageNotSent):
    """Telegram takes no more calls like this one for some seconds."""

    def __init__(self, seconds: int) -> None:
        super().__init__(f"Telegram asks for a pause of {seconds} s")
        self.seconds = seconds


class ChatMigrated(PlatformRefused):
    """The group has become a supergroup with another id."""

    def __init__(self, chat_id: int) -> None:
        super().__init__("the group has become a supergroup")
        self.chat_id = chat_id


class _GetUnparsedUpdates(GetUpdates):
    """aiogram would refuse a whole batch for one update that it cannot parse, and that batch would come for ever."""

    __returning__ = list[dict[str, Any]]


class TelegramClient:
    """One bot's connection to the Bot API. Its calls raise `PlatformError`."""

    def __init__(self, settings: PlatformSettings) -> None:
        server = TelegramAPIServer.from_base(settings.variables["TELEGRAM_API_BASE"])
        self._session = AiohttpSession(api=server, timeout=TIMEOUT_SECONDS)
        try:
            self._bot = Bot(settings.variables["TELEGRAM_TOKEN"], self._session)
        except TokenValidationError:
            raise SetupError("telegram.operator.token") from None

    async def __call__(self, method: TelegramMethod[T]) -> T:
        try:
            return await self._bot(method)
        except exceptions.AiogramError as error:
            raise _converted(error) from None

    async def updates(self, offset: int | None, wait_seconds: int, kinds: list[str]) -> list[dict[str, Any]]:
        """Confirm the updates before `offset`, and return the oldest of the others."""
        unparsed: Any = await self(_GetUnparsedUpdates(offset=offset, timeout=wait_seconds, allowed_updates=kinds))
        return list(unparsed)

    async def download(self, file_id: str) -> bytes:
        path = (await self(GetFile(file_id=file_id))).file_path or ""
        address = self._session.api.file_url(self._bot.token, path)
        try:
            return b"".join([chunk async for chunk in self._session.stream_content(address, timeout=TIMEOUT_SECONDS)])
        except (aiohttp.ClientError, TimeoutError) as error:
            raise PlatformUnavailable(type(error).__name__) from None  # its words have the address, with the token

    async def aclose(self) -> None:
        await (await self._session.create_session()).close()  # aiogram's own `close` also sleeps


def _converted(error: exceptions.AiogramError) -> PlatformError:
    match error:
        case exceptions.TelegramRetryAfter():
            return FloodLimited(error.retry_after)
        case exceptions.TelegramMigrateToChat():
            return ChatMigrated(error.migrate_to_chat_id)
        case exceptions.TelegramEntityTooLarge():
            return PlatformRefused(error.message)
        case exceptions.TelegramNetworkError() if isinstance(error.__cause__, aiohttp.ClientConnectorError):
            return MessageNotSent(error.message)
        case exceptions.TelegramNetworkError() | exceptions.TelegramServerError() | exceptions.TelegramConflictError():
            return PlatformUnavailable(error.message)
        case exceptions.TelegramAPIError() if MESSAGE_GONE.search(error.message):
            return MessageGone(error.message)
        case exceptions.TelegramAPIError() if TOPIC_GONE.search(error.message):
            return ConversationGone(error.message)
        case exceptions.TelegramAPIError():
            return PlatformRefused(error.message)
    return PlatformUnavailable("the answer was not the Bot API's")  # such as a proxy's error page
