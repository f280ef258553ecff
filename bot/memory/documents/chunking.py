"""Cuts a text into passages that can be understood by themselves."""

import itertools
import re
from collections.abc import Iterator

from bot.core.formatting.code_blocks import lines_with_fences
from bot.core.formatting.splitting import split_message
from bot.core.prompt import clip

PASSAGE_BYTES = 800  # bytes rather than characters, because tokens follow bytes
HEADING_TOKENS, HEADER_TOKENS = 30, 300
HEADING = re.compile(r"#{1,6} +\S.*")
ROW = r"[^|\n]*\|.*"
TABLE = re.compile(rf"^(?P<header>{ROW})\n(?P<rule>(?=.*\|)(?=.*-)[-|: ]+)(?P<rows>(?:\n{ROW})+)", re.MULTILINE)


def cut_passages(text: str) -> list[str]:
    """Cut at headings, then paragraphs, lines, sentences and words. A section's later parts repeat its heading."""
    passages: list[str] = []
    for section in _sections(text):
        size = len(section.encode())
        if passages and len(passages[-1].encode()) + size < PASSAGE_BYTES // 2:  # too little to stand alone
            passages[-1] += f"\n\n{section}"
            continue
        headings = itertools.takewhile(HEADING.match, filter(None, section.split("\n")))
        heading = "".join(f"{clip(nearest, HEADING_TOKENS)}\n" for nearest in list(headings)[-1:])
        parts = _cut_section(section)
        passages += [*parts[:1], *(heading + part for part in parts[1:])]
    return passages


def _cut_section(section: str) -> list[str]:
    """Every part of a long table has its header. What leads up to a table stays with it, if that is short."""
    parts, at = [], 0
    for table in TABLE.finditer(section):
        if len(table[0].encode()) > PASSAGE_BYTES // 2:
            before = _split(section[at : table.start()])
            lead = f"{before.pop()}\n\n" if before and len(before[-1].encode()) < PASSAGE_BYTES // 4 else ""
            header = f"{clip(table['header'], HEADER_TOKENS)}\n{clip(table['rule'], HEADING_TOKENS)}\n"
            first, *others = _pack_rows(table["rows"], max(PASSAGE_BYTES - len(header.encode()), PASSAGE_BYTES // 2))
            parts += [*before, f"{lead}{table['header']}\n{table['rule']}\n{first}"]
            parts += [header + each for each in others]
            at = table.end()
    return parts + _split(section[at:])


def _pack_rows(rows: str, room: int) -> list[str]:
    parts: list[str] = []
    for row in rows.strip().split("\n"):
        if parts and len(parts[-1].encode()) + len(row.encode()) < room:
            parts[-1] += f"\n{row}"
        else:
            parts += _split(row)
    return parts


def _split(text: str) -> list[str]:
    return split_message(text, PASSAGE_BYTES * len(text) // len(text.encode())) if text else []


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
