"""Builds and reads the query that sums charges for reports."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from repositories.db.database import Row
from repositories.spending.records import UsageFigures

SpendingTotals = Mapping[str, UsageFigures]  # the most expensive first


class SpendingGrouping(StrEnum):
    """The column by which a report groups charges."""

    DAY = "day"
    PURPOSE = "purpose"
    MEMBER = "member_id"
    MODEL = "model"
    PAYER = "payer"
    GROUP = "group_id"


def totals_sql(by: SpendingGrouping, condition: str) -> str:
    sums = ", ".join(f"CAST(SUM({name}) AS BIGINT)" for name in UsageFigures._fields)
    return f"""SELECT {by}, {sums} FROM charges WHERE {condition} AND day >= :since AND day < :until
               GROUP BY {by} ORDER BY SUM(cost) DESC, SUM(tokens) DESC, {by}"""


def to_totals(rows: Sequence[Row]) -> SpendingTotals:
    return {str(key): UsageFigures(*figures) for key, *figures in rows}


def overall(totals: SpendingTotals) -> UsageFigures:
    return UsageFigures(*map(sum, zip(*totals.values(), strict=True)))
