"""Builds the Overview's list of every budget that applies to a group, with what is spent and when it starts again."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bot.core.clock import DAY, MINUTE
from bot.services.usage_text import describe_amount, describe_use
from bot.web.dashboard.admin_scope import AdminScope
from bot.web.dashboard.page_context import PageContext
from repositories.records import Member
from repositories.spending.records import LimitStatus, Period, SpendingLimit, Unit, Whose, digest, to_date

MOST_MEMBERS = 3  # who still have room; those who have none are all shown


class BudgetUse(NamedTuple):
    """How much of a budget is used: as text, for a progress bar, and as a warning."""

    figures: str
    percent: float | None = None  # None where there is no sum that may be shown
    state: str = ""  # "warn" when nearly used up, "bad" when used up


class BudgetRow(NamedTuple):
    """One budget. One that each member has lists the members who have used most of theirs."""

    label: str
    note: str  # who set it, and when it starts again
    use: BudgetUse
    is_allowance: bool  # of pictures or transcription, and not of money or tokens
    members: Sequence[tuple[str, BudgetUse]] = ()


async def budget_rows(context: PageContext, scope: AdminScope, shared: Sequence[LimitStatus]) -> list[BudgetRow]:
    """`shared` are the limits on the whole group, and on the installation."""
    usage, store = context.services.usage, context.store
    limits = await usage.individual_limits(store)
    spending = await usage.of_members(store, [each for each in limits if each.whose is Whose.MEMBER])
    people = (
        {digest(each.id): each for each in (await scope.people()).members if each.name}
        if any(spending.values())
        else {}
    )
    rows = [_row(context, each.limit, _use(context, each)) for each in shared]
    rows += [_individual_row(context, each, spending.get(each, {}), people) for each in limits]
    return sorted(rows, key=lambda row: row.is_allowance)


def _individual_row(
    context: PageContext, limit: SpendingLimit, spending: Mapping[str, LimitStatus], people: Mapping[str, Member]
) -> BudgetRow:
    known = sorted((each for each in spending.items() if each[0] in people), key=lambda each: -each[1].spent)
    shown = known[: max(MOST_MEMBERS, sum(status.is_reached for _, status in known))]
    amount = describe_amount(limit.amount, limit.unit, context.texts)
    row = _row(context, limit, BudgetUse(context.texts(f"dashboard.overview.each.{limit.unit}", amount=amount)))
    return row._replace(members=[(people[key].name, _use(context, status)) for key, status in shown])


def _use(context: PageContext, status: LimitStatus) -> BudgetUse:
    texts, limit = context.texts, status.limit
    state = "bad" if status.is_reached else "warn" if status.is_near else ""
    if limit.whose is Whose.INSTALLATION and not context.access.principal.is_owner:  # the sum tells of other groups
        amount = describe_amount(limit.amount, limit.unit, texts)
        return BudgetUse(texts(f"commands.usage.withheld.{limit.unit}", amount=amount), None, state)
    return BudgetUse(
        describe_use(status, texts), 100 if status.is_reached else 100 * status.spent / limit.amount, state
    )


def _row(context: PageContext, limit: SpendingLimit, use: BudgetUse) -> BudgetRow:
    texts, next_day = context.texts, limit.period.around(context.now // DAY).stop
    hours, minutes = divmod(-((context.now - next_day * DAY) // MINUTE), 60)
    resets = (
        texts("dashboard.overview.resets_in", hours=hours, minutes=minutes)
        if limit.period is Period.DAY
        else texts("dashboard.overview.resets_on", day=texts("dashboard.day", date=to_date(next_day)))
    )
    setter = texts("commands.usage.operators" if limit.is_operators else "commands.usage.admins")
    label = texts(f"dashboard.overview.scope.{limit.whose}.{limit.period}")
    return BudgetRow(label, f"{setter} · {resets}", use, limit.unit in (Unit.PAID_CALLS, Unit.SECONDS))
