"""Writes one conversation as a SillyTavern chat file."""

import asyncio
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

import orjson

from bot.transfer.archive.exporter import ExportResult, ExportTooLarge
from bot.transfer.sillytavern_chat import auto_recap
from bot.transfer.sillytavern_chat.auto_recap import SceneBreak, SceneRecapVersion
from bot.transfer.sillytavern_chat.extras import KITH, as_object, unpack
from bot.transfer.sillytavern_chat.lines import Json
from bot.transfer.sillytavern_chat.reader import HIDDEN
from bot.transfer.sillytavern_chat.scene_extras import SCENE_EXTRAS_PREFIX, restore_scene_extras
from bot.transfer.sillytavern_chat.swipes import SillyTavernSwipe, join_swipes
from bot.transfer.sillytavern_chat.times import write_time
from locales import Refusal
from repositories.memory.story import ConversationStory, StoryRecap
from repositories.messages.rewinds import Rewind
from repositories.personas.player_characters import Cast
from repositories.records import SELF_ID, AuthorKind
from repositories.storage import GroupStore
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import BY_NAME, MESSAGES

# The tables that are needed, and the field by which their lines are looked up.
LOOKUP_TABLES = {BY_NAME[name]: by for name, by in {"members": "id", "scenes": "end", "recaps": "scene_id"}.items()}
DETAILS = [BY_NAME[name] for name in ("swipes", "message_data", "message_recaps", "break_checks")]
Rows = defaultdict[tuple[str, object], list[ArchiveLine]]


@dataclass(frozen=True)
class SillyTavernChatExporter:
    """Writes one conversation as JSON Lines for SillyTavern, with its swipes, recaps and scene breaks."""

    store: GroupStore
    conversation_id: str
    bot_name: str
    largest: int | None = None  # bytes, beyond which it gives up with `ExportTooLarge`
    on_progress: Callable[[int], None] = lambda count: None  # told of every so many messages, on another thread

    async def write(self, file: IO[bytes], now: int) -> ExportResult:
        story = await self.store.scene_recaps.story(await self.store.audiences.of(self.conversation_id))
        cast = await self.store.player_characters.cast(self.conversation_id)
        rewinds = await self.store.rewinds.in_force(self.conversation_id)
        chat, header_builder = _LineBuilder(story, cast, rewinds, self.bot_name), _HeaderBuilder(self.bot_name)
        with tempfile.TemporaryFile() as body:  # the header comes first, but is known last

            def take(table: ArchiveTable, lines: Sequence[ArchiveLine]) -> None:
                for line in chat.take(table, lines):
                    header_builder.see(line)
                    body.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
                self._require_room(body.tell())
                self.on_progress(len(lines) if table is MESSAGES else 0)

            await self.store.exports.read_timeline(self.conversation_id, list(LOOKUP_TABLES), DETAILS, take)
            if not header_builder.lines:
                raise Refusal("sillytavern_chat.nothing")
            file.write(orjson.dumps(chat.header or header_builder.header(), option=orjson.OPT_APPEND_NEWLINE))
            body.seek(0)
            await asyncio.to_thread(shutil.copyfileobj, body, file)
        self._require_room(file.tell())
        return ExportResult({"messages": header_builder.lines})

    def _require_room(self, size: int) -> None:
        if self.largest is not None and size > self.largest:
            raise ExportTooLarge(self.largest)


@dataclass
class _HeaderBuilder:
    """Makes the header of a chat that was imported without one, or not at all."""

    bot_name: str
    lines: int = 0
    _began: object = None
    _names: dict[bool, object] = field(default_factory=dict)  # by `is_user`

    def see(self, line: Json) -> None:
        self.lines, self._began = self.lines + 1, self._began or line.get("send_date")
        self._names.setdefault(bool(line.get("is_user")), line.get("name"))
        if line.get("name") == self.bot_name:
            self._names[False] = self.bot_name

    def header(self) -> Json:
        return {
            "user_name": self._names.get(True, "User"),
            "character_name": self._names.get(False, self.bot_name),
            "create_date": self._began,
            "chat_metadata": {},
        }


