"""`/usage` shows what a group, a member or the installation has spent, and how near each limit is."""

from collections.abc import Mapping
from typing import Literal

from bot.chat.spending import spending_account_for
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.core.transcript import one_line
from bot.providers.spending.reports import SpendingReport
from bot.services.usage_text import describe_amount, describe_figures, describe_use, dollars
from locales import Refusal, Texts
from repositories.records import Role
from repositories.spending.records import LimitStatus, Payer, Period, Unit, UsageFigures, Whose
from repositories.spending.totals import SpendingGrouping

MOST_LINES = 8  # under one heading
BUDGETED = (Unit.COST, Unit.TOKENS)  # the other limits are shown once they are drawn on


@command("usage")
async def show_usage(
    call: Call, period: Literal["day", "month"] = "month", of: Literal["group", "me", "installation"] = "group"
) -> Reply:
    texts, reports, span = call.texts, call.services.usage, Period(period)
    if of == "installation":
        if call.role is not Role.OWNER:
            raise Refusal("commands.errors.needs_owner")
        report = await reports.of_installation(span)
        statuses = report.limit_statuses
    else:
        store, member_id = call.room.store, call.caller.member.id
        report = await reports.of_group(store, span, member_id if of == "me" else None)
        statuses = await spending_account_for(call.room, reports.meter, call.caller.member).limit_statuses()
    lines = [texts(f"commands.usage.heading.{of}.{period}", figures=describe_figures(report.total, texts))]
    lines += _remarks(report.total, texts)
    lines += await _breakdowns(call, report)
    shown = [describe_limit(call, each) for each in statuses if each.limit.unit in BUDGETED or each.spent]
    return Reply("\n".join([*lines, texts("commands.usage.limits" if shown else "commands.usage.no_limits"), *shown]))


def _remarks(total: UsageFigures, texts: Texts) -> list[str]:
    lines = []
    if total.cached_tokens or total.saved:
        share = total.cached_tokens / max(total.tokens - total.completion_tokens, 1)
        key = "commands.usage.cache_saved" if total.saved >= 0 else "commands.usage.cache_cost"
        lines.append(texts(key, share=share, amount=dollars(abs(total.saved), texts)))
    if total.assumed_cost:
        lines.append(texts("commands.usage.assumed", amount=dollars(total.assumed_cost, texts)))
    if total.estimated_calls:
        lines.append(texts("commands.usage.estimated", count=total.estimated_calls))
    return lines


async def _breakdowns(call: Call, report: SpendingReport) -> list[str]:
    """List the spending by model, purpose, day and so on. Only admins see it by member."""
    texts, lines = call.texts, []
    for by, totals in report.totals.items():
        is_plain = (by is SpendingGrouping.PAYER and set(totals) == {Payer.OPERATOR}) or (
            by is SpendingGrouping.DAY and len(totals) < 2
        )
        if not totals or is_plain or (by is SpendingGrouping.MEMBER and call.role < Role.ADMIN):
            continue
        names, keys = await _names(call, by, list(totals)), list(totals)
        lines.append(texts(f"commands.usage.by.{by}"))
        lines += [
            texts("commands.usage.line", name=one_line(names[key]), figures=describe_figures(totals[key], texts))
            for key in (keys[-MOST_LINES:] if by is SpendingGrouping.DAY else keys[:MOST_LINES])
        ]
        if len(keys) > MOST_LINES:
            lines.append(texts("commands.usage.more", count=len(keys) - MOST_LINES))
    return lines


async def _names(call: Call, by: SpendingGrouping, keys: list[str]) -> Mapping[str, str]:
    texts = call.texts
    if by is SpendingGrouping.MEMBER:
        known = {member.id: member.name for member in await call.room.store.members.consenting()}
        return {
            key: known.get(key) or texts("commands.usage.unnamed" if key else "commands.usage.shared") for key in keys
        }
    if by is SpendingGrouping.GROUP:
        known = {group.id: group.name for group in await call.services.eraser.storage.directory.groups()}
        return {key: known.get(key, key) for key in keys}
    if by is SpendingGrouping.MODEL:
        return {key: f"`{key}`" if key else texts("money.purpose.tool") for key in keys}
    prefix = "models.payer" if by is SpendingGrouping.PAYER else "money.purpose"
    return {key: texts.templates.get(f"{prefix}.{key}", key) for key in keys}  # a plugin may have its own purpose


def describe_limit(call: Call, status: LimitStatus) -> str:
    texts, limit = call.texts, status.limit
    state = "reached" if status.is_reached else "near" if status.is_near else "within"
    figures = describe_use(status, texts)
    if limit.whose is Whose.INSTALLATION and call.role is not Role.OWNER:  # what is spent tells of other groups
        figures = texts(
            f"commands.usage.withheld.{limit.unit}", amount=describe_amount(limit.amount, limit.unit, texts)
        )
    return texts(
        f"commands.usage.standing.{state}",
        scope=texts(f"commands.usage.scope.{limit.whose}.{limit.period}"),
        figures=figures,
        setter=texts("commands.usage.operators" if limit.is_operators else "commands.usage.admins"),
    )


COMMANDS = (show_usage,)
