"""Reads a SillyTavern chat file into rows to import."""

import functools
import re
import reprlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import BinaryIO

from bot.config.message_recaps import MESSAGE_RECAPS
from bot.core.messages import ChannelInfo, ChatWorkspace
from bot.core.transcript import plain_name
from bot.transfer.reader import ImportItem, ImportNotice, ImportRow
from bot.transfer.sillytavern_chat import auto_recap
from bot.transfer.sillytavern_chat.extras import KITH, as_object, pack
from bot.transfer.sillytavern_chat.ids import CHANNEL_PREFIX
from bot.transfer.sillytavern_chat.lines import ChatFileLine, Json, SillyTavernMessage
from bot.transfer.sillytavern_chat.outline import ChatFileOutline, message_lines, read_outline
from bot.transfer.sillytavern_chat.scene_extras import take_scene_extras
from bot.transfer.sillytavern_chat.scenes import SceneRowBuilder
from bot.transfer.sillytavern_chat.swipes import SillyTavernSwipe, split_swipes
from bot.transfer.sillytavern_chat.times import parse_time
from locales import Refusal
from repositories.db.database import storable
from repositories.groups.identities import NAME_ONLY
from repositories.memory.story import digest
from repositories.records import SELF_ID, AuthorKind, Member
from repositories.transfer.archive.table import ArchiveLine
from tools.decoding import peek_text

HIDDEN = "sillytavern"  # hides a message that SillyTavern kept from its model
SIGNATURE = re.compile(r'\s*\{[^\n\r]*?(?<!\\)"(?:chat_metadata|character_name|is_user)"\s*:')


@dataclass(frozen=True)
class SillyTavernChatReader:
    """Reads SillyTavern's JSON Lines into messages, with their swipes, recaps, scenes and extension data."""

    zone: tzinfo

    def recognises(self, head: bytes) -> bool:
        return bool(SIGNATURE.match(peek_text(head)))

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        chat = read_outline(file, self.zone)
        if not chat.ids:
            return
        channel_id, title = f"{CHANNEL_PREFIX}{chat.id}", plain_name(chat.character or "SillyTavern")
        yield ChannelInfo(channel_id, title, ChatWorkspace(channel_id, title), is_public=True)
        rows = _RowBuilder(chat, channel_id, self.zone, SceneRowBuilder(channel_id, chat))
        for index, line in enumerate(message_lines(file)):
            yield from rows.of(index, line, line.as_message())
        yield from chat.notices
        if rows.noted["recaps"]:
            yield ImportRow(
                "settings", {"conversation_id": channel_id, "key": MESSAGE_RECAPS.key, "value": True}, title
            )
        yield from (ImportNotice(f"sillytavern.{key}", {"count": count}) for key, count in rows.noted.items() if count)


