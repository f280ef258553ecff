"""Matches an export to what a conversation holds of its chat: from an earlier export, or heard live.

An export gives every time in the phone's present zone, so after a journey its ids differ from the stored ones by the
offset between two zones. That offset is not constant, since the zones may not change to summer time together.
"""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from typing import NamedTuple

from bot.core.clock import DAY, MINUTE, to_datetime
from bot.transfer.alignment import CONVINCING_RUN, ImportAlignment
from bot.transfer.reader import ImportNotice
from bot.transfer.validation import ValidatedImportFile
from bot.transfer.whatsapp.reader import (
    FILE_MARK,
    ID_FORM,
    ID_PATTERN,
    MINUTES_A_DAY,
    WhatsAppExportMessageId,
    content_of,
    minute_of,
)
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable
from repositories.transfer.archive.tables import MESSAGES
from repositories.transfer.imports import ImportRepository

ZONE_STEP = 15  # minutes; all zones differ by a multiple of it
BATCH = 1000


class TimeZoneShift(NamedTuple):
    """What to add to an export's messages, from one minute of its own clock on, for them to equal the stored ones."""

    since: int
    minutes: int  # to the id
    milliseconds: int  # to the time; it differs from `minutes` if the group's zone was changed too


class StoredMessageMatch(NamedTuple):
    """An exported message that equals a stored one at some offset, and how far their times differ."""

    id: WhatsAppExportMessageId
    milliseconds: int | None  # None if the stored message has been deleted


@dataclass(frozen=True)
class WhatsAppExportAlignment(ImportAlignment):
    """The corrections that give an export's messages the ids and times under which they are already stored."""

    shifts: Sequence[TimeZoneShift] = ()
    known: set[str] = field(default_factory=set)  # the file's ids of stored messages that the shifts would miss

    @property
    def notices(self) -> list[ImportNotice]:
        return [ImportNotice("whatsapp.other_zone", {})] if any(each.milliseconds for each in self.shifts) else []

    def is_stored(self, message: ArchiveLine) -> bool:
        return message["platform_id"] in self.known

    def apply(self, table: ArchiveTable, line: ArchiveLine) -> ArchiveLine:
        """Shift a message's id and time. The first shift also holds for what comes before it."""
        if not self.shifts or table is not MESSAGES:
            return line
        message_id = WhatsAppExportMessageId.parse(line["platform_id"])
        shift = self.shifts[max(bisect.bisect(self.shifts, message_id.minute, key=lambda each: each.since) - 1, 0)]
        return line | {
            "platform_id": str(message_id.shifted(shift.minutes)),
            "sent_at": line["sent_at"] + shift.milliseconds,
        }


