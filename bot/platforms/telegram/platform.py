"""Implements `TextPlatform` on Telegram."""

import contextlib
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from aiogram import methods, types

from bot.platforms.telegram import account
from bot.platforms.telegram.actions import LARGEST_UPLOAD, TelegramActions
from bot.platforms.telegram.chats import FOR_COMMANDS, ChatCache
from bot.platforms.telegram.client import TelegramClient
from bot.platforms.telegram.formatting import FormattedText, to_telegram
from bot.platforms.telegram.identity import NAME, ChatAddress, user_id_of
from bot.platforms.telegram.sender import TelegramSender
from bot.platforms.telegram.translate import TelegramTranslator
from bot.platforms.telegram.updates import TelegramUpdateHandler, is_present
from bot.plugins import (
    Button,
    Conversation,
    ConversationTopic,
    Log,
    PlatformContext,
    PlatformError,
    PlatformInbox,
    PlatformRefused,
    PlatformSettings,
    PlatformTraits,
    TextPlatform,
)

log = Log(__name__)
T = TypeVar("T")
LONGEST_ROW = 30  # characters of labels that fit side by side on a phone
DISABLED = "-"  # the data of a button that does nothing, since every button can be pressed


class TelegramPlatform(TextPlatform):
    """Sends, edits and deletes the bot's messages on Telegram, and answers who is in a group or runs it."""

    name = NAME
    traits = PlatformTraits(
        message_length=4096,
        edit_interval=2,
        typing_interval=4.5,
        has_buttons=True,
        longest_button_line=64,
        redoes_in_place=True,
        reports_deletions=False,
    )
    largest_file = LARGEST_UPLOAD

    def __init__(self, context: PlatformContext) -> None:
        super().__init__(context)
        self._client = client = TelegramClient(context.settings)
        self._sender, self._chats = TelegramSender(client, context.clock), ChatCache(client, context.clock)
        self.actions = self._actions = TelegramActions(client, self._sender, context.state)

    @classmethod
    async def check(cls, settings: PlatformSettings) -> str:
        return await account.describe_account(settings)

    @classmethod
    async def recent_senders(cls, settings: PlatformSettings) -> Mapping[str, str]:
        return await account.recent_senders(settings)

    async def connect(self) -> None:
        self._me = await account.sign_in(self._client)
        if not self._me.can_read_all_group_messages:
            log.warning("privacy_mode_is_on", advice=self.context.settings.texts("telegram.operator.privacy_mode"))

    async def listen(self, inbox: PlatformInbox) -> None:
        try:
            await account.publish_menu(self._client, inbox, self.context.state, self._me.id)
        except PlatformError as error:  # typed commands work without it
            log.warning("menu_not_published", cause=error)
        handler = TelegramUpdateHandler(
            client=self._client,
            chats=self._chats,
            actions=self._actions,
            translator=TelegramTranslator(self._me, self.context.settings.bot_name),
            inbox=inbox,
            context=self.context,
        )
        await handler.run()

    async def close(self) -> None:
        await self._client.aclose()

    async def wait_to_send(self, conversation_id: str) -> None:
        await self._sender.wait(ChatAddress.of(conversation_id).chat_id)

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        return await self._post(conversation_id, to_telegram(text), reply_to, buttons)

    async def ping(self, conversation_id: str, member_id: str, text: str, *, key: str) -> str:
        formatted, user_id = to_telegram(text), user_id_of(member_id)
        return await self._post(conversation_id, formatted.pinging(user_id) if user_id else formatted, None, ())

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        which = _locate(conversation_id, message_id)

        async def edit_to(shown: FormattedText) -> None:
            try:
                await self._sender.call(which["chat_id"], methods.EditMessageText(**which, **_content(shown, buttons)))
            except PlatformRefused as error:
                if "message is not modified" not in str(error):
                    raise

        await _formatted_or_plain(edit_to, to_telegram(text))

    async def delete(self, conversation_id: str, message_id: str) -> None:
        """Telegram deletes no message that is over two days old, so a text of that age is blanked."""
        try:
            await self._client(methods.DeleteMessage(**_locate(conversation_id, message_id)))
        except PlatformRefused:
            await self.edit(conversation_id, message_id, "…")

    async def show_typing(self, conversation_id: str) -> None:
        chat_id, topic_id = ChatAddress.of(conversation_id)
        await self._client(methods.SendChatAction(chat_id=chat_id, message_thread_id=topic_id, action="typing"))

    async def has_member(self, home_id: str, member_id: str) -> bool:
        if (chat_id := ChatAddress.of(home_id).chat_id) < 0 and (user_id := user_id_of(member_id)):
            with contextlib.suppress(PlatformRefused):
                return is_present(await self._client(methods.GetChatMember(chat_id=chat_id, user_id=user_id)))
        return False

    async def is_admin(self, home_id: str, member_id: str) -> bool:
        return user_id_of(member_id) in (await self._chats.get(ChatAddress.of(home_id).chat_id, FOR_COMMANDS)).admin_ids

    def admins_among(self, home_id: str, member_ids: Iterable[str]) -> set[str]:
        admin_ids = self._chats.known(ChatAddress.of(home_id).chat_id).admin_ids
        return {each for each in member_ids if user_id_of(each) in admin_ids}

    def topic(self, conversation_id: str) -> ConversationTopic:
        return ConversationTopic(self._chats.known(ChatAddress.of(conversation_id).chat_id).description)

    def link(self, conversation: Conversation, message_id: str) -> str | None:
        return ChatAddress.of(conversation.id).link(message_id)

    @property
    def direct_chat_link(self) -> str:
        return f"https://t.me/{self._me.username}?start=answers"

    def direct_chat(self, member_id: str) -> str:
        if not user_id_of(member_id):  # an anonymous admin has the id of the group itself
            raise PlatformRefused("whoever speaks as a group or a channel cannot be reached in private")
        return member_id

    async def _post(
        self, conversation_id: str, text: FormattedText, reply_to: str | None, buttons: Sequence[Button]
    ) -> str:
        async def post(shown: FormattedText) -> str:
            method = partial(methods.SendMessage, **_content(shown, buttons))
            return (await self._sender.post(conversation_id, reply_to, method))[0]

        return await _formatted_or_plain(post, text)


async def _formatted_or_plain(send: Callable[[FormattedText], Awaitable[T]], text: FormattedText) -> T:
    """Send the text without its entities if Telegram refuses one, as it does a link to an address that it dislikes."""
    try:
        return await send(text)
    except PlatformRefused as error:
        if "entit" not in str(error).lower():
            raise
    return await send(FormattedText(text.raw))


def _locate(conversation_id: str, message_id: str) -> dict[str, Any]:
    address = ChatAddress.of(conversation_id)
    if not (number := address.message_number(message_id)):
        raise PlatformRefused("the message was imported, or is from before the group became a supergroup")
    return {"chat_id": address.chat_id, "message_id": number}


def _content(text: FormattedText, buttons: Sequence[Button]) -> dict[str, Any]:
    """A preview is left out, since Telegram would fetch any address that the model can be led to write."""
    row = [
        types.InlineKeyboardButton(text=each.label, callback_data=each.line if each.is_enabled else DISABLED)
        for each in buttons
    ]
    rows = [[each] for each in row] if sum(len(each.label) for each in buttons) > LONGEST_ROW else [row]
    return {
        "text": text.text,
        "entities": text.entities,
        "link_preview_options": types.LinkPreviewOptions(is_disabled=True),
        "reply_markup": types.InlineKeyboardMarkup(inline_keyboard=rows) if buttons else None,
    }
