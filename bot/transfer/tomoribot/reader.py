"""Reads an export into facts and settings, and says what has no equivalent."""

import re
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, BinaryIO

from bot.core.clock import to_milliseconds
from bot.core.messages import ChannelInfo, ChatWorkspace
from bot.core.transcript import plain_name
from bot.transfer.json_stream import JsonStream
from bot.transfer.reader import ImportItem, ImportNotice, ImportRow
from bot.transfer.tomoribot.memories import LONGEST_FACT, TomoriMemory, in_buckets, in_list, require
from bot.transfer.tomoribot.settings import TomoriSettings, group_settings, tags, zone_name
from locales import Refusal
from repositories.db.database import storable
from repositories.groups.conversations import Conversation
from repositories.memory.story import digest
from repositories.records import AuthorKind, Member
from repositories.transfer.archive.table import ArchiveLine
from tools.decoding import peek_text

BUCKETS = "buckets"
# By version and type: the key that has the memories, if there are any.
LAYOUTS = {
    ("2.0", "workspace_memories"): BUCKETS,
    ("2.0", "personal_memories"): BUCKETS,
    ("2.0", "workspace_config"): None,
    ("2.0", "personal_config"): None,
    ("1.0", "server_memories"): "server_memories",
    ("1.0", "personal_memories"): "personal_memories",
    ("1.0", "global_personal_memories"): "personal_memories",
    ("1.0", "server_config"): None,
    ("1.0", "personal_settings"): None,
    ("1.0", "server"): "server_memories",
    ("1.0", "personal"): "personal_memories",
}
TYPE = re.compile(rf'"type"\s*:\s*"(?:{"|".join(sorted({kind for _, kind in LAYOUTS}))})"')
ENVELOPE = re.compile(r'\s*\{\s*"(?:version|type|exported_at|data)"')
CHANNEL_PREFIX = "tomoribot:"
TOMORI = Member(f"{CHANNEL_PREFIX}bot", "TomoriBot", AuthorKind.BOT)
SHARED = ChannelInfo(
    f"{CHANNEL_PREFIX}memories", TOMORI.name, ChatWorkspace(f"{CHANNEL_PREFIX}memories", TOMORI.name), is_public=True
)
PLACEHOLDER, USER = re.compile(r"\{(?:user|bot)\}"), re.compile(r"\{\{user\}\}|\{user\}")
MOST_NAMES = 80


@dataclass(frozen=True)
class TomoriExportReader:
    """Reads a server's or one person's TomoriBot export, of version 1 or 2, into facts and settings."""

    member: Member | None  # whose a personal export is, which it does not say itself
    here: Conversation | None  # where they import it

    def recognises(self, head: bytes) -> bool:
        return bool(ENVELOPE.match(text := peek_text(head)) and TYPE.search(text))

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        document = (stream := JsonStream(file)).value()
        stream.finish()
        version, kind = require(document, "version", str, ""), require(document, "type", str, "")
        if (version, kind) not in LAYOUTS:
            raise Refusal("tomoribot.unknown", version=reprlib.repr(version), type=reprlib.repr(kind))
        at, data = _time(require(document, "exported_at", str, "")), require(document, "data", dict, "")
        if (is_personal := "personal" in kind) and not self.member:
            raise Refusal("tomoribot.whose")
        settings, key = TomoriSettings(), LAYOUTS[version, kind]
        memories = list(in_buckets(data, settings) if key == BUCKETS else in_list(data, key, "data") if key else ())
        if kind in ("server", "server_config"):
            settings.add("data.config", require(data, "config", dict, "data"))
        _add_sections(settings, data, are_settings=key is None)
        if is_personal and self.member:
            yield from _MemoryRowBuilder(self._own_channel(), self.member, self.member, at).personal(memories, settings)
        else:
            yield from _MemoryRowBuilder(SHARED, TOMORI, None, at).shared(memories)
            yield from group_settings(settings)
        yield from _loss_notices(memories, settings, is_personal)

    def _own_channel(self) -> ChannelInfo:
        """Return the channel for a personal export, which shows no further than if they had said it there."""
        if not (here := self.here):
            return SHARED
        is_shared = here.reach != "restricted"
        return ChannelInfo(
            here.id, here.name, ChatWorkspace(here.home_id, here.home_name), is_shared, is_direct=here.is_direct
        )


