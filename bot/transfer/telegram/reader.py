"""Reads an export into the messages that the live bot would have stored, each in its chat or topic."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import BinaryIO, NamedTuple

from bot.core.clock import MINUTE, SECOND, to_milliseconds
from bot.core.messages import id_by_time
from bot.core.word_matching import to_half_width
from bot.transfer.chat_log import ImportedChat, ImportedMessage, ImportedReaction
from bot.transfer.reader import ImportNotice
from bot.transfer.telegram.chats import ChatOutline, TelegramChat, choose_chats
from bot.transfer.telegram.content import content_of
from bot.transfer.telegram.export_file import open_result, walk_chats
from bot.transfer.telegram.ids import PLATFORM
from bot.transfer.telegram.schema import ExportedMessage
from bot.transfer.validation import ImportOptions
from locales import Refusal
from repositories.transfer.staging import ValidatedLineStore, open_staging

UNSEEN = r"[\s`\u200b\u200e\u200f\u2068\u2069\ufeff]*"
LIKE_A_KEY = re.compile(r"(?!.*://)[!-~]{20,}")
ANSWERED_WITHIN, CONTINUED_WITHIN = 10 * MINUTE, 5 * SECOND


def read_export(file: BinaryIO, options: ImportOptions) -> Iterator[ImportedMessage | ImportNotice]:
    """Read the file twice: to find its chats, and then for the messages of those that are imported."""
    own_id = next((int(each.partition(":")[2]) for each in options.own_ids if each.startswith(f"{PLATFORM}:")), None)
    counts = Counter[str]()
    with open_result(file, options.largest_unpacked) as result, open_staging() as earlier:
        outlines = [ChatOutline.of(each) for each in walk_chats(result)]
        chats = [TelegramChat.of(each, own_id) for each in outlines]
        chosen = {each.where: each for each in choose_chats(chats, options.conversation_ids, options.group_name)}
        counts["other_chats"] = len(chats) - len(chosen)
        for exported in walk_chats(result):
            if chat := chosen.get(exported.where):
                reader = _ChatReader(chat, own_id, options, earlier, counts)
                for position, raw in enumerate(exported.messages):
                    if message := reader.read(raw, f"{exported.where}.messages[{position}]".removeprefix(".")):
                        yield message
    for key, count in (+counts).items():
        yield ImportNotice(f"telegram.{key}", {"count": count, "zone": options.zone})


class _Place(NamedTuple):
    """Where an entry of the file went, for the sake of those that reply to it."""

    id: str | None  # None if it is no message that one could quote
    topic: int | None = None
    is_command: bool = False


@dataclass
class _ChatReader:
    """Converts one chat's entries, in the order of the file."""

    chat: TelegramChat
    own_id: int | None
    options: ImportOptions
    earlier: ValidatedLineStore  # each `_Place` that the entry's number does not imply. On disk, as there are many
    counts: Counter[str]  # by the key of a notice
    _topics: dict[int, ImportedChat] = field(default_factory=dict)
    _second: int = 0
    _in_this_second: Counter[int] = field(default_factory=Counter)  # messages, by sender
    _answerable_until: int = 0
    _lifetime: int = 0  # in seconds, while the chat deletes its messages automatically

    def __post_init__(self) -> None:
        # Any bot's command, in any way that Kith would take for one of its own. A path such as /etc/hosts is none.
        mention = rf"@(?:{re.escape(self.options.bot_name)}|\w+)[,:、：]*"
        self._command = re.compile(rf"{UNSEEN}(?:{mention}{UNSEEN})?/\s*[^\W\d]\w*(?:[\s@`]|$)", re.IGNORECASE)

    def read(self, raw: object, where: str) -> ImportedMessage | None:
        entry = ExportedMessage.read(raw, where)
        parent = self._parent(entry)
        if entry.action or entry.type in ("service", "unsupported"):
            self._note_notice(entry, parent)
            return None
        moment, sender = self._time(entry, where), entry.from_id or self.chat.peer
        place = _Place(self._id(entry, sender, to_milliseconds(moment)), parent.topic, self._is_command(entry, sender))
        if place != (str(entry.id), None, False):
            self.earlier.add(self.chat.where, place._asdict(), [entry.id])
        text, extras = content_of(entry)
        if reason := self._reason_to_leave_out(place, parent, sender, to_milliseconds(moment)):
            self.counts[reason] += 1
            return None
        if not text and not extras:
            self.counts["unsupported"] += 1
            return None
        return ImportedMessage(
            self._topics[place.topic] if place.topic else self.chat.chat,
            entry.sender_name,
            text,
            moment,
            id=place.id,
            author_id=str(sender),
            reply_to=parent.id,
            is_from_a_bot=sender in self.chat.bots,
            edited_at=entry.edited_unixtime or entry.edited,
            expires_at=moment + timedelta(seconds=self._lifetime) if self._lifetime else None,
            extras=extras,
            reactions=tuple(_reactions(entry)),
        )

    def _time(self, entry: ExportedMessage, where: str) -> datetime:
        if entry.date_unixtime:
            return entry.date_unixtime
        if not entry.date:
            raise Refusal("transfer.field.missing", path=f"{where}.date")
        self.counts["local_times"] += not entry.date.tzinfo
        return entry.date.replace(tzinfo=entry.date.tzinfo or self.options.zone).astimezone(UTC)

    def _has_shared_number(self, number: int) -> bool:
        """A supergroup's export begins with its life as a basic group, under negative numbers."""
        return self.chat.shares_numbers and number > 0

    def _id(self, entry: ExportedMessage, sender: int, sent_at: int) -> str:
        if self._has_shared_number(entry.id):
            return str(entry.id)
        if sent_at != self._second:
            self._second, self._in_this_second = sent_at, Counter()
        self._in_this_second[sender] += 1
        return id_by_time(sent_at, f"{PLATFORM}:{sender}", self._in_this_second[sender])

    def _parent(self, entry: ExportedMessage) -> _Place:
        """Find what an entry replies to. That also tells its topic, whose plain messages reply to its beginning."""
        if not (number := entry.reply_to_message_id) or entry.reply_to_peer_id not in (None, self.chat.peer):
            return _Place(None)
        if number not in self._topics and f"{self.chat.conversation_id}:{number}" in self.options.conversation_ids:
            self._add_topic(number, str(number))  # it began before the export does, and keeps the name that it has
        if number in self._topics:
            return _Place(None, number)
        if found := self.earlier.get(self.chat.where, [number]):
            return _Place(**found)
        return _Place(str(number) if self._has_shared_number(number) else None)

    def _note_notice(self, entry: ExportedMessage, parent: _Place) -> None:
        self.counts["unsupported" if entry.type == "unsupported" else "notices"] += 1
        if entry.action == "set_messages_ttl":
            self._lifetime = entry.period
        if entry.action == "topic_created" and self.chat.shares_numbers:
            self._add_topic(entry.id, entry.title or str(entry.id))
        else:
            self.earlier.add(self.chat.where, _Place(None, parent.topic)._asdict(), [entry.id])

    def _add_topic(self, number: int, name: str) -> None:
        self._topics[number] = ImportedChat(f"{self.chat.chat.id}:{number}", name, parent=self.chat.chat)

    def _is_command(self, entry: ExportedMessage, sender: int) -> bool:
        """In its private chat, the bot also takes a model's key that is sent without the command."""
        is_to_the_bot = self.chat.peer == self.own_id != sender
        is_a_key = is_to_the_bot and LIKE_A_KEY.fullmatch(entry.text.strip())
        return bool(is_a_key or self._command.match(to_half_width(entry.text[:200])))

    def _reason_to_leave_out(self, place: _Place, parent: _Place, sender: int, sent_at: int) -> str | None:
        """Leave out commands, and what the bot said other than in reply to talk. Either may hold a secret."""
        if sender != self.own_id:
            self._answerable_until = 0 if place.is_command else sent_at + ANSWERED_WITHIN
            return "commands" if place.is_command else None
        is_talk = not parent.is_command if parent.id else sent_at <= self._answerable_until
        self._answerable_until = sent_at + CONTINUED_WITHIN if is_talk else 0
        return None if is_talk else "commands"


def _reactions(entry: ExportedMessage) -> Iterator[ImportedReaction]:
    """Yield each emoji's people as far as the file names them, and the rest as a count."""
    for reaction in (each for each in entry.reactions if each.emoji):
        named = dict.fromkeys(each.from_id for each in reaction.recent if each.from_id)
        yield from (ImportedReaction(reaction.emoji, str(each)) for each in named)
        if reaction.count > len(named):
            yield ImportedReaction(reaction.emoji, count=reaction.count - len(named))
