"""Where Markdown's code fences open and close."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

FENCE_LINE = re.compile(r"[ \t]*(`{3,20}|~{3,20})([^`]*)")
LANGUAGE = re.compile(r"[\w+#.-]{0,20}")


@dataclass(frozen=True, slots=True)
class Fence:
    marker: str
    language: str

    @property
    def opening(self) -> str:
        return self.marker + self.language


def fence_after(line: str, fence: Fence | None) -> Fence | None:
    """The fence that is open after `line`, given the one that was open before it."""
    if not (match := FENCE_LINE.fullmatch(line)):
        return fence
    marker, info = match[1], match[2].strip()
    if fence is None:
        return Fence(marker, info if LANGUAGE.fullmatch(info) else "")
    return None if marker.startswith(fence.marker) and not info else fence


def lines_with_fences(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is code. The lines of the fence itself count as code."""
    fence = None
    for line in text.split("\n"):
        before, fence = fence, fence_after(line, fence)
        yield line, bool(before or fence)


def open_fence(text: str) -> Fence | None:
    """The fence that is still open at the end of `text`."""
    fence = None
    for line in text.split("\n"):
        fence = fence_after(line, fence)
    return fence


def close_fence(text: str) -> str:
    fence = open_fence(text)
    return f"{text}\n{fence.marker}" if fence else text
