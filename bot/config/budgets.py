"""Parses budgets such as `$5/month, 200k tokens/day`, and declares the settings that hold a group's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from bot.config.setting import Setting
from locales import Texts
from repositories.spending.records import DOLLAR, Period, SpendingLimit, Unit, Whose

NO_BUDGET = "none"
DEFAULT_INSTALLATION_BUDGET = "$5/day, $50/month"
LONGEST_BUDGET = 100
NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,3}|\d{1,12})(?:\.\d{1,6})?"
LIMIT_PATTERN = re.compile(
    rf"""(?: \$\s*(?P<dollars>{NUMBER}) | (?P<usd>{NUMBER})\s*(?:\$|usd|dollars?)
           | (?P<tokens>{NUMBER})\s*(?P<scale>[km]?)\s*tokens? )
         \s*(?:/|per\b|a\b)?\s*(?P<period>day|daily|month|monthly)\b \s*(?:,|;|and\b)?\s*""",
    re.VERBOSE | re.ASCII,
)
SCALES = {"": 1, "k": 1000, "m": 1_000_000}
LARGEST_AMOUNT = 10**18


@lru_cache(1024)
def parse_budget(typed: str, whose: Whose, *, is_operators: bool = False) -> tuple[SpendingLimit, ...]:
    """Return the limits that the text sets. Raises `ValueError`."""
    rest, limits = typed.strip().lower(), {}
    if rest in (NO_BUDGET, "off", ""):
        return ()
    while rest:
        if not (part := LIMIT_PATTERN.match(rest)):
            raise ValueError("write it as in $5/month, 200k tokens/day, or as none")
        unit, scale = (Unit.TOKENS, SCALES[part["scale"]]) if part["tokens"] else (Unit.COST, DOLLAR)
        amount = int(Decimal((part["tokens"] or part["dollars"] or part["usd"]).replace(",", "")) * scale)
        period = Period.DAY if part["period"].startswith("d") else Period.MONTH
        if (period, unit) in limits or amount > LARGEST_AMOUNT:
            raise ValueError("it has the same limit twice, or one that is too large")
        limits[period, unit], rest = SpendingLimit(whose, period, unit, amount, is_operators), rest[part.end() :]
    return tuple(limits.values())


@dataclass(frozen=True)
class BudgetSettingType:
    """Accepts a budget such as `$5/month`, and stores it as it was written."""

    def parse(self, typed: str) -> str:
        if len(typed) > LONGEST_BUDGET:
            raise ValueError(typed)
        return " ".join(typed.split()) if parse_budget(typed, Whose.GROUP) else NO_BUDGET

    def show(self, value: str) -> str:
        return value

    def expects(self, texts: Texts) -> str:
        return texts("money.budget_expected")

    def suggestions(self) -> Sequence[str]:
        return NO_BUDGET, "$1/day", "$5/month", "$1/day, $10/month", "500k tokens/day"


BUDGET = Setting("budget", BudgetSettingType(), NO_BUDGET, per_conversation=False)
MEMBER_BUDGET = Setting("member_budget", BudgetSettingType(), NO_BUDGET, per_conversation=False)

SETTINGS = (BUDGET, MEMBER_BUDGET)
