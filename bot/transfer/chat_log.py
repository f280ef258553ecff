"""Makes a format's reader of a function that yields plain messages, which is all that a plugin has to write."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import BinaryIO

from bot.core.clock import to_milliseconds
from bot.core.log import Log
from bot.core.messages import ChannelInfo, ChatWorkspace, IncomingMessage, MessageExtra
from bot.transfer.reader import DETACHED, ImportItem, ImportNotice, ImportRow
from locales import Refusal
from repositories.db.database import StorageError, storable
from repositories.records import AuthorKind, Member, ReactionKind

log = Log(__name__)


@dataclass(frozen=True, slots=True)
class ImportedChat:
    """The chat that imported messages were written in."""

    id: str  # the service's own, without a platform's name before it
    name: str
    is_private: bool = False  # not everyone in the group may read it
    is_direct: bool = False  # it is between two people
    is_detached: bool = False  # the bot can never be in it, so its id is kept apart from those of live chats
    parent: "ImportedChat | None" = None  # of a topic, which has its readers. Its id is the parent's, a colon and more

    def conversation_id(self, platform: str) -> str:
        """Return the id that it has in Kith."""
        return storable(f"{platform.removesuffix(DETACHED) + DETACHED if self.is_detached else platform}:{self.id}")


@dataclass(frozen=True, slots=True)
class ImportedReaction:
    """An emoji on an imported message: one person's, or that of so many whom the file does not name."""

    emoji: str
    author_id: str | None = None
    count: int = 1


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
    edited_at: datetime | None = None
    expires_at: datetime | None = None  # of a disappearing message
    extras: Sequence[MessageExtra] = ()  # its files, stickers and the like, each stored as a line after the text
    reactions: Sequence[ImportedReaction] = ()


ReadFunction = Callable[[BinaryIO], Iterable[ImportedMessage]]


@dataclass(frozen=True)
class ChatLogReader:
    """An `ImportFormatReader` of two functions. Whatever goes wrong in them refuses only the one file."""

    platform: str
    sniff: Callable[[bytes], object]
    messages: Callable[[BinaryIO], Iterable[ImportedMessage | ImportNotice]]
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
                if isinstance(message, ImportNotice):
                    yield message
                    continue
                for chat in (message.chat.parent, message.chat):
                    if chat and chat not in channels:
                        yield channels.setdefault(chat, self._channel(chat))
                if message.sent_at != moment:
                    moment, repeats = message.sent_at, Counter()
                yield (incoming := self._incoming(message, channels[message.chat], repeats))
                yield from (self._reaction(each, incoming) for each in message.reactions)
                count += 1
        except (Refusal, StorageError):
            raise
        except Exception as error:
            # Its words may quote the file or name a path, so they reach neither the chat nor the usual log.
            log.debug("format_not_read", platform=self.platform, cause=repr(error))
            raise Refusal("transfer.plugin_failed", number=count + 1, error=type(error).__name__) from error

    def _channel(self, chat: ImportedChat) -> ChannelInfo:
        chat_id, home = chat.conversation_id(self.platform), chat.parent or chat
        workspace = ChatWorkspace(home.conversation_id(self.platform), storable(home.name))
        parent_id = workspace.id if chat.parent else None
        is_public = not (chat.is_private or home.is_private)
        return ChannelInfo(chat_id, storable(chat.name), workspace, is_public, chat.is_direct, parent_id, parent_id)

    def _incoming(self, message: ImportedMessage, channel: ChannelInfo, repeats: Counter[str]) -> IncomingMessage:
        """`repeats` counts the equal messages of one moment, so that a second "ok" is not taken for the first."""
        kind = AuthorKind.BOT if message.is_from_a_bot else AuthorKind.PERSON
        author = Member(self._qualified(message.author_id or message.author), storable(message.author), kind)
        text, message_id = storable(message.text), message.id
        if message_id is None:
            # By the time as written, so that a change of the group's zone does not make it another message.
            repeats[content := f"{message.sent_at.isoformat()} {channel.id} {author.id} {text}"] += 1
            message_id = hashlib.sha256(f"{repeats[content]} {content}".encode()).hexdigest()[:24]
        reply_to = None if message.reply_to is None else storable(str(message.reply_to))
        return IncomingMessage(
            channel,
            storable(str(message_id)),
            author,
            text,
            self._time(message.sent_at),
            extras=tuple(message.extras),
            reply_to=reply_to,
            edited_at=self._time(message.edited_at) if message.edited_at else 0,
            expires_at=self._time(message.expires_at) if message.expires_at else None,
        )

    def _reaction(self, reaction: ImportedReaction, message: IncomingMessage) -> ImportRow:
        """It is dated like its message, so that it stays out if its author has been erased since."""
        fields = {
            "conversation_id": message.channel.id,
            "message": message.id,
            "kind": ReactionKind.EMOJI.value,
            "member_id": self._qualified(reaction.author_id) if reaction.author_id else "",
            "choice": storable(reaction.emoji),
            "weight": int(reaction.count),
            "reacted_at": message.sent_at,
        }
        return ImportRow("reactions", fields, message.id, is_trusted=True)

    def _time(self, moment: datetime) -> int:
        return to_milliseconds(moment.replace(tzinfo=moment.tzinfo or self.zone))

    def _qualified(self, own_id: str) -> str:
        return storable(f"{self.platform}:{own_id}")