@dataclass(frozen=True)
class WhatsAppExportAligner:
    """Compares an export with one stored conversation, to find the time zone shifts and the messages that it has."""

    imports: ImportRepository
    conversation_id: str
    file: ValidatedImportFile

    async def has_same_chat(self) -> bool:
        return await anext(self._shifts(), None) is not None

    async def align(self) -> WhatsAppExportAlignment:
        alignment = WhatsAppExportAlignment([each async for each in self._shifts()])
        for batch in self._batches():
            alignment.known.update(await self._stored_live(batch, alignment))
            alignment.known.update(await self._near_a_deletion(batch, alignment))
            alignment.known.update(await self._stored_at_a_change(batch, alignment.shifts))
        return alignment

    async def _stored_live(self, batch: Sequence[ArchiveLine], alignment: WhatsAppExportAlignment) -> list[str]:
        times, found = [alignment.apply(MESSAGES, line)["sent_at"] for line in batch], []
        live = await self._live(min(times) - 2 * MINUTE, max(times) + MINUTE)
        unmatched = Counter((sent_at // MINUTE, each.content) for each, sent_at in live.items())
        for line, sent_at in zip(batch, times, strict=True) if live else ():
            minute, content = sent_at // MINUTE, content_of(line["text"])
            # The bot's reply is stored at the time of its question, which may be the minute before.
            if key := next(filter(unmatched.get, [(minute, content), (minute - 1, content)]), None):
                unmatched[key] -= 1
                found.append(line["platform_id"])
        return found

    async def _near_a_deletion(self, batch: Sequence[ArchiveLine], alignment: WhatsAppExportAlignment) -> list[str]:
        """Find what may be a message that was forgotten, or the answer to it. Nothing but its time is left to tell.

        The bot was listening then, so it has whatever else was said in that minute and the next.
        """
        times = [alignment.apply(MESSAGES, line)["sent_at"] for line in batch]
        since, until = min(times) - 2 * MINUTE, max(times) + MINUTE
        deleted = await self.imports.deletion_times(self.conversation_id, since, until, ID_PATTERN)
        minutes = {sent_at // MINUTE + later for sent_at in deleted for later in (0, 1)}
        return [line["platform_id"] for line, at in zip(batch, times, strict=True) if at // MINUTE in minutes]

    async def _stored_at_a_change(self, batch: Sequence[ArchiveLine], shifts: Sequence[TimeZoneShift]) -> list[str]:
        """Find the stored messages near a change of offset, where they may be stored under either one."""
        ids, found = (
            [WhatsAppExportMessageId.parse(line["platform_id"]) for line in batch] if len(shifts) > 1 else [],
            [],
        )
        for before, after in itertools.pairwise(shifts):
            if near := [each for each in ids if abs(each.minute - after.since) < MINUTES_A_DAY]:
                stored, offsets = await self._imported(min(near), max(near)), (before.minutes, after.minutes)
                found += [str(each) for each in near if any(each.shifted(offset) in stored for offset in offsets)]
        return found

    async def _shifts(self) -> AsyncIterator[TimeZoneShift]:
        """Yield a shift wherever the offset changes, and none if the conversation does not hold this chat."""
        current, runs = None, dict[int, list[StoredMessageMatch]]()
        for batch in self._batches():
            ids = [WhatsAppExportMessageId.parse(line["platform_id"]) for line in batch]
            live = await self._live(batch[0]["sent_at"] - DAY, batch[-1]["sent_at"] + DAY)
            stored = _StoredMessageIndex({**await self._imported(min(ids), max(ids)), **live})
            for message_id, line in zip(ids, batch, strict=True):
                if current is not None and message_id.shifted(current) in stored.times:
                    runs = {}
                    continue
                matches = stored.matches(message_id, line["sent_at"])
                runs = {offset: [*runs.get(offset, ()), match] for offset, match in matches}
                if convincing := [offset for offset, run in runs.items() if _is_convincing(run, offset)]:
                    current = min(convincing, key=abs)
                    yield _shift(runs[current], current)

    def _batches(self) -> Iterator[list[ArchiveLine]]:
        lines = self.file.lines(MESSAGES)
        return iter(lambda: list(itertools.islice(lines, BATCH)), [])

    async def _imported(
        self, first: WhatsAppExportMessageId, last: WhatsAppExportMessageId
    ) -> dict[WhatsAppExportMessageId, int | None]:
        """The times of the messages within a day of these, by id."""
        span = str(first.shifted(-MINUTES_A_DAY)), str(last.shifted(MINUTES_A_DAY))
        found = await self.imports.times_by_id(self.conversation_id, *span)
        return {WhatsAppExportMessageId.parse(key): sent_at for key, sent_at in found.items() if ID_FORM.fullmatch(key)}

    async def _live(self, since: int, until: int) -> dict[WhatsAppExportMessageId, int]:
        """The times of the messages that were heard live, by the id that an export made in UTC would give them."""
        times, seen = {}, Counter[tuple[int, str]]()
        for sent_at, text in await self.imports.texts_between(self.conversation_id, since, until, ID_PATTERN):
            seen[key := (minute_of(to_datetime(sent_at, UTC)), content_of(text))] += 1
            times[WhatsAppExportMessageId(*key, seen[key])] = sent_at
        return times


class _StoredMessageIndex:
    """Looks stored messages up by their content, whichever time zone they were exported in."""

    def __init__(self, times: dict[WhatsAppExportMessageId, int | None]) -> None:
        self.times, self._minutes = times, defaultdict[tuple[str, int, int], list[int]](list)
        for each in times:
            self._minutes[_zone_independent_key(each)].append(each.minute)

    def matches(self, message_id: WhatsAppExportMessageId, sent_at: int) -> Iterator[tuple[int, StoredMessageMatch]]:
        """Yield each stored match with its offset. A whole day is no offset, or a daily routine would pass for one."""
        for minute in self._minutes.get(_zone_independent_key(message_id), ()):
            if abs(offset := minute - message_id.minute) < MINUTES_A_DAY:
                stored_at = self.times[message_id.shifted(offset)]
                yield offset, StoredMessageMatch(message_id, None if stored_at is None else stored_at - sent_at)


def _zone_independent_key(message_id: WhatsAppExportMessageId) -> tuple[str, int, int]:
    return message_id.content, message_id.number, message_id.minute % ZONE_STEP


def _is_convincing(run: Sequence[StoredMessageMatch], offset: int) -> bool:
    """Whether a run of matches proves the offset.

    Texts that were forwarded together share a minute, so at another time only the gaps between them are proof.
    """
    texts = [match.id for match in run if match.id.content != FILE_MARK]
    if not offset:
        return len(texts) >= CONVINCING_RUN
    return min(len({each.minute for each in texts}), len({each.content for each in texts})) >= CONVINCING_RUN


def _shift(run: Sequence[StoredMessageMatch], offset: int) -> TimeZoneShift:
    step = ZONE_STEP * MINUTE  # one side may have seconds, and the other none
    differences = (round(match.milliseconds / step) * step for match in run if match.milliseconds is not None)
    return TimeZoneShift(run[0].id.minute, offset, next(differences, offset * MINUTE))
