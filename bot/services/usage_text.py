"""Formats money, token counts and budgets for people to read."""

from locales import Texts
from repositories.spending.records import DOLLAR, LimitStatus, Unit, UsageFigures

CENT = DOLLAR // 100


def dollars(money: int, texts: Texts) -> str:
    is_round = money >= DOLLAR or money % CENT == 0
    return texts("money.dollars" if is_round else "money.small_dollars", amount=money / DOLLAR)


def describe_figures(figures: UsageFigures, texts: Texts) -> str:
    key = "money.figures" if figures.tokens or not figures.calls else "money.figures_without_tokens"
    return texts(key, cost=dollars(figures.cost, texts), tokens=figures.tokens, calls=figures.calls)


def describe_use(status: LimitStatus, texts: Texts) -> str:
    """How much of a limit is used, as in `$4.10 of $5.00`."""
    unit = status.limit.unit
    used, amount = (describe_amount(each, unit, texts) for each in (status.spent, status.limit.amount))
    return texts(f"commands.usage.unit.{unit}", used=used, amount=amount)


def describe_amount(number: int, unit: Unit, texts: Texts) -> str:
    return dollars(number, texts) if unit is Unit.COST else f"{number:,}"
