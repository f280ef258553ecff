"""Splits a long reply into messages: at natural breaks, with code fences balanced, links and graphemes whole."""

import re
from collections.abc import Sequence

import regex

from bot.core.formatting.code_blocks import CodeBlock, code_blocks

BREAKS = tuple(re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.!?]\s|[。！？]", r"\s"))  # the best first
LINK = re.compile(r"\[[^\[\]\n]{0,200}\]\([^\s()]{1,500}\)")
GRAPHEME = regex.compile(r"\X")
SHORTEST_LIMIT = 100  # leaves room for text between the longest fence lines


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def split_message(text: str, limit: int) -> list[str]:
    """Parts of at most `limit` UTF-16 units, none of them blank. Appending text changes only the last few."""
    if limit < SHORTEST_LIMIT:
        raise ValueError(f"a message must hold at least {SHORTEST_LIMIT} characters")
    text = text.strip()
    blocks, parts, start = code_blocks(text), [], 0
    while start < len(text):
        part, start = _take_part(text, blocks, start, limit)
        if part:
            parts.append(part)
    return parts


def _take_part(text: str, blocks: Sequence[CodeBlock], start: int, limit: int) -> tuple[str, int]:
    """The part that begins at `start`, and where the next one does."""
    room = limit
    while True:
        end = _before_link(text, start, start + _best_cut(text[start : start + room + 1], room))
        part = _excerpt(text, blocks, start, end)
        if (excess := utf16_length(part) - limit) <= 0:
            return part, end
        room -= excess  # the fences that had to be added


def _best_cut(text: str, room: int) -> int:
    fits = min(len(text), room)
    while (excess := utf16_length(text[:fits]) - room) > 0:
        fits -= (excess + 1) // 2  # a character is at most two units
    if fits == len(text):
        return fits
    earliest = fits // 2  # a break any sooner would waste most of a message
    for pattern in BREAKS:
        breaks = [match.end() for match in pattern.finditer(text, earliest, fits)]
        if breaks and (cut := _start_of_grapheme(text, breaks[-1])) > earliest:
            return cut
    return _start_of_grapheme(text, fits) or fits  # a grapheme that is longer than a message has to be cut


def _before_link(text: str, start: int, cut: int) -> int:
    """Move a cut that falls inside a link to the link's start, unless the part begins with that link."""
    link = LINK.match(text, opening) if (opening := text.rfind("[", start + 1, cut)) > 0 else None
    return opening if link and cut < link.end() else cut


def _start_of_grapheme(text: str, at: int) -> int:
    around = text[at - 1 : at + 1]
    if around.isascii() and around != "\r\n":  # the usual case, and it spares a slow scan at every streamed edit
        return at
    return at + 1 - len(GRAPHEME.findall(text, 0, at + 1)[-1])


def _excerpt(text: str, blocks: Sequence[CodeBlock], start: int, end: int) -> str:
    """`text[start:end]`, with fences of its own around its share of a block that it does not hold whole."""
    excerpt, at = "", start
    for block in blocks:
        is_whole = block.is_closed and start <= block.start and block.end <= end
        if is_whole or block.end <= start or end <= block.start:
            continue
        excerpt, at = excerpt + text[at : block.start], block.end
        if code := _trim(text[max(start, block.code_start) : min(end, block.code_end)]):
            excerpt += f"{block.fence.opening}\n{code}\n{block.fence.marker}"
    return _trim(excerpt + text[at:end])


def _trim(text: str) -> str:
    """Strip blank lines and trailing space, but keep the first line's indentation."""
    return text.rstrip().lstrip("\r\n")
