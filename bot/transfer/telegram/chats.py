"""Works out which conversation each chat of an export is, and which of a whole account's belong to the group."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.core.lenient_model import LenientModel
from bot.transfer.chat_log import ImportedChat
from bot.transfer.telegram.export_file import ExportedChat
from bot.transfer.telegram.ids import PLATFORM, bot_api_id, is_telegram
from bot.transfer.telegram.schema import DELETED_ACCOUNT, OLD_KIND_BIT, Number, Text, has_old_ids, peer_id, sender_of
from locales import Refusal

SAVED_MESSAGES = "Saved Messages"  # as Telegram shows the chat with oneself. The file has no name for it
PEER_KINDS = {
    "private_group": "chat",
    **dict.fromkeys(("private_supergroup", "public_supergroup", "private_channel", "public_channel"), "channel"),
}


class _ChatFields(LenientModel):
    type: str
    id: Number
    name: Text = ""


@dataclass
class ChatOutline:
    """What a first pass finds out about a chat, before any of its messages is imported."""

    where: str
    fields: dict[str, Any]
    first_senders: list[int] = field(default_factory=list)  # two at most: the ends of a private chat
    bots: set[int] = field(default_factory=set)
    has_old_ids: bool = False

    @classmethod
    def of(cls, chat: ExportedChat) -> "ChatOutline":
        outline = cls(chat.where, chat.fields)
        for message in chat.messages:
            if isinstance(message, dict):
                with contextlib.suppress(ValueError):  # the second pass reports it, if the chat is imported
                    outline._note(message)
        return outline

    def _note(self, message: dict[str, Any]) -> None:
        # The file does not say who is a bot, but only a bot can put buttons under a message of its own.
        is_a_bot = "inline_bot_buttons" in message and not message.keys() & {"via_bot", "forwarded_from"}
        if is_a_bot or len(self.first_senders) < 2:
            self.has_old_ids |= has_old_ids(message)
            if (sender := peer_id(sender_of(message))) not in self.first_senders and len(self.first_senders) < 2:
                self.first_senders.append(sender)
            if is_a_bot and sender > 0:
                self.bots.add(sender)


@dataclass(frozen=True)
class TelegramChat:
    """A chat of an export, under the id that it has in Kith."""

    where: str
    chat: ImportedChat
    peer: int  # the Bot API's id of the group, or of the other end of a private chat
    shares_numbers: bool
    bots: Collection[int]

    @classmethod
    def of(cls, outline: ChatOutline, own_id: int | None) -> "TelegramChat":
        fields = _ChatFields.read(outline.fields, outline.where)
        kind = PEER_KINDS.get(fields.type, "user")
        peer = bot_api_id(kind, fields.id % (1 << OLD_KIND_BIT) if outline.has_old_ids else fields.id)
        name = fields.name or (SAVED_MESSAGES if fields.type == "saved_messages" else DELETED_ACCOUNT)
        exporter = next((each for each in outline.first_senders if each != peer), None)
        if kind != "user":
            chat = ImportedChat(str(peer), fields.name or str(peer))
        elif peer == own_id and exporter:  # to the bot, a private chat has the id of the person
            chat = ImportedChat(str(exporter), name, is_private=True, is_direct=True)
        else:  # under the other person's id it would join their chat with the bot
            ends = "+".join(map(str, sorted({peer, exporter or peer})))
            chat = ImportedChat(ends, name, is_private=True, is_direct=True, is_detached=True)
        bots = outline.bots | ({peer} if fields.type == "bot_chat" else set())
        return cls(outline.where, chat, peer, kind == "channel", bots)

    @property
    def conversation_id(self) -> str:
        return self.chat.conversation_id(PLATFORM)


def choose_chats(chats: Sequence[TelegramChat], known_ids: Collection[str], group_name: str) -> list[TelegramChat]:
    """Return the chats to import. Those of a whole account are other people's, unless the group has them already.

    A group that has no conversation yet takes the one group chat that it is named after.
    """
    if not chats:
        raise Refusal("telegram_export.no_chat")
    if not chats[0].where:
        return list(chats)
    known = {each.partition(":")[2] for each in known_ids if is_telegram(each)}
    if ours := [each for each in chats if each.chat.id in known]:
        return ours
    groups = (each for each in chats if not each.chat.is_private)
    namesakes = [each for each in groups if each.chat.name.casefold() == group_name.casefold()]
    if known_ids or len(namesakes) != 1:
        raise Refusal("telegram_export.whole_account")
    return namesakes
