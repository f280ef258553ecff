"""Cuts a message's text around what a search found in it, and splits it into marked and plain pieces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from repositories.messages.attachments import FILE_LINE
from repositories.search.word_query import TextSpan, WordQuery

LONGEST_EXCERPT, LEAD = 320, 90  # characters: in all, and before the first match
LONGEST_WORD = 20  # a cut moves this far at most, to fall between words
ELLIPSIS = "…"
# As an iPhone's WhatsApp export names a file, in any language: <attached: 00000012-PHOTO.jpg>
EXPORTED_FILE = re.compile(r"\u200e?<\w[\w ]{0,29} ?: \u200e?([^<>/\n]{1,200}\.\w{2,5})>")
OPENING, CLOSING = "\ufdd0", "\ufdd1"  # around a match while Markdown is rendered. Unicode keeps them out of any text
NO_BRACKETS = dict.fromkeys(map(ord, (OPENING, CLOSING)))
TAG = re.compile(r"<[^>]*>")


class TextPiece(NamedTuple):
    """A run of text that is a match, or lies between matches."""

    text: str
    is_match: bool = False


@dataclass(frozen=True)
class MarkedMessage:
    """A message's words and the names of its files, each in pieces."""

    text: Sequence[TextPiece]
    files: Sequence[Sequence[TextPiece]]

    @property
    def bracketed(self) -> str:
        """The words as one text, to be rendered as Markdown and then given to `with_marks`."""
        pieces = ((text.translate(NO_BRACKETS), is_match) for text, is_match in self.text)
        return "".join(f"{OPENING}{text}{CLOSING}" if is_match else text for text, is_match in pieces)


def mark(text: str, words: WordQuery, *, whole: bool) -> MarkedMessage:
    files = []

    def take_file(found: re.Match[str]) -> str:
        name = found[1]
        if len(words.spans(found[0])) > len(spans := words.spans(name)):  # the match would be cut out with the label
            return found[0]
        files.append(_pieces(name, spans, TextSpan(0, len(name))))
        return ""

    text = EXPORTED_FILE.sub(take_file, FILE_LINE.sub(take_file, text)).strip("\n")
    spans = words.spans(text)
    return MarkedMessage(_pieces(text, spans, TextSpan(0, len(text)) if whole else _window(text, spans)), files)


def with_marks(html: Markup) -> Markup:
    """Mark the bracketed matches of rendered Markdown, but none that has ended up inside a tag."""
    outside_tags = TAG.sub(lambda tag: tag[0].translate(NO_BRACKETS), str(html))
    return Markup(outside_tags.replace(OPENING, "<mark>").replace(CLOSING, "</mark>"))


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
