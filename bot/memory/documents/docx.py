"""The text of a Word document as Markdown: with its tables, text boxes and notes, and tracked changes accepted."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring

from bot.core.transcript import one_line
from bot.memory.documents.limits import LARGEST_UNPACKED, MEGABYTE
from locales import Refusal

BODY = re.compile(r"word/document\d*\.xml")
MARGINS = re.compile(r"word/(?:footnotes|endnotes|header\d*|footer\d*)\.xml")
CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
UNREAD = frozenset({"del", "moveFrom", "Fallback", "pPr", "rt"})  # removed text, second copies, tab stops, ruby
HEADING_STYLE = re.compile(r"heading ?\d|title", re.IGNORECASE)


def read_docx(data: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        body, margins = (sorted(filter(part.fullmatch, archive.namelist())) for part in (BODY, MARGINS))
        if not body:
            raise Refusal("documents.refused.unsupported")
        # zipfile unpacks no more than an entry declares.
        if sum(archive.getinfo(name).file_size for name in body + margins) > LARGEST_UNPACKED:
            raise Refusal("documents.refused.unpacks_too_large", megabytes=LARGEST_UNPACKED // MEGABYTE)
        return "".join(_text(fromstring(archive.read(name))) for name in body + margins)


def _text(element: Element) -> str:
    tag = _local(element.tag)
    if tag in UNREAD:
        return ""
    if tag == "t":
        return element.text or ""
    pieces = [_text(child) for child in element]
    if tag == "p":
        text = "".join(pieces).strip()
        return f"{_marker(element)}{text}\n\n" if text else ""
    if tag == "tr":
        return "".join(pieces).removesuffix(" | ") + "\n"
    if tag == "tc":
        return f"{one_line(''.join(pieces))} | "
    if tag in ("tbl", "txbxContent"):
        return f"\n{''.join(pieces)}\n"
    return CHARACTERS.get(tag) or "".join(pieces)


def _marker(paragraph: Element) -> str:
    if any(HEADING_STYLE.fullmatch(style) for style in _styles(paragraph)):
        return "# "
    return "" if paragraph.find("{*}pPr/{*}numPr") is None else "- "


def _styles(paragraph: Element) -> Iterator[str]:
    for style in paragraph.iterfind("{*}pPr/{*}pStyle"):
        yield from style.attrib.values()


def _local(tag: str) -> str:
    """Word has two namespaces for the same elements."""
    return tag.rpartition("}")[2]
