"""Reads an Excel workbook as Markdown: a heading and a table for each sheet that is not hidden."""

import io
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from openpyxl import load_workbook

from bot.memory.documents.limits import LONGEST_TEXT
from bot.memory.documents.tables import markdown_table
from locales import Refusal

# In a number format: a quoted word, an escaped sign, a currency, what only pads or colours, and any other character.
FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]|(.)')
SIMPLE_FORMAT = re.compile(r"(?P<before>[^#0]*)(?P<whole>[#0,]*[#0])(?:\.(?P<decimals>0+))?(?P<after>[^#0?.,]*)")


def read_xlsx(data: bytes) -> str:
    values, formulas = (load_workbook(io.BytesIO(data), read_only=True, data_only=each) for each in (True, False))
    sheets = (sheet for sheet in values.worksheets if sheet.sheet_state == "visible")
    tables = ((sheet.title, markdown_table(_rows(sheet, formulas[sheet.title]))) for sheet in sheets)
    return "\n\n".join(f"# {title}\n\n{table}" for title, table in tables if table)


def _rows(values: Any, formulas: Any) -> Iterator[list[str]]:
    """A formula stands for its result if that was never calculated."""
    values.reset_dimensions()  # many programs state them wrongly
    formulas.reset_dimensions()
    length = 0
    for cells, written in zip(values.iter_rows(), formulas.iter_rows(values_only=True), strict=True):
        yield (row := [_cell(cell, formula) for cell, formula in zip(cells, written, strict=True)])
        if (length := length + sum(map(len, row))) > LONGEST_TEXT:
            raise Refusal("documents.refused.too_long", characters=LONGEST_TEXT)


def _cell(cell: Any, formula: object) -> str:
    match value := cell.value:
        case None:
            return formula if isinstance(formula, str) and cell.data_type != "str" else ""
        case _ if cell.font.strike:
            return f"~~{_value(value, cell.number_format)}~~"
    return _value(value, cell.number_format)


def _value(value: object, number_format: str) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(Decimal(f"{value:.15g}"), number_format)
        case datetime():
            return value.isoformat(" ", "seconds").removesuffix(" 00:00:00").removesuffix(":00")
        case time():
            return value.isoformat("seconds").removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number(number: Decimal, number_format: str) -> str:
    """Write a number with the percent sign, unit, decimals and zeros that the sheet shows, if its format is simple."""
    tokens = FORMAT_TOKEN.findall(number_format.partition(";")[0])
    if not (shown := SIMPLE_FORMAT.fullmatch("".join(map("".join, tokens)))):
        return f"{number:f}"
    is_percent, decimals = any(token[-1] == "%" for token in tokens), len(shown["decimals"] or "")
    size = abs(number) * (100 if is_percent else 1)
    size = size.quantize(Decimal(10) ** -decimals, context=Context(400, ROUND_HALF_UP))
    digits = f"{size:f}".zfill(shown["whole"].count("0") + bool(decimals) + decimals)
    return f"{'-' * (number < 0)}{shown['before']}{digits}{shown['after']}".strip()
