"""Splits a long reply into messages: at natural breaks, with code fences balanced and graphemes whole."""

import re

import regex

from bot.core.fences import close_fence, open_fence

BREAKS = tuple(re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.!?]\s|[。！？]", r"\s"))  # the best first
GRAPHEME = regex.compile(r"\X")
SHORTEST_LIMIT = 100  # leaves room for text between the longest fence lines


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def split_message(text: str, limit: int) -> list[str]:
    """Parts of at most `limit` UTF-16 units, none of them blank. Appending text changes only the last few."""
    if limit < SHORTEST_LIMIT:
        raise ValueError(f"a message must hold at least {SHORTEST_LIMIT} characters")
    parts, rest = [], text.strip()
    while len(rest) > limit or utf16_length(close_fence(rest)) > limit:
        part, rest = _take_part(rest, limit)
        parts.append(part)
    return [part for part in (*parts, close_fence(rest)) if _shows_something(part)]


def _take_part(text: str, limit: int) -> tuple[str, str]:
    room = limit
    while True:
        cut = _best_cut(text, room)
        part = close_fence(_without_empty_fence(text[:cut].rstrip()))
        if (excess := utf16_length(part) - limit) <= 0:
            break
        room -= excess
    rest = text[cut:]
    if not (fence := open_fence(text[:cut])):
        return part, rest.lstrip("\n")
    next_line, _, after_it = rest.partition("\n")
    if open_fence(f"{fence.opening}\n{next_line}") is None:  # the block ends just where it was cut
        return part, after_it.lstrip("\n")
    return part, f"{fence.opening}\n{rest}"


def _best_cut(text: str, room: int) -> int:
    fits = len(text[:room].encode("utf-16-le", "surrogatepass")[: room * 2].decode("utf-16-le", "ignore"))
    earliest = fits // 2  # a break any sooner would waste most of a message
    boundaries = {match.end() for match in GRAPHEME.finditer(text, 0, fits + 1) if earliest < match.end() <= fits}
    for pattern in BREAKS:
        if cuts := boundaries.intersection(match.end() for match in pattern.finditer(text, earliest, fits)):
            return max(cuts)
    return max(boundaries, default=fits)


def _without_empty_fence(part: str) -> str:
    """A block that opens on a part's last line is left to the next part, which opens it again."""
    before, _, last_line = part.rpartition("\n")
    fence = open_fence(part)
    return before.rstrip() if fence and last_line.strip() == fence.opening and not open_fence(before) else part


def _shows_something(part: str) -> bool:
    fence = open_fence(part.partition("\n")[0])
    return part.split() != ([fence.opening, fence.marker] if fence else [])
