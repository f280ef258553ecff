"""Reads a Word document as Markdown: with its tables, text boxes and notes, and tracked changes accepted."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from bot.memory.documents.docx.equations import STRUCTURES, write_structure
from bot.memory.documents.docx.numbering import DocxNumbering
from bot.memory.documents.docx.styles import DocxStyles, is_on, parse, value
from bot.memory.documents.tables import markdown_table
from tools.superscripts import subscript, superscript

BODY = re.compile(r"word/document\d*\.xml")
MARGINS = re.compile(r"word/(?:footnotes|endnotes|header\d*|footer\d*)\.xml")
CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
UNREAD = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "rt"})  # removed text, second copies, formats, ruby
HEADING_STYLE = re.compile(r"heading ?\d|title", re.IGNORECASE)
SYMBOLS = {  # by font, and the last two digits of the code
    "Symbol": {"2D": "−", "6D": "µ", "70": "π", "A3": "≤", "AE": "→", "B0": "°", "B1": "±", "B3": "≥", "B4": "×"},
    "Wingdings": {"6F": "☐", "A8": "☐", "E0": "→", "FB": "✗", "FC": "✓", "FD": "☒", "FE": "☑"},
}
MOST_COLUMNS = 63  # in Word


def read_docx(archive: zipfile.ZipFile) -> str:
    def part(name: str) -> Element:
        return parse(archive.read(name)) if name in names else Element("missing")

    names = archive.namelist()
    styles = DocxStyles(part("word/styles.xml"))
    writer = _Writer(styles, DocxNumbering(part("word/numbering.xml"), styles))
    read = [*sorted(filter(BODY.fullmatch, names)), *sorted(filter(MARGINS.fullmatch, names))]
    return "".join(writer.text(part(name)) for name in read)


class _Writer:
    def __init__(self, styles: DocxStyles, numbering: DocxNumbering) -> None:
        self._styles, self._numbering = styles, numbering
        self._notes: dict[tuple[str, str | None], int] = {}

    def text(self, element: Element, style_id: str = "") -> str:
        """`style_id` is that of the paragraph around the element."""
        match element.tag:
            case tag if tag in UNREAD:
                return ""
            case tag if tag in STRUCTURES:
                return write_structure(element, self.text)
            case "p":
                return self._paragraph(element)
            case "r":
                return self._run(element, style_id)
            case "tbl":
                rows = [self._row(row) for row in _nearest(element, "tr") if row.find("trPr/del") is None]
                return f"\n{markdown_table(rows)}\n\n"
            case "txbxContent":
                return f"\n{self._inside(element)}\n"
            case "footnoteReference" | "endnoteReference":
                return self._note_mark(element)
            case "footnote" | "endnote" if text := self._inside(element).lstrip():
                return f"{self._note_mark(element)}: {text}"
        return _characters(element) or self._inside(element, style_id)

    def _inside(self, element: Element, style_id: str = "") -> str:
        return "".join(self.text(child, style_id) for child in element)

    def _paragraph(self, paragraph: Element) -> str:
        style_id = value(paragraph, "pPr/pStyle")
        is_removed = any(paragraph.find(f"pPr/rPr/{tag}") is not None for tag in ("del", "moveFrom"))
        label = "" if is_removed else self._numbering.next_label(paragraph)
        if not (text := re.sub(" {2,}", " ", self._inside(paragraph, style_id)).strip()):
            return ""
        names = [style_id, *(value(style, "name") for style in self._styles.chain(style_id))][:2]
        heading = "#" if any(map(HEADING_STYLE.fullmatch, names)) else ""
        return " ".join(filter(None, (heading, label, text))) + "\n\n"

    def _run(self, run: Element, style_id: str) -> str:
        def setting(name: str) -> str:
            return self._styles.setting(f"rPr/{name}", run, value(run, "rPr/rStyle"), style_id)

        if any(is_on(setting(name)) for name in ("strike", "dstrike", "vanish")):
            return ""
        text, position = self._inside(run), setting("vertAlign")
        if position not in ("superscript", "subscript") and (points := setting("position")).lstrip("-").isdigit():
            is_shifted = abs(int(points)) >= 6 and text.strip(" -−").isdigit()  # in half points
            position = ("superscript" if int(points) > 0 else "subscript") if is_shifted else ""
        return {"superscript": superscript, "subscript": subscript}.get(position, str)(text)

    def _row(self, row: Element) -> list[str]:
        cells = [""] * min(int(value(row, "trPr/gridBefore", "0")), MOST_COLUMNS)
        for cell in _nearest(row, "tc"):
            cells += [self._inside(cell), *[""] * min(int(value(cell, "tcPr/gridSpan", "1")) - 1, MOST_COLUMNS)]
        return cells

    def _note_mark(self, element: Element) -> str:
        key = (element.tag.removesuffix("Reference"), element.get("id"))
        return f"[^{self._notes.setdefault(key, len(self._notes) + 1)}]"


def _characters(element: Element) -> str:
    match element.tag:
        case "t":
            return element.text or ""
        case "sym":
            return SYMBOLS.get(element.get("font", ""), {}).get(element.get("char", "")[-2:].upper(), "\ufffd")
        case "checkBox":
            return "☑" if is_on(value(element, "checked") or value(element, "default")) else "☐"
    return CHARACTERS.get(element.tag, "")


def _nearest(element: Element, tag: str) -> Iterator[Element]:
    """Rows and cells may be wrapped, as in a content control. Those of a nested table are not among them."""
    for child in element:
        yield from [child] if child.tag == tag else _nearest(child, tag)
