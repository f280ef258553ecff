"""Extracts the text of a file, whose type is taken from its bytes and never from its name."""

import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bot.memory.documents.docx.text import BODY, read_docx
from bot.memory.documents.hyphens import join_split_words
from bot.memory.documents.limits import LARGEST_UNPACKED, LONGEST_TEXT
from bot.memory.documents.plain_text import read_text
from locales import Refusal
from repositories.db.database import storable
from repositories.files import MEGABYTE

PDF = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?%PDF-\d")
PDF_HEAD = 1024  # readers allow this much of something else in front
ZIP, OLD_OFFICE, RTF = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"
WORKBOOK = "xl/workbook.xml"
SOFT_BREAK = re.compile(r"[\xad\u2010](?= *$)", re.MULTILINE)  # other hyphens at the end of a line
LOCKED_OFFICE_FILE = "EncryptedPackage".encode("utf-16-le")
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\ufeff]")  # logs have colour codes


@dataclass(frozen=True)
class ExtractedText:
    """The text of a file, page by page."""

    pages: Sequence[str]  # only a PDF has more than one
    is_paged: bool = False
    guessed_encoding: str | None = None
    halves: Mapping[str, str] = field(default_factory=dict)  # of the words that were split over two lines


def extract(data: bytes) -> ExtractedText:
    """Extract the text. Raises `Refusal` for a file known to be unreadable; a damaged one may raise anything."""
    if data.startswith(ZIP):
        return ExtractedText(_tidy([_read_office_file(data)], "empty"))
    if PDF.search(data, 0, PDF_HEAD):
        from bot.memory.documents.pdf import read_pdf  # slow to import

        pages, halves = join_split_words(_tidy((SOFT_BREAK.sub("-", page) for page in read_pdf(data)), "scan"))
        return ExtractedText(pages, is_paged=True, halves=halves)
    if data.startswith((OLD_OFFICE, RTF)):
        raise Refusal("documents.refused.encrypted" if LOCKED_OFFICE_FILE in data else "documents.refused.old_office")
    text, guess = read_text(data)
    return ExtractedText(_tidy([text], "empty"), guessed_encoding=guess)


def _read_office_file(data: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        is_word = any(map(BODY.fullmatch, archive.namelist()))
        if not is_word and WORKBOOK not in archive.namelist():
            raise Refusal("documents.refused.unsupported")
        # zipfile unpacks no more than an entry declares.
        if sum(each.file_size for each in archive.infolist() if each.filename.endswith(".xml")) > LARGEST_UNPACKED:
            raise Refusal("documents.refused.unpacks_too_large", megabytes=LARGEST_UNPACKED // MEGABYTE)
        if is_word:
            return read_docx(archive)
    from bot.memory.documents.xlsx import read_xlsx  # slow to import

    return read_xlsx(data)


def _tidy(pages: Iterable[str], if_blank: str) -> list[str]:
    tidied, length = [], 0
    for page in pages:
        lines = (INVISIBLE.sub("", line).rstrip() for line in storable(page).replace("\xa0", " ").splitlines())
        tidied.append(re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip())
        if (length := length + len(tidied[-1])) > LONGEST_TEXT:
            raise Refusal("documents.refused.too_long", characters=LONGEST_TEXT)
    if not length:
        raise Refusal(f"documents.refused.{if_blank}")
    return tidied
