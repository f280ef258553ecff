"""Carries out the chat actions of tools on Telegram: files, polls and reactions."""

import contextlib
from collections.abc import Collection, Sequence
from functools import partial

from aiogram import methods, types
from cachetools import LRUCache

from bot.platforms.telegram.client import TelegramClient
from bot.platforms.telegram.files import LARGEST_DOWNLOAD, TelegramFile
from bot.platforms.telegram.formatting import FormattedText, to_telegram
from bot.platforms.telegram.identity import ChatAddress
from bot.platforms.telegram.sender import TelegramSender
from bot.plugins import (
    Ability,
    Capabilities,
    Conversation,
    MediaRepository,
    MessageGone,
    OutgoingFile,
    PlatformActions,
    PlatformRefused,
    PlatformState,
    Poll,
    Role,
    Upload,
)

ABILITIES = frozenset({Ability.FILE, Ability.VOICE, Ability.REACT, Ability.POLL})
LARGEST_UPLOAD = 50_000_000
SENDERS = {
    "photo": methods.SendPhoto,
    "video": methods.SendVideo,
    "voice": methods.SendVoice,
    "audio": methods.SendAudio,
    "document": methods.SendDocument,
}
SHOWN_AS = {"image/png": "photo", "image/jpeg": "photo", "video/mp4": "video", "audio/mpeg": "audio"}
VOICE_TYPES = ("audio/ogg", "audio/mpeg", "audio/mp4")


class TelegramActions(PlatformActions):
    """Sends files, polls and reactions to Telegram chats, and fetches the files of earlier messages."""

    def __init__(self, client: TelegramClient, sender: TelegramSender, state: PlatformState) -> None:
        self._client, self._sender, self._state = client, sender, state
        self._just_sent = LRUCache[tuple[str, str], TelegramFile](100)  # until their messages are stored

    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        return Capabilities(ABILITIES, LARGEST_UPLOAD)

    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        async def send_as(kind: str, shown: FormattedText) -> str:
            content = {kind: types.BufferedInputFile(file.data, file.name)}
            method = partial(SENDERS[kind], **content, caption=shown.text, caption_entities=shown.entities)
            message_id, sent = await self._sender.post(conversation_id, reply_to, method)
            if stored := TelegramFile.of(sent):
                self._just_sent[conversation_id, message_id] = stored
            return message_id

        formatted, media_type = to_telegram(caption), file.media_type.partition(";")[0]
        # A picture may have a shape that Telegram refuses, and people can turn voice messages away.
        with contextlib.suppress(PlatformRefused):
            is_voice = file.is_voice and media_type in VOICE_TYPES
            return await send_as("voice" if is_voice else SHOWN_AS.get(media_type, "document"), formatted)
        return await send_as("document", FormattedText(formatted.raw))

    async def keep_picture(self, conversation_id: str, message_id: str, data: bytes, media: MediaRepository) -> None:
        if file := self._just_sent.pop((conversation_id, message_id), None):
            await media.add_source(conversation_id, message_id, file.source)

    async def files(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[Upload]:
        source = await media.source(conversation_id, message_id)
        return [TelegramFile.from_source(source).upload(self._client)] if source else []

    async def pictures(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[bytes]:
        file = (source := await media.source(conversation_id, message_id)) and TelegramFile.from_source(source)
        if file and file.is_picture and file.size <= LARGEST_DOWNLOAD:
            return [await self._client.download(file.id)]
        return ()

    async def send_poll(self, conversation_id: str, poll: Poll, *, key: str) -> str:
        method = partial(
            methods.SendPoll,
            question=poll.question,
            options=[types.InputPollOption(text=label) for label in poll.options.values()],
            is_anonymous=False,  # or no vote would be reported
            allows_multiple_answers=poll.most_choices > 1,
        )
        message_id, sent = await self._sender.post(conversation_id, None, method)
        if sent.poll:
            await self._state.put(f"poll:{sent.poll.id}", f"{conversation_id} {message_id}")
        return message_id

    async def find_poll(self, poll_id: str) -> tuple[str, str] | None:
        """The ids of the conversation and the message of one of the bot's polls. A vote names neither."""
        conversation_id, _, message_id = (await self._state.get(f"poll:{poll_id}") or "").partition(" ")
        return (conversation_id, message_id) if message_id else None

    async def react(self, conversation_id: str, message_id: str, author_id: str, emoji: str) -> None:
        """Telegram has a fixed set of emoji for this, and writes them without the variation selector."""
        address = ChatAddress.of(conversation_id)
        if not (number := address.message_number(message_id)):
            raise MessageGone("the bot cannot name this message")
        reaction = types.ReactionTypeEmoji(emoji=emoji.replace("\ufe0f", ""))
        await self._client(methods.SetMessageReaction(chat_id=address.chat_id, message_id=number, reaction=[reaction]))
