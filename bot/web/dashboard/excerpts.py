"""Cuts a message's text around what a search found in it, and splits it into marked and plain pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from repositories.messages.attachments import FILE_LINE, file_names
from repositories.search.word_query import TextSpan, WordQuery

LONGEST_EXCERPT, LEAD = 320, 90  # characters: in all, and before the first match
LONGEST_WORD = 20  # a cut moves this far at most, to fall between words
ELLIPSIS = "…"


class TextPiece(NamedTuple):
    """A run of text that is a match, or lies between matches."""

    text: str
    is_match: bool = False


@dataclass(frozen=True)
class MarkedMessage:
    """A message's words and the names of its files, each in pieces."""

    text: Sequence[TextPiece]
    files: Sequence[Sequence[TextPiece]]


def mark(text: str, words: WordQuery, *, whole: bool) -> MarkedMessage:
    files = [_pieces(name, words.spans(name), TextSpan(0, len(name))) for name in file_names(text)]
    if files:
        text = "\n".join(line for line in text.split("\n") if not FILE_LINE.fullmatch(line))
    spans = words.spans(text)
    return MarkedMessage(_pieces(text, spans, TextSpan(0, len(text)) if whole else _window(text, spans)), files)


def _window(text: str, spans: Sequence[TextSpan]) -> TextSpan:
    first = spans[0] if spans else TextSpan(0, 0)
    start = max(0, min(first.start - LEAD, len(text) - LONGEST_EXCERPT))
    end = min(len(text), max(start + LONGEST_EXCERPT, first.end))
    if start and (space := text.find(" ", start, start + LONGEST_WORD)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.find(" ", end, end + LONGEST_WORD)) >= 0:
        end = space
    return TextSpan(start, end)


def _pieces(text: str, spans: Sequence[TextSpan], window: TextSpan) -> list[TextPiece]:
    pieces, at = [TextPiece(ELLIPSIS * (window.start > 0))], window.start
    for start, end in spans:
        if start < window.end:
            pieces += [TextPiece(text[at:start]), TextPiece(text[start : min(end, window.end)], True)]
            at = end
    pieces += [TextPiece(text[at : window.end]), TextPiece(ELLIPSIS * (window.end < len(text)))]
    return [each for each in pieces if each.text]
