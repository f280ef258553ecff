"""Matches an export to what the group holds of its chats, wherever equal ids do not settle that.

Outside supergroups each account numbers messages for itself, so what was heard live is matched by second and author.
A supergroup's message may be stored in another topic than the file suggests, since the file only implies topics.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bot.core.messages import BY_TIME
from bot.transfer.alignment import CONVINCING_RUN, ImportAlignment
from bot.transfer.telegram.ids import BOTS_OWN_NUMBER, chat_of, group_kind, is_same_chat, is_telegram, running_number
from bot.transfer.validation import ValidatedImportFile
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import MESSAGES
from repositories.transfer.imports import ImportRepository, MessageTrace

BATCH = 1000
Key = tuple[str, str]  # of a message in the file: its chat and its id


@dataclass(frozen=True)
class TelegramExportAlignment(ImportAlignment):
    """The messages of a file that the group has under another id or in another conversation."""

    stored_as: dict[Key, str | None] = field(default_factory=dict)  # None: it was deleted, or is not to be stored
    moved: set[str] = field(default_factory=set)  # the chats and topics that go into another chat

    def is_stored(self, message: ArchiveLine) -> bool:
        return _key(message) in self.stored_as

    def apply(self, table: ArchiveTable, line: ArchiveLine) -> ArchiveLine:
        if not (source_id := line.get("conversation_id")):
            return line
        ids = {name: self._id(source_id, line[name]) for name in table.message_fields if line[name]}
        reply_id, _, swipe = (line.get("hidden_by") or "").rpartition("/")
        return line | ids | ({"hidden_by": f"{self._id(source_id, reply_id)}/{swipe}"} if reply_id else {})

    def _id(self, source_id: str, message_id: str) -> str:
        """In another chat, a number is kept apart from those that its own messages have or will have."""
        chat_id = chat_of(source_id)
        own_id = f"{chat_id.partition(':')[2]}-{message_id}" if source_id in self.moved else message_id
        return self.stored_as.get((chat_id, message_id)) or own_id


def align_archive(destinations: Mapping[str, str]) -> ImportAlignment:
    """An archive has the bot's own ids. Only a supergroup's mean other messages in another chat."""
    of_supergroups = (each for each in destinations if group_kind(chat_of(each)) == "channel")
    moved = {each for each in of_supergroups if not is_same_chat(each, destinations[each])}
    return TelegramExportAlignment(moved=moved) if moved else ImportAlignment()


async def numbers_to_come(imports: ImportRepository, conversation_id: str) -> Callable[[str], bool]:
    """Return a test for the ids that a chat may yet give out. A live message would pass for the import that had one."""
    if not is_telegram(conversation_id):
        return lambda message_id: False
    last = running_number(await imports.last_heard_id(chat_of(conversation_id)) or "", conversation_id) or 0
    return lambda message_id: (running_number(message_id, conversation_id) or 0) > last


@dataclass(frozen=True)
class TelegramExportAligner:
    """Compares the chats of an export with a group's conversations."""

    imports: ImportRepository
    file: ValidatedImportFile
    known_ids: Collection[str]  # of the group's conversations

    async def upgraded(self, chat_id: str) -> str | None:
        """Find the conversation that has a basic group as the supergroup that it became, or the other way round.

        The file has only one of the two ids.
        """
        other_kind = {"chat": "channel", "channel": "chat"}.get(group_kind(chat_id) or "")
        for candidate in (each for each in self.known_ids if other_kind and group_kind(each) == other_kind):
            seconds = set[int]()
            for batch in self._batches(chat_id):
                timed = {(each["sent_at"], each["author_id"]) for each in batch if _is_by_time(each)}
                traces = await self._traces([candidate], batch) if timed else []
                unshared = (each for each in traces if not each.id.isdecimal())
                seconds.update(each.sent_at for each in unshared if (each.sent_at, each.author_id) in timed)
                if len(seconds) >= CONVINCING_RUN:
                    return candidate
        return None

    async def align(self, destinations: Mapping[str, str], own_ids: Collection[str]) -> TelegramExportAlignment:
        """`destinations` has the id that each conversation gets, and `own_ids` the bot's ids in the file."""
        alignment = TelegramExportAlignment()
        for chat_id, target in destinations.items():
            if not is_telegram(chat_id) or chat_of(chat_id) != chat_id:
                continue
            twin = await self.upgraded(chat_id)
            alignment.moved.update(
                source
                for source, there in destinations.items()
                if chat_of(source) == chat_id and not is_same_chat(source, there) and there != twin
            )
            stored = [each for each in self.known_ids if each in (target, twin)]
            if stored and chat_id not in alignment.moved:
                await self._align_chat(alignment, chat_id, stored, destinations, own_ids)
        return alignment

    async def _align_chat(
        self,
        alignment: TelegramExportAlignment,
        chat_id: str,
        stored: Sequence[str],
        destinations: Mapping[str, str],
        own_ids: Collection[str],
    ) -> None:
        firsts = [await self.imports.heard_since(each, f"{BOTS_OWN_NUMBER}%") for each in stored]
        heard_since = min(filter(None, firsts), default=math.inf)
        for batch in self._batches(chat_id):
            traces = await self._traces(stored, batch)
            where = {each.id: each.conversation_id for each in traces}
            unknown = []
            for line in batch:
                if line["platform_id"] in where:
                    if where[line["platform_id"]] != destinations.get(line["conversation_id"]):
                        alignment.stored_as[_key(line)] = line["platform_id"]
                # The bot has stored what it keeps of its own messages since then, and at other times than Telegram.
                elif line["author_id"] in own_ids and line["sent_at"] >= heard_since:
                    alignment.stored_as[_key(line)] = None
                elif _is_by_time(line):
                    unknown.append(line)
            alignment.stored_as.update(_heard_live(unknown, traces))

    async def _traces(self, chat_ids: Sequence[str], batch: Sequence[ArchiveLine]) -> list[MessageTrace]:
        period = batch[0]["sent_at"], batch[-1]["sent_at"]
        return [trace for each in chat_ids for trace in await self.imports.traces_between(each, *period)]

    def _batches(self, chat_id: str) -> Iterator[list[ArchiveLine]]:
        """Yield a chat's messages by time, with all those of one second in the same batch."""
        batch = list[ArchiveLine]()
        lines = (each for each in self.file.lines(MESSAGES) if chat_of(each["conversation_id"]) == chat_id)
        for _, of_a_second in itertools.groupby(lines, lambda each: each["sent_at"]):
            batch += of_a_second
            if len(batch) >= BATCH:
                yield batch
                batch = []
        if batch:
            yield batch


