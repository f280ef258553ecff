"""Rewrites Markdown tables for platforms that do not draw them."""

import itertools
import re

from rich.cells import cell_len

from bot.core.formatting.code_blocks import lines_with_fences

WIDEST_GRID = 56  # a code block any wider wraps on a phone
RULER_CELL = re.compile(r":?-+:?")
CELL_BORDER = re.compile(r"(?<!\\)\|")
CODE_OR_BOLD = re.compile(r"(`+)(?P<code>.+?)\1|(?<!\w)\*\*(?P<bold>\S.*?)\*\*")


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
    opens_a_block = line.count("```") % 2
    return "|" in line and not is_code and not opens_a_block


def _flatten(lines: list[str]) -> list[str]:
    rows = [_cells(line) for line in lines]
    ruler = next((at for at, row in enumerate(rows) if at and all(map(RULER_CELL.fullmatch, row))), None)
    if ruler is None:
        return lines
    header, body = rows[ruler - 1], rows[ruler + 1 :]
    grid = _grid([header, *body])
    fits = max(map(cell_len, grid)) <= WIDEST_GRID
    items = [_list_item(header, row) for row in body if any(row)]
    return lines[: ruler - 1] + (["```", *grid, "```"] if fits or not items else items)


def _cells(line: str) -> list[str]:
    cells = CELL_BORDER.split(line.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] or len(cells) == 1 else cells[:-1])]


def _plain(cell: str) -> str:
    return CODE_OR_BOLD.sub(lambda match: match["code"] or _plain(match["bold"]), cell)


def _grid(rows: list[list[str]]) -> list[str]:
    plain = [[_plain(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in itertools.zip_longest(*plain, fillvalue="")]
    plain.insert(1, ["-" * width for width in widths])
    return [
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False)).rstrip()
        for row in plain
    ]


def _list_item(header: list[str], row: list[str]) -> str:
    pairs = itertools.zip_longest(header, row, fillvalue="")
    return "- " + "\n  ".join(f"**{_plain(name)}:** {cell}" if name else cell for name, cell in pairs if cell)
