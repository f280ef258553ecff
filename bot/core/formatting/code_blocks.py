"""Finds Markdown code blocks. As on Discord, a fence may stand anywhere in a line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# Inline code comes first, so that a fence which is merely being talked about is passed over.
INLINE_CODE_OR_OPENING = re.compile(
    r"(?<!`)(?:(`{1,2})(?!`).*?(?<!`)\1(?!`)"
    r"|(?P<marker>`{3,10})(?!`)(?:(?P<language>[A-Za-z0-9_+#.-]{0,20})[ \t\r]*(?:(?P<newline>\n)|\Z))?)"
)


@dataclass(frozen=True, slots=True)
class CodeFence:
    """The backticks and the language that open a code block."""

    marker: str
    language: str

    @property
    def opening(self) -> str:
        return self.marker + self.language


@dataclass(frozen=True, slots=True)
class CodeBlock:
    """A code block's position in a text: it runs from `start` to `end`, and its code lies between the fences."""

    fence: CodeFence
    start: int
    code_start: int
    code_end: int
    end: int

    @property
    def is_closed(self) -> bool:
        return self.code_end < self.end


def code_blocks(text: str) -> list[CodeBlock]:
    blocks, at = list[CodeBlock](), 0
    while "```" in text and (match := INLINE_CODE_OR_OPENING.search(text, at)):
        at = match.end()
        if not match["marker"]:
            continue
        fence = CodeFence(match["marker"], match["language"] or "")
        if closing := re.compile(f"{fence.marker}+").search(text, at):
            blocks.append(CodeBlock(fence, match.start(), at, *closing.span()))
            at = closing.end()
        elif match["newline"] or _begins_a_line(text, match.start()):  # any other is just backticks in a sentence
            return [*blocks, CodeBlock(fence, match.start(), at, len(text), len(text))]
    return blocks


def mask_code(text: str) -> str:
    """Replace each character of a code block or of inline code with NUL, so that positions stay the same."""
    if "`" not in text:
        return text
    for block in code_blocks(text):
        text = text[: block.start] + "\0" * (block.end - block.start) + text[block.end :]
    return INLINE_CODE_OR_OPENING.sub(lambda match: match[0] if match["marker"] else "\0" * len(match[0]), text)


def _begins_a_line(text: str, at: int) -> bool:
    return not text[text.rfind("\n", 0, at) + 1 : at].strip()


def lines_with_fences(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it begins inside a block that an earlier line opened."""
    blocks, at = code_blocks(text), 0
    for line in text.split("\n"):
        yield line, any(block.start < at <= block.code_end for block in blocks)
        at += len(line) + 1


def open_fence(text: str) -> CodeFence | None:
    """The fence that is still open at the end of `text`."""
    return next((block.fence for block in code_blocks(text) if not block.is_closed), None)


def close_fence(text: str) -> str:
    fence = open_fence(text)
    return f"{text}\n{fence.marker}" if fence else text
