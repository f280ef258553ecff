"""API routes that report tokens, costs and limits, as `/usage` does."""

from typing import Literal

from bot.providers.spending.reports import SpendingReport
from bot.web.api.declaration import route
from bot.web.api.models import ApiModel
from bot.web.backend import WebBackend
from bot.web.group_access import GroupAccess
from repositories.spending import records
from repositories.spending.records import DOLLAR, LimitStatus, Period, Unit, Whose

Span = Literal["day", "month"]


class Figures(ApiModel):
    """The calls, cost and tokens of some part of the spending."""

    calls: int
    cost_usd: float
    assumed_cost_usd: float
    tokens: int
    completion_tokens: int
    cached_tokens: int


class Limit(ApiModel):
    """A spending limit, and how much of it has been spent."""

    of: Whose
    period: Period
    unit: Unit
    amount: float
    spent: float
    set_by_operator: bool


class Usage(ApiModel):
    """A group's spending in one period: the total, its breakdowns, and the limits."""

    total: Figures
    by: dict[str, dict[str, Figures]]
    limits: list[Limit]


@route("GET /groups/{group}/usage")
async def get_usage(access: GroupAccess, backend: WebBackend, period: Span = "month") -> Usage:
    report = await backend.services.usage.of_group(access.store, Period(period))
    # The installation's limit tells of other groups.
    shown = [
        each
        for each in report.limit_statuses
        if access.principal.is_owner or each.limit.whose is not Whose.INSTALLATION
    ]
    return _usage(SpendingReport(report.totals, shown))


@route("GET /usage", owner_only=True)
async def get_all_usage(backend: WebBackend, period: Span = "month") -> Usage:
    return _usage(await backend.services.usage.of_installation(Period(period)))


def _usage(report: SpendingReport) -> Usage:
    by = {by.value: {key: _figures(each) for key, each in totals.items()} for by, totals in report.totals.items()}
    return Usage(total=_figures(report.total), by=by, limits=[_limit(each) for each in report.limit_statuses])


def _figures(figures: records.UsageFigures) -> Figures:
    return Figures(
        calls=figures.calls,
        cost_usd=figures.cost / DOLLAR,
        assumed_cost_usd=figures.assumed_cost / DOLLAR,
        tokens=figures.tokens,
        completion_tokens=figures.completion_tokens,
        cached_tokens=figures.cached_tokens,
    )


def _limit(status: LimitStatus) -> Limit:
    limit = status.limit
    per = DOLLAR if limit.unit is Unit.COST else 1
    return Limit(
        of=limit.whose,
        period=limit.period,
        unit=limit.unit,
        amount=limit.amount / per,
        spent=status.spent / per,
        set_by_operator=limit.is_operators,
    )


ROUTES = (get_usage, get_all_usage)
