"""The text of a file, whose type is taken from its bytes and never from its name."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bot.memory.documents.docx import read_docx
from bot.memory.documents.limits import LONGEST_TEXT
from bot.memory.documents.plain_text import decode
from locales import Refusal
from repositories.database import storable

PDF = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?%PDF-\d")
PDF_HEAD = 1024  # readers allow this much of something else in front
ZIP, OLD_OFFICE, RTF = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"
LOCKED_OFFICE_FILE = "EncryptedPackage".encode("utf-16-le")
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\ufeff]")  # logs have colour codes


@dataclass(frozen=True)
class Extracted:
    pages: Sequence[str]  # only a PDF has more than one
    is_paged: bool = False
    guessed_encoding: str | None = None


def extract(data: bytes) -> Extracted:
    """Raises `Refusal` for what it recognises as unreadable. A damaged file may raise anything."""
    if data.startswith(ZIP):
        return Extracted(_tidy([read_docx(data)], "empty"))
    if PDF.search(data, 0, PDF_HEAD):
        return Extracted(_tidy(_pdf_pages(data), "scan"), is_paged=True)
    if data.startswith((OLD_OFFICE, RTF)):
        raise Refusal("documents.refused.encrypted" if LOCKED_OFFICE_FILE in data else "documents.refused.old_office")
    text, guess = decode(data)
    return Extracted(_tidy([text], "empty"), guessed_encoding=guess)


def _pdf_pages(data: bytes) -> Iterator[str]:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):  # one that only forbids printing opens without a password
        raise Refusal("documents.refused.encrypted")
    return (page.extract_text() for page in reader.pages)


def _tidy(pages: Iterable[str], if_blank: str) -> list[str]:
    tidied, length = [], 0
    for page in pages:
        lines = (INVISIBLE.sub("", line).rstrip() for line in storable(page).splitlines())
        tidied.append(re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip())
        if (length := length + len(tidied[-1])) > LONGEST_TEXT:
            raise Refusal("documents.refused.too_long", characters=LONGEST_TEXT)
    if not length:
        raise Refusal(f"documents.refused.{if_blank}")
    return tidied
