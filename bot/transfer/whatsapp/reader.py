"""Reads an export into messages. It has no ids, so they are made from what a later export of the chat will repeat."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import BinaryIO, NamedTuple, Self

from bot.core.clock import MINUTE, to_milliseconds
from bot.core.messages import ChannelInfo, ChatWorkspace, IncomingMessage
from bot.transfer.archive.safe_zip import ZIP_MAGIC
from bot.transfer.reader import ImportItem, ImportNotice
from bot.transfer.whatsapp.chat_file import open_chat
from bot.transfer.whatsapp.dates import DateOrder, resolve
from bot.transfer.whatsapp.timestamps import SENDER, AmbiguousDateNumbers, without_marks
from bot.transfer.whatsapp.transcript import TranscriptEntry, WhatsAppTranscript, is_transcript
from locales import Refusal
from repositories.groups.identities import NAME_ONLY
from repositories.records import Member
from tools.decoding import is_code_page

CHANNEL_PREFIX = "whatsapp-export:"
FILE_MARK = "file"  # in the id of an attachment, in place of a hash of its text
ID_PATTERN = "______-____-%-%"  # for LIKE: the day, the minute, the content and a number
ID_FORM = re.compile(r"[0-9]{6}-[0-9]{4}-\w+-[0-9]+")
UNTITLED = "WhatsApp"
TITLE = re.compile(
    r".*?whatsapp.*?[ _](?:-|with|mit|con|com|avec|met|med|dengan|z|s|cu|\u0441|\u0437|مع|עם|với)[ _]"
    r"(?P<title>.+?)(?: ?\(\d+\))?(?:\.txt|\.zip)*",
    re.IGNORECASE,
)
QUOTES = re.compile('["“”„«»]')
# Known by their form, as their words depend on the phone's language.
ATTACHMENT = re.compile(r"<[^<>]+[ :][^<>]+>|.+\.\w{2,5} \([^()\d]+\)")
EDITED = re.compile(
    r" <[^<>]{0,40}(?:edit|bearbeitet|modifi|bewerkt|измен|düzenlendi)[^<>]{0,40}>$",
    re.IGNORECASE,
)
LATE_DELIVERY = 5 * MINUTE
MINUTES_A_DAY = 24 * 60
LONGEST_STEP_BACK = MINUTES_A_DAY * MINUTE


class WhatsAppExportMessageId(NamedTuple):
    """An id for an exported message, made from its minute and its content.

    What differs between exports is left out: the sender's name, the seconds, and how a file is shown.
    """

    minute: int  # on the exporting phone's clock, counted from the beginning of the calendar
    content: str  # a hash of the text, or `FILE_MARK`
    number: int  # among the messages of that minute with the same content

    @classmethod
    def parse(cls, text: str) -> Self:
        day, time, content, number = text.split("-")
        return cls(int(day) * MINUTES_A_DAY + int(time[:2]) * 60 + int(time[2:]), content, int(number))

    def shifted(self, minutes: int) -> Self:
        return self._replace(minute=self.minute + minutes)

    def __str__(self) -> str:
        day, minute = divmod(self.minute, MINUTES_A_DAY)
        return f"{day}-{minute // 60:02}{minute % 60:02}-{self.content}-{self.number}"


@dataclass(frozen=True)
class WhatsAppExportReader:
    """Reads an exported chat, as text or in a zip. It claims any zip, so it comes after the readers of other zips."""

    zone: tzinfo
    date_order: DateOrder | None = None
    file_name: str = ""

    def recognises(self, head: bytes) -> bool:
        return head.startswith(ZIP_MAGIC) or is_transcript(head)

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        with open_chat(file) as (chat, inner_name):
            transcript = WhatsAppTranscript(chat)
            days = resolve(transcript.first_lines(), self.date_order)
            yield (channel := _channel_info(transcript, inner_name, self.file_name))
            yield from self._messages(transcript, days, channel)
        for key, lines in (("preamble", transcript.preamble), ("lookalikes", transcript.lookalikes)):
            if lines:
                yield ImportNotice(f"whatsapp.{key}", {"count": len(lines), "line": lines[0]})
        if is_code_page(transcript.encoding):
            yield ImportNotice("whatsapp.code_page", {"encoding": transcript.encoding, "sample": transcript.sample()})

    def _messages(
        self, transcript: WhatsAppTranscript, days: Mapping[AmbiguousDateNumbers, date], channel: ChannelInfo
    ) -> Iterator[ImportItem]:
        authors, seen = dict[str, Member](), Counter[int]()
        notices = sent_at = 0
        steps_back = []
        for entry in transcript:
            local = self._local_time(entry, days[entry.timestamp.date])
            previous, sent_at = sent_at, _instant(local, sent_at)
            if authors and sent_at < previous - LONGEST_STEP_BACK:
                steps_back.append(entry.line)
            if not (said := _split_sender(entry.lines[0])):
                notices += 1
                continue
            name, opening = said
            if name not in authors:
                authors[name] = Member(f"{NAME_ONLY}{_digest(name):x}", name)
            text = "\n".join([opening, *entry.lines[1:]]).strip()
            text = EDITED.sub("", text) if text.endswith(">") else text
            content = FILE_MARK if entry.is_marked or _is_attachment(opening) else content_of(text)
            minute = minute_of(local)
            seen[key := hash((minute, content))] += 1  # a number takes half the memory of the pair
            yield IncomingMessage(
                channel, str(WhatsAppExportMessageId(minute, content, seen[key])), authors[name], text, sent_at
            )
        if steps_back:
            yield ImportNotice("whatsapp.out_of_order", {"count": len(steps_back), "line": steps_back[0]})
        if notices:
            yield ImportNotice("whatsapp.notices", {"count": notices})
        if authors:
            yield ImportNotice("whatsapp.local", {"zone": self.zone})

    def _local_time(self, entry: TranscriptEntry, day: date) -> datetime:
        timestamp = entry.timestamp
        try:
            return datetime(
                day.year, day.month, day.day, timestamp.hour, timestamp.minute, timestamp.second, tzinfo=self.zone
            )
        except ValueError:
            raise Refusal("whatsapp_export.time", line=entry.line) from None


def minute_of(moment: datetime) -> int:
    return moment.toordinal() * MINUTES_A_DAY + moment.hour * 60 + moment.minute


def content_of(text: str) -> str:
    return f"{_digest(text):x}"


def _instant(local: datetime, previous: int) -> int:
    """Convert a local time to milliseconds.

    When clocks go back an hour comes twice, and the second time shows in the file's own times going back.
    """
    first = to_milliseconds(local)
    return first if first >= previous - LATE_DELIVERY else max(first, to_milliseconds(local.replace(fold=1)))


def _split_sender(line: str) -> tuple[str, str] | None:
    """Split a line into sender and text, or return None for a notice, which may hold a colon in a quoted subject."""
    if not (match := SENDER.match(line)):
        return None
    name = " ".join((match[1] or match[2]).split()).removeprefix("~ ").removeprefix("~?")
    is_quoting = len(QUOTES.findall(name)) % 2 and QUOTES.search(line, match.end()) and " " in name
    return (name, line[match.end() :]) if name and not is_quoting else None


def _is_attachment(opening: str) -> bool:
    return opening.endswith((">", ")")) and len(opening) < 300 and bool(ATTACHMENT.fullmatch(opening))


def _channel_info(transcript: WhatsAppTranscript, *file_names: str) -> ChannelInfo:
    """Describe the chat, with an id made from its title, or without one from its first message."""
    matches = (TITLE.fullmatch(without_marks(name)) for name in file_names)
    title = next((match["title"] for match in matches if match), UNTITLED)
    key = title.casefold()
    if title == UNTITLED:
        key = next((_entry_key(each) for each in transcript if _split_sender(each.lines[0])), key)
    channel_id = f"{CHANNEL_PREFIX}{_digest(key):x}"
    return ChannelInfo(channel_id, title, ChatWorkspace(channel_id, title), is_public=True)


def _entry_key(entry: TranscriptEntry) -> str:
    """Describe an entry for hashing. Stored conversation ids come from this text, so its form may not change."""
    a, b, c = entry.timestamp.date
    return f"Date(a={a!r}, b={b!r}, c={c!r}) {entry.lines[0]}"


def _digest(text: str) -> int:
    """Hash a text, with the same result however an editor or a phone has spaced and composed it."""
    plain = " ".join(unicodedata.normalize("NFC", text).split())
    return int.from_bytes(hashlib.blake2b(plain.encode(errors="replace"), digest_size=8).digest())