@dataclass
class _RowBuilder:
    """Turns each message of a chat file into the rows that store it."""

    chat: ChatFileOutline
    conversation_id: str
    zone: tzinfo
    scenes: SceneRowBuilder
    noted: Counter[str] = field(default_factory=Counter)  # by the key of a notice
    _authors: set[str] = field(default_factory=set)
    _last_user_message: ArchiveLine | None = None  # the player's latest message

    def of(self, index: int, line: ChatFileLine, parsed: SillyTavernMessage) -> Iterator[ImportRow]:
        versions, active = split_swipes(line.fields, parsed)
        if index == self.chat.header_index and self.chat.header:
            versions[0].kept["header"] = self.chat.header
        author, where = _author(parsed.name, parsed.is_user, self.chat.character), line.where
        yield from self._member_row(author, where)
        marks = as_object(versions[active].extra.get(auto_recap.NAMESPACE))
        is_hidden = bool(parsed.is_system or marks.get(auto_recap.SYSTEM_MEMORY))
        self.noted["hidden"] += is_hidden
        message: ArchiveLine = {
            "conversation_id": self.conversation_id,
            "platform_id": self.chat.ids[index],
            "author_id": author.id,
            "text": storable(parsed.mes),
            "sent_at": self.chat.times[index],
            "swipe": active,
            "hidden_by": HIDDEN if is_hidden else None,
        }
        yield ImportRow("messages", message, where, is_trusted=True)
        self.scenes.see(message)
        self._last_user_message = message if parsed.is_user else self._last_user_message
        if marks.get(auto_recap.CHECKED):
            yield _detail("break_checks", message, {}, where)
        for position, version in enumerate(versions):
            if len(versions) > 1:
                timestamp = parse_time(as_object(version.kept.get("info")).get("send_date"), self.zone)
                swipe = {
                    "text": storable(version.text),
                    "created_at": timestamp.at if timestamp else message["sent_at"],
                }
                yield _detail("swipes", message, swipe | {"position": position}, where)
            if version.extra.get(auto_recap.NAMESPACE):
                yield from self._recaps(message, position, version.extra, where)
        yield from self._data(message, versions, where)

    def _data(self, message: ArchiveLine, versions: Sequence[SillyTavernSwipe], where: str) -> Iterator[ImportRow]:
        if self._last_user_message and self._last_user_message is not message:
            for namespace, entries in take_scene_extras(message["platform_id"], versions).items():
                yield _detail(
                    "message_data", self._last_user_message, {"namespace": namespace, "entries": entries}, where
                )
        for position, version in enumerate(versions):
            migrated = as_object(as_object(version.extra.get(KITH)).get("migrations"))
            for namespace, entries in pack(version.kept, version.extra).items():
                data = {"swipe": position, "namespace": namespace, "entries": entries}
                if namespace in migrated:
                    data["version"] = _count(migrated[namespace], where)
                yield _detail("message_data", message, data, where)

    def _recaps(self, message: ArchiveLine, position: int, extra: Json, where: str) -> Iterator[ImportRow]:
        """Take the recaps out of a swipe's `extra`, and yield their rows. Only the active swipe can end a scene."""
        if not (values := as_object(extra[auto_recap.NAMESPACE])):
            return
        extra[auto_recap.NAMESPACE] = values
        if recap := auto_recap.take_recap(values):
            self.noted["recaps"] += bool(recap["text"])
            yield _detail("message_recaps", message, recap | {"swipe": position}, where)
        if position == message["swipe"] and (scene_break := auto_recap.take_break(values, message["sent_at"])):
            yield from self._member_row(Member(SELF_ID, self.chat.character or "", AuthorKind.SELF), where)
            yield from self.scenes.end(
                scene_break, self._last_user_message["author_id"] if self._last_user_message else None, where
            )

    def _member_row(self, member: Member, where: str) -> Iterator[ImportRow]:
        if member.id not in self._authors:
            self._authors.add(member.id)
            yield ImportRow(
                "members", {"id": member.id, "name": storable(member.name), "kind": member.kind.value}, where
            )


def _detail(table: str, message: ArchiveLine, fields: ArchiveLine, where: str) -> ImportRow:
    owner = {"conversation_id": message["conversation_id"], "message": message["platform_id"]}
    return ImportRow(table, owner | fields, where, is_trusted=True)


def _count(given: object, where: str) -> int:
    if type(given) is not int or not 0 <= given < 2**31:
        raise Refusal("transfer.field.type", path=f"{where}: extra.{KITH}", value=reprlib.repr(given))
    return given


@functools.lru_cache(maxsize=64)
def _author(name: str, is_user: bool, character: str | None) -> Member:
    if is_user:
        return Member(f"{NAME_ONLY}{digest(name)}", name, AuthorKind.PERSON)
    if name == character:
        return Member(SELF_ID, name, AuthorKind.SELF)
    return Member(f"{CHANNEL_PREFIX}{digest(name)}", name, AuthorKind.BOT)
