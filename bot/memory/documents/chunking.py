"""Cuts a text into passages that can be understood by themselves."""

import itertools
import re
from collections.abc import Iterator

from bot.core.fences import lines_with_fences
from bot.core.prompt import clip
from bot.core.splitting import split_message

PASSAGE_BYTES = 800  # bytes rather than characters, because tokens follow bytes
HEADING_TOKENS = 30
HEADING = re.compile(r"#{1,6} +\S.*")


def cut_passages(text: str) -> list[str]:
    """At headings, then paragraphs, lines, sentences and words. A section's later passages repeat its heading."""
    passages: list[str] = []
    for section in _sections(text):
        size = len(section.encode())
        if passages and len(passages[-1].encode()) + size < PASSAGE_BYTES // 2:  # too little to stand alone
            passages[-1] += f"\n\n{section}"
            continue
        headings = itertools.takewhile(HEADING.match, filter(None, section.split("\n")))
        heading = "".join(f"{clip(nearest, HEADING_TOKENS)}\n" for nearest in list(headings)[-1:])
        parts = split_message(section, PASSAGE_BYTES * len(section) // size)
        passages += [*parts[:1], *(heading + part for part in parts[1:])]
    return passages


def _sections(text: str) -> Iterator[str]:
    """A heading with nothing under it joins the next section. A comment in a code block is no heading."""
    lines: list[str] = []
    has_body = False
    for line, is_code in lines_with_fences(text):
        if is_code or not HEADING.match(line):
            has_body = has_body or bool(line.strip())
        elif has_body:
            yield "\n".join(lines).strip()
            lines, has_body = [], False
        lines.append(line)
    if rest := "\n".join(lines).strip():
        yield rest
