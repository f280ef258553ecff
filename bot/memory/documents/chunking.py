"""Cuts a text into passages that can be understood by themselves, and a passage into the statements to embed."""

import itertools
import re
from collections.abc import Iterator

import regex

from bot.core.formatting.code_blocks import lines_with_fences
from bot.core.formatting.splitting import split_message
from bot.core.prompt import clip
from bot.core.transcript import one_line

PASSAGE_BYTES = 800  # bytes rather than characters, because tokens follow bytes
HEADING_TOKENS, HEADER_TOKENS = 30, 300
HEADING = re.compile(r"#{1,6} +\S.*")
ROW = r"[^|\n]*\|.*"
TABLE = re.compile(rf"^(?P<header>{ROW})\n(?P<rule>(?=.*\|)(?=.*-)[-|: ]+)(?P<rows>(?:\n{ROW})+)", re.MULTILINE)
# After a sentence, or between lines unless the second goes on in lower case, as wrapped text does.
STATEMENT_BREAK = regex.compile(r"(?<=[.!?।؟])\s+|(?<=[。！？])|\n(?! *\p{Ll})")
SHORTEST_STATEMENT_BYTES, LONGEST_STATEMENT_BYTES = 40, 400  # the local model reads no further
MOST_STATEMENTS = 12  # of a passage
LONGEST_PASSAGE_TOKENS = 800  # only an archive can hold a longer one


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


def cut_statements(passage: str) -> list[str]:
    """Cut a passage into about a sentence each, since one vector for several subjects is close to none of them.

    A question stays with its answer, and a heading with what follows it.
    """
    passage = clip(passage, LONGEST_PASSAGE_TOKENS)
    shortest = max(SHORTEST_STATEMENT_BYTES, len(passage.encode()) // MOST_STATEMENTS)
    statements, is_complete = list[str](), True
    for sentence in filter(None, map(one_line, STATEMENT_BREAK.split(passage))):
        statements.append(sentence if is_complete else f"{statements.pop()} {sentence}")
        leads_on = sentence.endswith(("?", "？", "؟", ":")) or HEADING.match(sentence)
        is_complete = not leads_on and len(statements[-1].encode()) >= shortest
    return [part for each in statements for part in _split(each, LONGEST_STATEMENT_BYTES)]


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


def _split(text: str, size: int = PASSAGE_BYTES) -> list[str]:
    return split_message(text, size * len(text) // len(text.encode())) if text else []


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