@dataclass(frozen=True)
class _MemoryRowBuilder:
    """Turns an export's memories into rows of facts, with their speaker and their provenance."""

    channel: ChannelInfo
    speaker: Member
    subject: Member | None
    at: int

    def shared(self, memories: Sequence[TomoriMemory]) -> Iterator[ImportItem]:
        if memories:
            yield from self._opening({})
            yield from self._facts(memories)

    def personal(self, memories: Sequence[TomoriMemory], settings: TomoriSettings) -> Iterator[ImportItem]:
        hours = settings.take("timezone_offset", int)
        yield from self._opening({} if hours is None else {"zone": zone_name(hours), "zone_set_at": self.at})
        yield from self._facts(memories)
        newer, older = settings.take("physical_appearance_tags", list), settings.take("nai_char_tags", list)
        if looks := storable(tags(newer or older or [])):
            yield from self._item("appearances", digest(self.speaker.id, looks), {"tags": looks}, "data")

    def _opening(self, more: ArchiveLine) -> Iterator[ImportItem]:
        yield self.channel
        speaker = self.speaker
        yield ImportRow("members", {"id": speaker.id, "name": speaker.name, "kind": speaker.kind.value} | more, "data")

    def _facts(self, memories: Sequence[TomoriMemory]) -> Iterator[ImportRow]:
        about = {"subject_id": self.subject and self.subject.id, "speaker_id": self.speaker.id}
        for text, where in {piece: each.where for each in memories for piece in each.pieces}.items():
            uid = digest(CHANNEL_PREFIX, about["subject_id"], text)
            name = plain_name(self.speaker.name)
            named = name.join(USER.split(text)) if self.subject else text
            fact = about | {"id": uid[:6], "text": named if len(named) <= LONGEST_FACT else text}
            yield from self._item("facts", uid, fact, where)

    def _item(self, table: str, uid: str, fields: ArchiveLine, where: str) -> Iterator[ImportRow]:
        origin = {"uid": uid, "conversation_id": self.channel.id, "author_id": self.speaker.id, "created_at": self.at}
        yield ImportRow("provenance", origin, where)
        yield ImportRow(table, fields | {"provenance": uid}, where)


def _add_sections(settings: TomoriSettings, data: dict[str, Any], *, are_settings: bool) -> None:
    for name, value in data.items():
        is_section = are_settings and isinstance(value, dict)
        settings.add(f"data.{name}" if is_section else "data", value if is_section else {name: value})


def _time(written: str) -> int:
    try:
        moment = datetime.fromisoformat(written.strip())
        return to_milliseconds(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise Refusal("transfer.field.time", path="exported_at", value=reprlib.repr(written)) from None


def _loss_notices(
    memories: Sequence[TomoriMemory], settings: TomoriSettings, is_personal: bool
) -> Iterator[ImportNotice]:
    if unused := settings.unused():
        yield ImportNotice("tomoribot.no_equivalent", {"names": _listed(unused)})
    if "privacy_level" in unused:
        yield ImportNotice("tomoribot.privacy", {})
    if len(buckets := {each.bucket for each in memories}) > 1:
        yield ImportNotice("tomoribot.buckets", {"names": _listed(buckets)})
    texts = (USER.sub("", each.text) if is_personal else each.text for each in memories)
    counts = {
        "tags": sum(each.has_tags for each in memories),
        "divided": sum(len(each.pieces) > 1 for each in memories),
        "placeholders": sum(bool(PLACEHOLDER.search(text)) for text in texts),
    }
    yield from (ImportNotice(f"tomoribot.{key}", {"count": count}) for key, count in counts.items() if count)


def _listed(names: Iterable[str]) -> str:
    shown = sorted({plain_name(storable(name)) for name in names})
    return ", ".join(shown[:MOST_NAMES] + ["…"] * (len(shown) > MOST_NAMES))