@dataclass
class _LineBuilder:
    """Turns pages of stored rows into the lines of a chat file."""

    story: ConversationStory
    cast: Cast
    rewinds: Sequence[Rewind]
    character: str  # the bot's name, until an imported message gives it another
    header: Json = field(default_factory=dict)  # the imported one, once it has gone by
    rows: Rows = field(default_factory=lambda: Rows(list))
    _details: Rows = field(default_factory=lambda: Rows(list))  # of the page of messages that comes next
    _scene_extras: dict[str, Json] = field(default_factory=dict)  # with the latest message that has any

    def take(self, table: ArchiveTable, lines: Sequence[ArchiveLine]) -> Iterator[Json]:
        """Yield the chat's lines for a page of messages. Rows of any other table are kept for the messages to come."""
        if table is not MESSAGES:
            kept, by = (self.rows, LOOKUP_TABLES[table]) if table in LOOKUP_TABLES else (self._details, "message")
            for line in lines:
                kept[table.name, line[by]].append(line)
            return
        for message in lines:
            data = self._of("message_data", message)
            scene_extras = {
                each["namespace"]: each["entries"] for each in data if each["namespace"].startswith(SCENE_EXTRAS_PREFIX)
            }
            self._scene_extras = scene_extras or self._scene_extras
            if (message["text"] or data) and self._is_in_story(message):
                yield self._line(message)
        self._details.clear()

    def _is_in_story(self, message: ArchiveLine) -> bool:
        """A message that was hidden in SillyTavern goes back there, unless a rewind has gone back past it."""
        if message["hidden_by"] == HIDDEN:
            return not any(each.since < message["sent_at"] <= each.until for each in self.rewinds)
        return message["hidden_by"] is None

    def _line(self, message: ArchiveLine) -> Json:
        swipes = self._of("swipes", message) or [{"position": message["swipe"], "created_at": message["sent_at"]}]
        active = [each["position"] for each in swipes].index(message["swipe"])
        versions = [self._version(message, each) for each in swipes]
        restore_scene_extras(message["platform_id"], versions, self._scene_extras)
        for swipe, version in zip(swipes, versions, strict=True):
            self._put_recaps(message, swipe["position"], version.extra)
        self.header = self.header or as_object(versions[0].kept.get("header"))
        line = as_object(versions[0].kept.get("line")) or self._own_line(message)
        if message["author_id"] == SELF_ID and not message["persona_name"]:
            self.character = line.get("name", self.character)
        return join_swipes(line, versions, active, [each["created_at"] for each in swipes])

    def _own_line(self, message: ArchiveLine) -> Json:
        [author] = self.rows["members", message["author_id"]]
        played = self.cast.of(author["id"], message["sent_at"])
        name = played.name if played else author["name"]
        return {
            "name": message["persona_name"] or (self.character if author["id"] == SELF_ID else name),
            "is_user": author["kind"] == AuthorKind.PERSON,
            "is_system": bool(message["hidden_by"]),
            "send_date": write_time(message["sent_at"]),
        }

    def _version(self, message: ArchiveLine, swipe: ArchiveLine) -> SillyTavernSwipe:
        position = swipe["position"]
        data = [each for each in self._of("message_data", message) if each["swipe"] == position]
        kept, extra = unpack({each["namespace"]: each["entries"] for each in data})
        if not kept:
            extra[KITH] = {"id": message["platform_id"]}
        if migrations := {each["namespace"]: each["version"] for each in data if each["version"]}:
            extra[KITH] = as_object(extra.get(KITH)) | {"migrations": migrations}
        return SillyTavernSwipe(message["text"] if position == message["swipe"] else swipe["text"], extra, kept)

    def _put_recaps(self, message: ArchiveLine, position: int, extra: Json) -> None:
        values = as_object(extra.get(auto_recap.NAMESPACE))
        recaps = (each for each in self._of("message_recaps", message) if each["swipe"] == position)
        auto_recap.put_recap(values, next((each for each in recaps if not each["is_outdated"]), {}))
        if position == message["swipe"]:
            auto_recap.put_break(values, self._break(message))
            auto_recap.AutoRecapFlag(auto_recap.CHECKED).write(values, self._of("break_checks", message))
        extra |= {auto_recap.NAMESPACE: values} if values else {}

    def _break(self, message: ArchiveLine) -> SceneBreak | None:
        """Return the scene break after a message.

        If several have come to follow it, the first counts: the others' messages are gone.
        """
        stored = sorted(self.rows.get(("scenes", message["platform_id"]), ()), key=lambda each: each["ended_at"])
        if not (scene := next((each for each in self.story.scenes if stored and each.id == stored[0]["id"]), None)):
            return None
        versions, current = self.story.versions(scene), self.story.current(scene)
        recaps = [self._recap(each) for each in versions] if current else []
        return SceneBreak(stored[0], recaps, versions.index(current) if current else 0)

    def _recap(self, recap: StoryRecap) -> SceneRecapVersion:
        rows = (each for each in self.rows["recaps", recap.scene_id] if each["hash"] == recap.hash)
        return SceneRecapVersion(recap.text, recap.created_at, next((each["metadata"] for each in rows), {}))

    def _of(self, table: str, message: ArchiveLine) -> list[ArchiveLine]:
        return self._details.get((table, message["platform_id"]), [])