def _heard_live(lines: Sequence[ArchiveLine], traces: Sequence[MessageTrace]) -> dict[Key, str | None]:
    """Pair exported messages with live ones of the same second and author: by their text, or else in order.

    Of a deleted message only the second is known, so whatever remains of that second stays out.
    """
    live, deleted_at = defaultdict[tuple[int, str], list[MessageTrace]](list), set[int]()
    for trace in (each for each in traces if each.id.startswith(BOTS_OWN_NUMBER)):
        if trace.author_id:
            live[trace.sent_at, trace.author_id].append(trace)
        else:
            deleted_at.add(trace.sent_at)
    found = dict[Key, str | None]()
    for by_text, line in itertools.product((True, False), lines):
        candidates = live.get((line["sent_at"], line["author_id"]), [])
        match = next((each for each in candidates if not by_text or each.text == line["text"]), None)
        if match and _key(line) not in found:
            candidates.remove(match)
            found[_key(line)] = match.id
    return {_key(line): None for line in lines if line["sent_at"] in deleted_at} | found


def _key(message: ArchiveLine) -> Key:
    return chat_of(message["conversation_id"]), message["platform_id"]


def _is_by_time(message: ArchiveLine) -> bool:
    return bool(message["platform_id"].startswith(BY_TIME))
