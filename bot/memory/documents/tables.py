"""Writes rows of cells as Markdown tables, whose header `chunking` repeats in every passage, and reads CSV."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bot.core.transcript import one_line

Row = Sequence[str]
DELIMITERS = "\t;|,"
SEPARATOR_HINT = re.compile(r'\A"?sep=."?\r?\n?')  # for Excel
NOT_CSV = re.compile(r"\A\s*[{\[<]|^```|^\|? *:?-{3,}:? *\|", re.MULTILINE)  # JSON, XML and Markdown
SAMPLE_ROWS, MOST_TITLE_ROWS = 100, 10
ENOUGH_EVEN_ROWS, FILLED_IN_A_HEADER = 0.6, 0.7
LONGEST_COLUMN_NAME = 200
DIGIT = re.compile(r"\d")


def markdown_table(rows: Iterable[Row]) -> str:
    """Write the rows as tables. Titles above a header become lines of text, and empty rows are left out."""
    blocks = []
    for table in _tables(rows):
        start = _header_at(table)
        header, *body = table[start:]
        header = [*header, *[""] * (max(map(len, table)) - len(header))]
        blocks += [" ".join(filter(None, title)) for title in table[:start]]
        blocks.append("\n".join(map(_line, [header, ["---"] * len(header), *body])))
    return "\n\n".join(blocks)


def read_csv(text: str) -> str | None:
    """Convert CSV to Markdown. None for text that is not a table with a header."""
    text = SEPARATOR_HINT.sub("", text)
    if NOT_CSV.search(text):
        return None
    scores = {delimiter: _even_rows(text, delimiter) for delimiter in DELIMITERS}
    if not scores[best := max(scores, key=scores.__getitem__)]:
        return None
    try:
        return markdown_table(_parse(text, best))
    except csv.Error:
        return None


def _parse(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)


def _even_rows(text: str, delimiter: str) -> int:
    """How many of the first rows have the usual number of cells, or 0 if they look like no table."""
    try:
        rows = [row for row in itertools.islice(_parse(text, delimiter), SAMPLE_ROWS) if any(row)]
    except csv.Error:
        return 0
    if not (widths := Counter(len(row) for row in rows if sum(map(bool, row)) > 1)):
        return 0
    [(width, count)], start = widths.most_common(1), _header_at([_trimmed(row) for row in rows])
    names = [name.strip() for name in rows[start] if name.strip()]
    if len(names) < 2 or names[0][0].isdigit() or any(len(name) > LONGEST_COLUMN_NAME for name in names):
        return 0
    is_spaced = text.count(f"{delimiter} ") + text.count(f"{delimiter}\n") > text.count(delimiter) * 0.9
    is_prose = is_spaced and (width == 2 or any(len(name.split()) > 3 or name[-1] in ".!" for name in names))
    fitting = sum(1 < len(row) <= len(rows[start]) for row in rows[start:])  # some writers leave off empty cells
    return count if not is_prose and fitting >= max(2, (len(rows) - start) * ENOUGH_EVEN_ROWS) else 0


def _tables(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """A new table begins after a gap, where a row of words and its figures follow rows that all have figures."""
    table: list[Row] = []
    for is_filled, group in itertools.groupby(map(_trimmed, rows), bool):
        if not is_filled:
            continue
        block = list(group)
        figures = [any(map(DIGIT.search, row)) for row in (*table[-2:], block[0], block[-1])]
        if figures == [True, True, False, True]:
            yield table
            table = []
        table += block
    if table:
        yield table


def _header_at(rows: Sequence[Row]) -> int:
    """The first row that fills most columns. Its first cell may be empty."""
    filled = [sum(map(bool, row[1:])) + 1 for row in rows[:MOST_TITLE_ROWS]]
    return next(at for at, count in enumerate(filled) if count >= max(filled) * FILLED_IN_A_HEADER)


def _trimmed(row: Row) -> Row:
    cells = [one_line(cell) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _line(row: Row) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
