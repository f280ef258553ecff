"""Makes a format's reader of a function that yields plain messages, which is all that a plugin has to write."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import BinaryIO

from bot.core.clock import to_milliseconds
from bot.core.log import Log
from bot.core.messages import ChannelInfo, ChatWorkspace, IncomingMessage
from bot.transfer.reader import ImportItem
from locales import Refusal
from repositories.db.database import storable
from repositories.records import AuthorKind, Member

log = Log(__name__)


@dataclass(frozen=True, slots=True)
class ImportedChat:
    """The chat that imported messages were written in."""

    id: str  # the service's own, without a platform's name before it
    name: str
    is_private: bool = False  # not everyone in the group may read it


@dataclass(frozen=True, slots=True)
class ImportedMessage:
    """One message of an imported file. Its ids are the service's own, without a platform's name before them."""

    chat: ImportedChat
    author: str  # their name
    text: str
    sent_at: datetime  # without a zone, it is in the group's
    id: str | None = None  # unique in its chat. Without one, it is known by its time, author and text
    author_id: str | None = None  # without one, they are known by their name
    reply_to: str | None = None
    is_from_a_bot: bool = False


ReadFunction = Callable[[BinaryIO], Iterable[ImportedMessage]]


@dataclass(frozen=True)
class ChatLogReader:
    """An `ImportFormatReader` of two functions. Whatever goes wrong in them refuses only the one file."""

    platform: str
    sniff: Callable[[bytes], object]
    messages: ReadFunction
    zone: tzinfo

    def recognises(self, head: bytes) -> bool:
        try:
            return bool(self.sniff(head))
        except Exception as error:  # as when it decodes another format's bytes
            log.debug("format_not_recognised", platform=self.platform, cause=type(error).__name__)
            return False

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        channels, count = dict[ImportedChat, ChannelInfo](), 0
        moment, repeats = None, Counter[str]()
        try:
            for message in self.messages(file):
                if message.chat not in channels:
                    yield channels.setdefault(message.chat, self._channel(message.chat))
                if message.sent_at != moment:
                    moment, repeats = message.sent_at, Counter()
                yield self._incoming(message, channels[message.chat], repeats)
                count += 1
        except Refusal:
            raise
        except Exception as error:
            # Its words may quote the file or name a path, so they reach neither the chat nor the usual log.
            log.debug("format_not_read", platform=self.platform, cause=repr(error))
            raise Refusal("transfer.plugin_failed", number=count + 1, error=type(error).__name__) from error

    def _channel(self, chat: ImportedChat) -> ChannelInfo:
        chat_id = self._qualified(chat.id)
        return ChannelInfo(
            chat_id, storable(chat.name), ChatWorkspace(chat_id, storable(chat.name)), not chat.is_private
        )

    def _incoming(self, message: ImportedMessage, channel: ChannelInfo, repeats: Counter[str]) -> IncomingMessage:
        """`repeats` counts the equal messages of one moment, so that a second "ok" is not taken for the first."""
        kind = AuthorKind.BOT if message.is_from_a_bot else AuthorKind.PERSON
        author = Member(self._qualified(message.author_id or message.author), storable(message.author), kind)
        sent_at = to_milliseconds(message.sent_at.replace(tzinfo=message.sent_at.tzinfo or self.zone))
        text, message_id = storable(message.text), message.id
        if message_id is None:
            # By the time as written, so that a change of the group's zone does not make it another message.
            repeats[content := f"{message.sent_at.isoformat()} {channel.id} {author.id} {text}"] += 1
            message_id = hashlib.sha256(f"{repeats[content]} {content}".encode()).hexdigest()[:24]
        reply_to = None if message.reply_to is None else storable(str(message.reply_to))
        return IncomingMessage(channel, storable(str(message_id)), author, text, sent_at, reply_to=reply_to)

    def _qualified(self, own_id: str) -> str:
        return storable(f"{self.platform}:{own_id}")
