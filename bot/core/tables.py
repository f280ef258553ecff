"""Markdown tables, for platforms that do not draw them."""

import itertools
import re

from rich.cells import cell_len

from bot.core.fences import lines_with_fences

WIDEST_GRID = 56  # a code block any wider wraps on a phone
RULER_CELL = re.compile(r":?-+:?")
CELL_BORDER = re.compile(r"(?<!\\)\|")
EMPHASIS = re.compile(r"\*\*|`")


def flatten_tables(markdown: str) -> str:
    """Turn each table into an aligned code block, or into a list if it is too wide for that."""
    if "|" not in markdown:
        return markdown
    output: list[str] = []
    for could_be_table, run in itertools.groupby(lines_with_fences(markdown), _could_be_row):
        lines = [line for line, _ in run]
        output += _flatten(lines) if could_be_table else lines
    return "\n".join(output)


def _could_be_row(line_and_is_code: tuple[str, bool]) -> bool:
    line, is_code = line_and_is_code
    return "|" in line and not is_code


def _flatten(lines: list[str]) -> list[str]:
    rows = [_cells(line) for line in lines]
    ruler = next((at for at, row in enumerate(rows) if at and all(map(RULER_CELL.fullmatch, row))), None)
    if ruler is None:
        return lines
    header, body = rows[ruler - 1], rows[ruler + 1 :]
    grid = _grid([header, *body])
    fits = not body or max(map(cell_len, grid)) <= WIDEST_GRID
    return lines[: ruler - 1] + (["```", *grid, "```"] if fits else [_list_item(header, row) for row in body])


def _cells(line: str) -> list[str]:
    cells = CELL_BORDER.split(line.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] or len(cells) == 1 else cells[:-1])]


def _grid(rows: list[list[str]]) -> list[str]:
    plain = [[EMPHASIS.sub("", cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in itertools.zip_longest(*plain, fillvalue="")]
    plain.insert(1, ["-" * width for width in widths])
    return [
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False)).rstrip()
        for row in plain
    ]


def _list_item(header: list[str], row: list[str]) -> str:
    pairs = itertools.zip_longest(header, row, fillvalue="")
    return "- " + "\n  ".join(f"**{EMPHASIS.sub('', name)}:** {cell}" if name else cell for name, cell in pairs if cell)
