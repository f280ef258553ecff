"""The text of an export, cut into its dated entries."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from bot.transfer.whatsapp.stamps import Date, Stamp, opening_date, read_stamp, without_marks
from locales import Refusal

LONGEST_ENTRY = 1 << 20  # characters; WhatsApp allows 65,536
LONGEST_PREAMBLE = 20  # lines
NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(slots=True)
class Entry:
    line: int
    stamp: Stamp
    is_marked: bool  # an iPhone puts a direction mark before an entry that has an attachment
    lines: list[str]


@dataclass
class Transcript:
    """Can be gone through more than once. It notes the numbers of the lines that it had doubts about."""

    file: IO[bytes]
    preamble: list[int] = field(default_factory=list)
    lookalikes: list[int] = field(default_factory=list)  # dated, but not as this file's entries are

    def first_lines(self) -> dict[Date, int]:
        """Where each date first begins an entry. It passes over the rest of each day without parsing it."""
        found, first, same_day = dict[Date, int](), None, ""
        for number, raw in _lines(self.file):
            if same_day and raw.startswith(same_day):
                continue
            stamp = read_stamp(without_marks(raw).rstrip())
            if stamp and stamp.is_like(first := first or stamp):
                found.setdefault(stamp.date, number)
                same_day = opening_date(raw, stamp.date)
        return found

    def __iter__(self) -> Iterator[Entry]:
        self.preamble, self.lookalikes = [], []
        entry, length = None, 0
        for number, raw in _lines(self.file):
            stamp = read_stamp(line := without_marks(raw).rstrip())
            if stamp and not entry and stamp.unknown_word:
                raise Refusal("whatsapp_export.unknown_word", line=number, word=stamp.unknown_word)
            if stamp and (not entry or stamp.is_like(entry.stamp)):
                if entry:
                    yield entry
                entry, length = Entry(number, stamp, raw.startswith(("\u200e[", "\u200f[")), [stamp.rest]), 0
            elif entry:
                entry.lines.append(line)
                if stamp:
                    self.lookalikes.append(number)
            elif line:
                self.preamble.append(number)
            if (length := length + len(raw)) > LONGEST_ENTRY:
                raise Refusal("whatsapp_export.too_long", line=entry.line if entry else number, limit=LONGEST_ENTRY)
        if entry:
            yield entry


def is_transcript(head: bytes) -> bool:
    lines = head.decode(_encoding(head), "replace").lstrip().splitlines()[:LONGEST_PREAMBLE]
    return any(read_stamp(without_marks(line)) for line in lines)


def _encoding(head: bytes) -> str:
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def _lines(file: IO[bytes]) -> Iterator[tuple[int, str]]:
    file.seek(0)
    encoding, number = _encoding(file.read(2)), 1
    file.seek(0)
    # Bad bytes are let through as surrogates, so that their line is known.
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass")
    try:
        while line := text.readline(LONGEST_ENTRY):
            if NOT_TEXT.search(line):
                raise UnicodeError
            yield number, line
            number += 1
    except UnicodeError:
        raise Refusal("whatsapp_export.encoding", line=number) from None
    finally:
        if not file.closed:
            text.detach()
