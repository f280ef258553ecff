"""Carries out the chat actions of tools on a linked device: files, polls and reactions.

The messages are built here: neonize's builders turn each @number in a caption into a mention, and need FFmpeg.
"""

import secrets
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from neonize.client import NewClient
from neonize.proto import Neonize_pb2 as wire
from neonize.proto.waCommon.WACommon_pb2 import MessageKey
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import (
    ContextInfo,
    Message,
    MessageContextInfo,
    PollCreationMessage,
    ReactionMessage,
)
from neonize.utils.enum import MediaType

from bot.core.formatting.splitting import utf16_length
from bot.core.platform.actions import Capabilities
from bot.core.platform.errors import MessageNotSent, PlatformRefused, PlatformUnavailable
from bot.platforms.whatsapp.actions import WhatsAppActionsBase, is_voice_note, kind_of
from bot.platforms.whatsapp.device.connection import WhatsAppDeviceConnection, to_jid
from bot.platforms.whatsapp.device.content import option_key
from bot.platforms.whatsapp.identity import address_of, is_group
from bot.platforms.whatsapp.limits import LARGEST_DOCUMENT
from repositories.groups.conversations import Conversation
from repositories.records import SELF_ID, Poll, Role
from tools import Ability, OutgoingFile

PacedSend = Callable[[str, Callable[[NewClient], wire.SendResponse]], Awaitable[str]]
CAPABILITIES = Capabilities(frozenset({Ability.FILE, Ability.VOICE, Ability.REACT, Ability.POLL}), LARGEST_DOCUMENT)
MEDIA_TYPES = {
    "image": MediaType.MediaImage,
    "audio": MediaType.MediaAudio,
    "video": MediaType.MediaVideo,
    "document": MediaType.MediaDocument,
}
OPUS_SAMPLES_A_SECOND = 48_000
LONGEST_POLL_QUESTION = 255


class WhatsAppDeviceActions(WhatsAppActionsBase):
    """Uploads and sends files, and sends polls and reactions, at the same pace as text messages."""

    def __init__(
        self,
        connection: WhatsAppDeviceConnection,
        send_paced: PacedSend,
        quotes: Mapping[tuple[str, str], ContextInfo],
        fetch_awaited: Callable[[], Awaitable[None]],
    ) -> None:
        super().__init__(fetch_awaited)
        self._connection, self._send_paced, self._quotes = connection, send_paced, quotes

    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        return CAPABILITIES

    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        kind = kind_of(file)
        try:
            stored = await self._connection.call(lambda client: client.upload(file.data, MEDIA_TYPES[kind]))
        except PlatformUnavailable as error:  # nobody sees an upload
            raise MessageNotSent(str(error)) from error
        media: dict[str, Any] = {
            "URL": stored.url,
            "directPath": stored.DirectPath,
            "mediaKey": stored.MediaKey,
            "fileSHA256": stored.FileSHA256,
            "fileEncSHA256": stored.FileEncSHA256,
            "fileLength": stored.FileLength,
            "mimetype": file.media_type,
            "contextInfo": self._quotes.get((conversation_id, reply_to or "")),
        }
        parts: dict[str, Any] = {f"{kind}Message": media | _kind_specific_fields(kind, file, caption)}
        return await self._send(conversation_id, Message(**parts))

    async def send_poll(self, conversation_id: str, poll: Poll, *, key: str) -> str:
        if utf16_length(poll.question) > LONGEST_POLL_QUESTION:
            raise PlatformRefused("the poll's question is too long")
        options = [PollCreationMessage.Option(optionName=label) for label in poll.options.values()]
        creation = PollCreationMessage(name=poll.question, options=options, selectableOptionsCount=poll.most_choices)
        secret = MessageContextInfo(messageSecret=secrets.token_bytes(32))  # votes are encrypted with it
        return await self._send(conversation_id, Message(pollCreationMessage=creation, messageContextInfo=secret))

    def option_key(self, number: int, label: str) -> str:
        return option_key(label)

    async def react(self, conversation_id: str, message_id: str, author_id: str, emoji: str) -> None:
        chat = address_of(conversation_id)
        key = MessageKey(remoteJID=chat, fromMe=author_id == SELF_ID, ID=message_id)
        if is_group(chat) and not key.fromMe:
            quote = self._quotes.get((conversation_id, message_id))  # it has the address that they wrote from
            key.participant = quote.participant if quote else address_of(author_id)
        reaction = ReactionMessage(key=key, text=emoji, senderTimestampMS=time.time_ns() // 1_000_000)
        await self._send(conversation_id, Message(reactionMessage=reaction))

    async def _send(self, conversation_id: str, message: Message) -> str:
        chat = to_jid(address_of(conversation_id))
        return await self._send_paced(conversation_id, lambda client: client.send_message(chat, message))


def _kind_specific_fields(kind: str, file: OutgoingFile, caption: str) -> dict[str, object]:
    if kind == "document":
        return {"fileName": file.name, "caption": caption or None}
    if kind in ("image", "video"):
        return {"caption": caption or None}
    if not is_voice_note(file):
        return {}
    last_page = file.data.rfind(b"OggS\0")  # its header counts the samples up to its end
    samples = int.from_bytes(file.data[last_page + 6 : last_page + 14], "little", signed=True)
    seconds = min(max(round(samples / OPUS_SAMPLES_A_SECOND), 1), 24 * 60 * 60)
    return {"PTT": True, "mimetype": "audio/ogg; codecs=opus", "seconds": seconds}
