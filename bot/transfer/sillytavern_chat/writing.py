"""Writes one conversation as a chat file."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

import orjson

from bot.transfer.archive.writing import TooLarge
from bot.transfer.sillytavern_chat import auto_recap
from bot.transfer.sillytavern_chat.auto_recap import Break, SceneRecap
from bot.transfer.sillytavern_chat.kept import KITH, as_object, unpack
from bot.transfer.sillytavern_chat.lines import Json
from bot.transfer.sillytavern_chat.reading import HIDDEN
from bot.transfer.sillytavern_chat.times import write_time
from bot.transfer.sillytavern_chat.versions import Version, join
from locales import Refusal
from repositories.archive.selection import Selection, Sight
from repositories.archive.table import Fields, Part, Table
from repositories.audience import Audience
from repositories.records import SELF_ID, AuthorKind
from repositories.storage import GroupStore
from repositories.story import Recap, Story

# The tables that are needed, and the field by which their lines are looked up.
LOOKED_UP_BY = {
    "members": "id",
    "messages": "conversation_id",
    "scenes": "end",
    "recaps": "scene_id",
    **dict.fromkeys(("swipes", "message_data", "message_recaps", "break_checks"), "message"),
}
Rows = defaultdict[tuple[str, object], list[Fields]]


@dataclass(frozen=True)
class ChatExporter:
    store: GroupStore
    conversation_id: str
    bot_name: str
    largest: int | None = None  # bytes, beyond which it gives up with `TooLarge`

    async def write(self, file: IO[bytes], now: int) -> dict[str, int]:
        """Return how many messages it has."""
        rows, story = await self._read(), await self.store.recaps.story(Audience(self.conversation_id))
        return {"messages": await asyncio.to_thread(self._write, _Chat(rows, story, self.bot_name), file)}

    async def _read(self) -> Rows:
        rows, size = Rows(list), 0

        def take(table: Table, lines: Sequence[Fields]) -> None:
            nonlocal size
            if by := LOOKED_UP_BY.get(table.name):
                for line in lines:
                    rows[table.name, line[by]].append(line)
            if table.name == "messages":
                self._require_room(size := size + len(orjson.dumps(lines)) // 2)

        parts = frozenset({Part.TIMELINE, Part.MEMORIES})
        await self.store.exports.read(Selection(parts, Sight({self.conversation_id})), take)
        return rows

    def _write(self, chat: "_Chat", file: IO[bytes]) -> int:
        if not (lines := list(chat.lines(self.conversation_id))):
            raise Refusal("sillytavern_chat.nothing")
        for line in [chat.header or _header(lines, self.bot_name), *lines]:
            file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
            self._require_room(file.tell())
        return len(lines)

    def _require_room(self, size: int) -> None:
        if self.largest is not None and size > self.largest:
            raise TooLarge(self.largest)


@dataclass
class _Chat:
    rows: Rows
    story: Story
    character: str  # the bot's name, until an imported message gives it another
    header: Json = field(default_factory=dict)  # the imported one, once `lines` has passed it

    def lines(self, conversation_id: str) -> Iterator[Json]:
        for message in self.rows["messages", conversation_id]:
            is_there = message["text"] or self._of("message_data", message)
            if is_there and message["hidden_by"] in (None, HIDDEN):
                yield self._line(message)

    def _line(self, message: Fields) -> Json:
        only = {"position": message["swipe"], "created_at": message["sent_at"]}
        swipes = sorted(self._of("swipes", message), key=lambda each: each["position"]) or [only]
        active = [each["position"] for each in swipes].index(message["swipe"])
        versions = [self._version(message, each) for each in swipes]
        self.header = self.header or as_object(versions[0].kept.get("header"))
        line = as_object(versions[0].kept.get("line")) or self._own_line(message)
        if message["author_id"] == SELF_ID:
            self.character = line.get("name", self.character)
        return join(line, versions, active, [each["created_at"] for each in swipes])

    def _own_line(self, message: Fields) -> Json:
        [author] = self.rows["members", message["author_id"]]
        return {
            "name": self.character if author["id"] == SELF_ID else author["name"],
            "is_user": author["kind"] == AuthorKind.PERSON,
            "is_system": bool(message["hidden_by"]),
            "send_date": write_time(message["sent_at"]),
        }

    def _version(self, message: Fields, swipe: Fields) -> Version:
        position = swipe["position"]
        data = [each for each in self._of("message_data", message) if each["swipe"] == position]
        kept, extra = unpack({each["namespace"]: each["entries"] for each in data})
        if not kept:
            extra[KITH] = {"id": message["platform_id"]}
        if migrations := {each["namespace"]: each["version"] for each in data if each["version"]}:
            extra[KITH] = as_object(extra.get(KITH)) | {"migrations": migrations}
        values = as_object(extra.get(auto_recap.NAMESPACE))
        recaps = (each for each in self._of("message_recaps", message) if each["swipe"] == position)
        auto_recap.put_recap(values, next((each for each in recaps if not each["is_outdated"]), {}))
        if is_active := position == message["swipe"]:
            auto_recap.put_break(values, self._break(message))
            auto_recap.Flag(auto_recap.CHECKED).write(values, self._of("break_checks", message))
        extra |= {auto_recap.NAMESPACE: values} if values else {}
        return Version(message["text"] if is_active else swipe["text"], extra, kept)

    def _break(self, message: Fields) -> Break | None:
        """If several have come to follow one message, the first: the others' messages are gone."""
        stored = sorted(self.rows.get(("scenes", message["platform_id"]), ()), key=lambda each: each["ended_at"])
        if not (scene := next((each for each in self.story.scenes if stored and each.id == stored[0]["id"]), None)):
            return None
        versions, current = self.story.versions(scene), self.story.current(scene)
        recaps = [self._recap(each) for each in versions] if current else []
        return Break(stored[0], recaps, versions.index(current) if current else 0)

    def _recap(self, recap: Recap) -> SceneRecap:
        rows = (each for each in self.rows["recaps", recap.scene_id] if each["hash"] == recap.hash)
        return SceneRecap(recap.text, recap.created_at, next((each["metadata"] for each in rows), {}))

    def _of(self, table: str, message: Fields) -> list[Fields]:
        return self.rows.get((table, message["platform_id"]), [])


def _header(lines: Sequence[Json], bot_name: str) -> Json:
    names = {bool(line.get("is_user")): line.get("name") for line in reversed(lines)}
    is_own = any(line.get("name") == bot_name for line in lines)
    return {
        "user_name": names.get(True, "User"),
        "character_name": bot_name if is_own else names.get(False, bot_name),
        "create_date": lines[0].get("send_date"),
        "chat_metadata": {},
    }
