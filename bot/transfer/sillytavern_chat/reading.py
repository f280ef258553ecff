"""Reads a chat into records."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import BinaryIO

from bot.config.recaps import MESSAGE_RECAPS
from bot.core.messages import Home, Place
from bot.core.transcript import plain_name
from bot.transfer.json_stream import peek_text
from bot.transfer.reader import Found, Record, Remark
from bot.transfer.sillytavern_chat import auto_recap
from bot.transfer.sillytavern_chat.kept import KITH, as_object, pack
from bot.transfer.sillytavern_chat.lines import Json, Line, Post
from bot.transfer.sillytavern_chat.outline import Outline, outline, posts
from bot.transfer.sillytavern_chat.scenes import SceneRecords
from bot.transfer.sillytavern_chat.times import parse_time
from bot.transfer.sillytavern_chat.versions import Version, split
from repositories.archive.table import Fields
from repositories.database import storable
from repositories.identities import NAME_ONLY
from repositories.records import SELF_ID, AuthorKind
from repositories.story import digest

FORMAT = "sillytavern-chat"
PLACE_PREFIX = "sillytavern:"
HIDDEN = "sillytavern"  # hides a message that SillyTavern kept from its model
SIGNATURE = re.compile(r'\s*\{[^\n\r]*?(?<!\\)"(?:chat_metadata|character_name|is_user)"\s*:')


@dataclass(frozen=True)
class SillyTavernChat:
    zone: tzinfo

    @property
    def name(self) -> str:
        return FORMAT

    def recognises(self, head: bytes) -> bool:
        return bool(SIGNATURE.match(peek_text(head)))

    def read(self, file: BinaryIO) -> Iterator[Found]:
        chat = outline(file, self.zone)
        if not chat.ids:
            return
        place_id, title = f"{PLACE_PREFIX}{chat.id}", plain_name(chat.character or "SillyTavern")
        yield Place(place_id, title, Home(place_id, title), is_public=True)
        records = _Records(chat, place_id, self.zone, SceneRecords(place_id))
        for index, (line, post) in enumerate(posts(file)):
            yield from records.of(index, line, post)
        yield from chat.remarks
        if records.noted["recaps"]:
            yield Record("settings", {"conversation_id": place_id, "key": MESSAGE_RECAPS.key, "value": True}, title)
        yield from (Remark(f"sillytavern.{key}", {"count": count}) for key, count in records.noted.items() if count)


@dataclass
class _Records:
    chat: Outline
    conversation_id: str
    zone: tzinfo
    scenes: SceneRecords
    noted: Counter[str] = field(default_factory=Counter)  # by the key of a remark
    _authors: set[str] = field(default_factory=set)

    def of(self, index: int, line: Line, post: Post) -> Iterator[Record]:
        versions, active = split(line.fields, post)
        if index == self.chat.keeper and self.chat.header:
            versions[0].kept["header"] = self.chat.header
        author, where = self._author(post), line.where
        yield from self._introduce(author, where)
        marks = as_object(versions[active].extra.get(auto_recap.NAMESPACE))
        is_hidden = bool(post.is_system or marks.get(auto_recap.SYSTEM_MEMORY))
        self.noted["hidden"] += is_hidden
        message: Fields = {
            "conversation_id": self.conversation_id,
            "platform_id": self.chat.ids[index],
            "author_id": author["id"],
            "text": storable(post.mes),
            "sent_at": self.chat.times[index],
            "swipe": active,
            "hidden_by": HIDDEN if is_hidden else None,
        }
        yield Record("messages", message, where)
        self.scenes.see(message)
        owner = {"conversation_id": self.conversation_id, "message": message["platform_id"]}
        if marks.get(auto_recap.CHECKED):
            yield Record("break_checks", owner, where)
        for position, version in enumerate(versions):
            if post.swipes:
                moment = parse_time(as_object(version.kept.get("info")).get("send_date"), self.zone)
                swipe = {"text": storable(version.text), "created_at": moment.at if moment else message["sent_at"]}
                yield Record("swipes", owner | swipe | {"position": position}, where)
            ends_at = message["sent_at"] if position == active else None
            yield from self._details(version, owner | {"swipe": position}, ends_at, where)

    def _details(self, version: Version, owner: Fields, ends_at: int | None, where: str) -> Iterator[Record]:
        """Only the active version, which comes with `ends_at`, can end a scene."""
        extra = version.extra
        if values := as_object(extra.get(auto_recap.NAMESPACE)):
            if recap := auto_recap.take_recap(values):
                self.noted["recaps"] += bool(recap["text"])
                yield Record("message_recaps", owner | recap, where)
            if ends_at is not None and (ending := auto_recap.take_break(values, ends_at)):
                yield from self._introduce(_member(SELF_ID, self.chat.character or "", AuthorKind.SELF), where)
                yield from self.scenes.end(ending, where)
            extra = extra | {auto_recap.NAMESPACE: values}
        migrated = as_object(as_object(extra.get(KITH)).get("migrations"))
        for namespace, entries in pack(version.kept, extra).items():
            data = {"namespace": namespace, "entries": entries, "version": migrated.get(namespace, 0)}
            yield Record("message_data", owner | data, where)

    def _author(self, post: Post) -> Json:
        if post.is_user:
            return _member(f"{NAME_ONLY}{digest(post.name)}", post.name, AuthorKind.PERSON)
        if post.name == self.chat.character:
            return _member(SELF_ID, post.name, AuthorKind.SELF)
        return _member(f"{PLACE_PREFIX}{digest(post.name)}", post.name, AuthorKind.BOT)

    def _introduce(self, member: Json, where: str) -> Iterator[Record]:
        if member["id"] not in self._authors:
            self._authors.add(member["id"])
            yield Record("members", member, where)


def _member(member_id: str, name: str, kind: AuthorKind) -> Json:
    return {"id": member_id, "name": storable(name), "kind": kind.value}
