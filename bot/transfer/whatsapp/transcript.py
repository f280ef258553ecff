"""Cuts the text of an export into its dated entries."""

import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from bot.transfer.whatsapp.dates import may_be_in_order
from bot.transfer.whatsapp.timestamps import (
    AmbiguousDateNumbers,
    TimestampFormat,
    TranscriptTimestamp,
    find_timestamp_format,
    is_dated,
    opening_date,
    without_marks,
)
from locales import Refusal
from tools.decoding import WIDE, encoding_of_file, peek_text

LONGEST_ENTRY = 1 << 20  # characters
LONGEST_MESSAGE = 1 << 16  # what WhatsApp allows
HEAD_LINES, SAMPLE_WORDS = 100, 5
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
Line = tuple[int, str]  # its number, and its text with the line end


@dataclass(slots=True)
class TranscriptEntry:
    """One message or notice of an export: its timestamp, and its lines of text."""

    line: int
    timestamp: TranscriptTimestamp
    is_marked: bool  # an iPhone puts a direction mark before an entry that has an attachment
    lines: list[str]


class WhatsAppTranscript:
    """Iterates over an export's entries, as often as needed, and notes the numbers of the doubtful lines."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.encoding = file, encoding_of_file(file)
        if not (timestamp_format := _format_of(raw for _, raw in self._lines())):
            raise Refusal("whatsapp_export.no_entries")
        self._format = timestamp_format
        self.preamble: list[int] = []
        self.lookalikes: list[int] = []  # dated, but part of a message

    def first_lines(self) -> dict[AmbiguousDateNumbers, int]:
        """Find the line on which each date first begins an entry. The rest of each day is skipped unparsed."""
        found, same_day = dict[AmbiguousDateNumbers, int](), ""
        for number, raw, is_quoted in self._lines_with_quoting():
            if is_quoted or (same_day and raw.startswith(same_day)):
                continue
            if timestamp := self._format.read(_plain(raw)):
                found.setdefault(timestamp.date, number)
                same_day = opening_date(raw, timestamp.date)
        return found

    def sample(self) -> str:
        """A few words by which to check the encoding."""
        words = (word for _, raw in self._lines() for word in raw.split() if not word.isascii())
        return " ".join(word[:20] for word in itertools.islice(words, SAMPLE_WORDS))

    def __iter__(self) -> Iterator[TranscriptEntry]:
        self.preamble, self.lookalikes = [], []
        entry, length = None, 0
        for number, raw, is_quoted in self._lines_with_quoting():
            timestamp = self._format.read(line := _plain(raw))
            if timestamp and timestamp.unknown_word and not entry:
                raise Refusal("whatsapp_export.unknown_word", line=number, word=timestamp.unknown_word)
            if timestamp and not timestamp.unknown_word and not is_quoted:
                if entry:
                    yield entry
                entry, length = (
                    TranscriptEntry(number, timestamp, raw.startswith(("\u200e[", "\u200f[", "?[")), [timestamp.rest]),
                    0,
                )
            elif entry:
                entry.lines.append(line)
                if is_dated(line):
                    self.lookalikes.append(number)
            elif line:
                self.preamble.append(number)
            if (length := length + len(raw)) > LONGEST_ENTRY:
                raise Refusal("whatsapp_export.too_long", line=entry.line if entry else number, limit=LONGEST_ENTRY)
        if entry:
            yield entry

    def _lines_with_quoting(self) -> Iterator[tuple[int, str, bool]]:
        """Each line, and whether it is an entry that was pasted into a message.

        An iPhone ends an entry with CR LF, and a line within it with LF. An editor may mix the two as well, which shows
        in a stamp that follows an LF and yet is in order. From there on, line ends mean nothing.
        """
        if not self._format.form.is_bracketed:
            yield from ((number, raw, False) for number, raw in self._lines())
            return
        is_mixed = False
        for block, following in itertools.pairwise(itertools.chain(_blocks(self._lines()), [[(0, "")]])):
            yield *block[0], False
            if len(block) == 1:
                continue
            first, upcoming = (self._format.read(_plain(each[0][1])) for each in (block, following))
            for number, raw in block[1:]:
                timestamp = None if is_mixed else self._format.read(_plain(raw))
                if timestamp and (not first or may_be_in_order([first, timestamp, upcoming or timestamp])):
                    is_mixed = True
                yield number, raw, bool(timestamp) and not is_mixed

    def _lines(self) -> Iterator[Line]:
        self._file.seek(0)
        # Bad bytes are let through as surrogates, so that their line is known.
        is_wide = self.encoding.startswith(WIDE)
        text = io.TextIOWrapper(self._file, self.encoding, "surrogatepass" if is_wide else "surrogateescape", "")
        number = 1
        try:
            while line := text.readline(LONGEST_ENTRY):
                if NOT_TEXT.search(line):
                    raise UnicodeError
                yield number, line
                number += 1
        except UnicodeError:
            raise Refusal("whatsapp_export.encoding", line=number) from None
        finally:
            if not self._file.closed:
                text.detach()


def is_transcript(head: bytes) -> bool:
    return bool(_format_of(peek_text(head).splitlines()))


def _format_of(lines: Iterable[str]) -> TimestampFormat | None:
    return find_timestamp_format(list(itertools.islice(filter(None, map(_plain, lines)), HEAD_LINES)))


def _plain(raw: str) -> str:
    return without_marks(raw).rstrip()


def _blocks(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """The lines up to each CR LF. Those that are too far from one to be a single message come one by one."""
    block: list[Line] = []
    length, has_crlf = 0, False
    for line in lines:
        block.append(line)
        length += len(line[1])
        if line[1].endswith("\r\n"):
            yield block
            block, length, has_crlf = [], 0, True
        elif length > LONGEST_MESSAGE:
            yield from ([each] for each in block)
            block, has_crlf = [], False
    yield from [block] if block and has_crlf else ([each] for each in block)
