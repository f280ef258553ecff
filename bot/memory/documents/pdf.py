"""Reads the text of a PDF, page by page, with what was filled into its form."""

import io
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pypdf import PageObject, PdfReader, mult
from pypdf.generic import DictionaryObject, StreamObject

from locales import Refusal
from tools.decoding import peek_text
from tools.superscripts import subscript, superscript

HIDDEN = 1 << 1  # a flag of an annotation
PASSWORD, PUSH_BUTTON = 1 << 13, 1 << 16  # flags of a field
TICKED, UNTICKED = "☑", "☐"
NEAR = 24  # points between a field and a label above it, or a box and a label after it


class _TextSpan(NamedTuple):
    """Text in one font on one line: where it is in the page's text, and where it begins on the paper."""

    start: int
    end: int
    x: float
    y: float
    size: float


class _FormField(NamedTuple):
    name: str
    value: str
    left: float
    bottom: float
    right: float
    top: float


class _TextEdit(NamedTuple):
    start: int
    end: int
    text: str


def read_pdf(data: bytes) -> Iterator[str]:
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):  # one that only forbids printing opens without a password
        raise Refusal("documents.refused.encrypted")
    for page in reader.pages:
        text, spans = _text_and_spans(page)
        pieces, at = [], 0
        for edit in sorted([*_shifted_digits(text, spans), *_filled_in(text, spans, page)], key=lambda each: each[:2]):
            pieces += [text[at : edit.start], edit.text]
            at = max(at, edit.end)
        yield "".join(pieces) + text[at:]


def _text_and_spans(page: PageObject) -> tuple[str, list[_TextSpan]]:
    drawn: list[tuple[str, list[float], float]] = []

    def visit(piece: str, page_matrix: list[float], text_matrix: list[float], _font: object, size: float) -> None:
        drawn.append((piece.strip(), mult(text_matrix, page_matrix), size))

    text, spans, at = page.extract_text(visitor_text=visit), [], 0
    for piece, matrix, size in drawn:
        if piece and (start := text.find(piece, at)) >= 0 and not text[at:start].strip():
            at = start + len(piece)
            spans.append(_TextSpan(start, at, matrix[4], matrix[5], size * math.hypot(matrix[2], matrix[3])))
    return text, spans


def _shifted_digits(text: str, spans: Sequence[_TextSpan]) -> Iterator[_TextEdit]:
    """Exponents and note marks are smaller than the text before them, and a little above its line."""
    for before, span in itertools.pairwise(spans):
        piece, rise = text[span.start : span.end], span.y - before.y
        is_shifted = span.size < before.size * 0.9 and 0.05 * before.size < abs(rise) < 0.7 * before.size
        if is_shifted and span.x > before.x and piece.lstrip("-−").isdigit():
            yield _TextEdit(before.end, span.end, superscript(piece) if rise > 0 else subscript(piece))


def _filled_in(text: str, spans: Sequence[_TextSpan], page: PageObject) -> Iterator[_TextEdit]:
    """Yield the edits that put each form field's value beside its label, or else after the field's name."""
    by_label = defaultdict[_TextSpan | None, list[_FormField]](list)
    for field in sorted(_fields(page), key=lambda each: (-round(each.top), each.left)):
        by_label[_label(field, spans)].append(field)
    for label, fields in by_label.items():
        if label and len(fields) == 1:
            [field] = fields
            if field.value in (TICKED, UNTICKED) and label.x > field.left:
                yield _TextEdit(label.start, label.start, f"{field.value} ")
            elif field.value:
                yield _TextEdit(label.end, label.end, f" {field.value} ")
            continue
        named = [f"{each.name}: {each.value}".removeprefix(": ") for each in fields if each.value]
        at = label.end if label else len(text)
        yield _TextEdit(at, at, f" {'; '.join(named)} " if label else "".join(f"\n{each}" for each in named))


def _label(field: _FormField, spans: Sequence[_TextSpan]) -> _TextSpan | None:
    level = [span for span in spans if field.bottom - 3 <= span.y <= field.top]
    after = [span for span in level if field.left < span.x <= field.right + NEAR and field.value in (TICKED, UNTICKED)]
    before = [span for span in level if span.x <= field.left]
    above = [span for span in spans if 0 < span.y - field.top <= NEAR and abs(span.x - field.left) <= NEAR]
    if before and above and field.left - max(span.x for span in before) > 10 * NEAR:  # that is another column's
        before = []
    return min(after or before or above, key=lambda span: math.dist(span[2:4], (field.left, field.top)), default=None)


def _fields(page: PageObject) -> Iterator[_FormField]:
    """The fields of the form, and the text boxes that people type onto a form that has none."""
    for reference in page.annotations or ():
        note = reference.get_object()
        if not isinstance(note, DictionaryObject) or "/Rect" not in note or _entry(note, "/F", 0) & HIDDEN:
            continue
        if note.get("/Subtype") in ("/Widget", "/FreeText"):
            corners = [float(each.get_object()) for each in _entry(note, "/Rect")]
            (left, right), (bottom, top) = sorted(corners[::2]), sorted(corners[1::2])
            if note.get("/Subtype") == "/FreeText":
                yield _FormField("", _written(_entry(note, "/Contents")), left, bottom, right, top)
            else:
                yield _FormField(
                    _written(_entry(note, "/TU") or _entry(note, "/T")), _value(note), left, bottom, right, top
                )


def _value(widget: DictionaryObject) -> str:
    kind, value = _entry(widget, "/FT"), _entry(widget, "/V")
    if kind == "/Sig" or _entry(widget, "/Ff", 0) & (PASSWORD | PUSH_BUTTON):
        return ""
    if kind == "/Btn":
        return UNTICKED if _entry(widget, "/AS", value) in (None, "", "/", "/Off") else TICKED
    options = (each.get_object() for each in _entry(widget, "/Opt", ()))
    shown = {_written(each[0]): _written(each[-1]) for each in options if isinstance(each, list) and each}
    return ", ".join(shown.get(each, each) for each in map(_written, value if isinstance(value, list) else [value]))


def _entry(field: DictionaryObject, key: str, default: object = None) -> Any:
    """A field inherits from its parents."""
    found = field.get_inherited(key)
    return found if isinstance(found, str | bytes | int | list | StreamObject) else default


def _written(value: Any) -> str:
    value = value.get_object() if hasattr(value, "get_object") else value
    value = value.get_data() if isinstance(value, StreamObject) else value
    return " ".join((peek_text(value) if isinstance(value, bytes) else str(value or "")).split())
