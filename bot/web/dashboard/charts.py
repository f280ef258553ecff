"""Lays out bar charts in percentages, so that they fit any width and their text keeps its size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class ChartColumn(NamedTuple):
    """The data for one bar: its label, its tooltip and its value."""

    label: str
    hint: str
    value: float
    flagged: float = 0  # the part of the value that stands out


class ChartBar(NamedTuple):
    """A column with its position and size, in percent of the chart."""

    column: ChartColumn
    left: float
    width: float
    height: float
    flagged_height: float


class ChartLine(NamedTuple):
    """A labelled horizontal line, at a height in percent of the chart."""

    label: str
    height: float


@dataclass(frozen=True)
class BarChart:
    """A chart that is ready to draw: its bars, its grid lines, and a line for the limit if there is one."""

    bars: Sequence[ChartBar]
    grid: Sequence[ChartLine]
    limit: ChartLine | None


def bar_chart(
    columns: Sequence[ChartColumn], show: Callable[[float], str], least: float, limit: float | None
) -> BarChart:
    """Lay the columns out on a scale that reaches at least to `least`, and to the limit."""
    top = _round_up(max(least, limit or 0, *(each.value for each in columns)))
    step = 100 / len(columns)
    bars = [
        ChartBar(each, step * (index + 0.16), step * 0.68, 100 * each.value / top, 100 * each.flagged / top)
        for index, each in enumerate(columns)
    ]
    grid = [ChartLine(show(top * percent / 100), percent) for percent in (0, 50, 100)]
    return BarChart(bars, grid, None if limit is None else ChartLine(show(limit), 100 * limit / top))


def _round_up(value: float) -> float:
    """Round up to a round number whose half is round too."""
    magnitude = 10.0 ** math.floor(math.log10(value))
    return next(step * magnitude for step in (1, 2, 4, 6, 8, 10) if step * magnitude >= value)
