"""The dashboard's first page: the bot's health, and charts of recent turns and this month's spending."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from bot.chat.model_selection import ModelPurpose
from bot.core.clock import DAY, MINUTE
from bot.core.messages import platform_of
from bot.providers.errors import ModelErrorKind
from bot.providers.spending.reports import SpendingReport
from bot.services.usage_text import dollars
from bot.web.dashboard.admin_scope import AdminScope
from bot.web.dashboard.charts import BarChart, ChartColumn, bar_chart
from bot.web.dashboard.declaration import TemplateView, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.pages.budgets import budget_rows
from bot.web.dashboard.pages.documents import count_waiting
from repositories.records import TurnState
from repositories.spending.records import DOLLAR, Payer, Period, Unit, UsageFigures, Whose, to_date
from repositories.spending.totals import SpendingGrouping
from repositories.turns.stats import DailyTurnCount

TURN_DAYS = 30
LEAST_TURNS, LEAST_COST = 10, DOLLAR // 10  # at the top of a chart


@page("overview")
async def show(context: PageContext) -> TemplateView:
    services, today = context.services, context.now // DAY
    days = range(today - TURN_DAYS + 1, today + 1)
    scope, audience = await AdminScope.of(context.access), await context.access.audience()
    counts = [
        each
        for each in await context.store.turn_stats.turns_by_day(days.start, DAY)
        # What a budget refused was neither answered, nor did it fail.
        if each.conversation_id in scope.conversations and not each.failure.startswith(ModelErrorKind.OVER_BUDGET)
    ]
    report = await services.usage.of_group(context.store, Period.MONTH)
    chain = services.models.chain(context.room, ModelPurpose.REPLY)
    values = {
        "platforms": _platforms(context),
        "model": chain.name,
        "fault": services.health.fault if chain.current.payer is Payer.OPERATOR else None,
        "uptime": divmod((context.now - services.started_at) // MINUTE, 60),
        "turns": sum(each.turns for each in counts),
        "failed": sum(each.turns for each in counts if each.state is TurnState.FAILED),
        "facts": len(await context.store.facts.current(audience)),
        "pending": len(await context.store.facts.pending(audience)),
        "waiting": await count_waiting(context),
        "report": report,
        "purposes": report.totals[SpendingGrouping.PURPOSE],
        "payers": report.totals[SpendingGrouping.PAYER],
        "dollars": partial(dollars, texts=context.texts),
        "turn_chart": _turn_chart(context, days, counts),
        "spending_chart": _spending_chart(context, today, report),
        "budgets": await budget_rows(context, scope, report.limit_statuses),
    }
    return TemplateView("overview", values)


def _platforms(context: PageContext) -> dict[str, bool]:
    """Whether each platform is running. An admin learns only of those that the group uses."""
    used = {platform_of(each) for each in context.services.rooms.conversations_of(context.access.group)}
    running = context.backend.platforms_running()
    return {
        name: is_running
        for name, is_running in running.items()
        if context.access.principal.is_owner or any(name.startswith(each.partition("-")[0]) for each in used)
    }


def _turn_chart(context: PageContext, days: range, counts: Sequence[DailyTurnCount]) -> BarChart:
    total, failed = Counter[int](), Counter[int]()
    for each in counts:
        total[each.day] += each.turns
        failed[each.day] += each.turns if each.state is TurnState.FAILED else 0
    columns = [
        ChartColumn(
            label := context.texts("dashboard.day", date=to_date(day)),
            context.texts("dashboard.overview.turns_on", day=label, turns=total[day], failed=failed[day]),
            total[day],
            failed[day],
        )
        for day in days
    ]
    return bar_chart(columns, lambda value: f"{value:,.0f}", LEAST_TURNS, None)


def _spending_chart(context: PageContext, today: int, report: SpendingReport) -> BarChart:
    """Chart the month's running total under its tightest budget."""
    texts, month = context.texts, Period.MONTH.around(today)
    costs = [report.totals[SpendingGrouping.DAY].get(to_date(day).isoformat(), UsageFigures()).cost for day in month]
    columns = []
    for day, cost, so_far in zip(month, costs, accumulate(costs), strict=True):
        label, total = texts("dashboard.day", date=to_date(day)), so_far if day <= today else 0
        hint = texts("dashboard.overview.spent_on", day=label, cost=dollars(cost, texts), total=dollars(so_far, texts))
        columns.append(ChartColumn(label, hint if day <= today else label, total))
    monthly = (Whose.GROUP, Period.MONTH, Unit.COST)
    limits = (each.limit for each in report.limit_statuses)
    budget = min((each.amount for each in limits if (each.whose, each.period, each.unit) == monthly), default=None)
    return bar_chart(columns, lambda value: dollars(round(value), texts), LEAST_COST, budget)


ROUTES = (show,)
