"""Sums up spending for `/usage`, the API and the dashboard. For a single turn, see `store.ledger.of_turn`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.providers.spending.enforcement import SpendingMeter
from repositories.spending.ledger import InstallationSpendingLedger
from repositories.spending.records import LimitStatus, Period, SpendingLimit, UsageFigures, to_date
from repositories.spending.totals import SpendingGrouping, SpendingTotals, overall
from repositories.storage import GroupStore

OF_A_GROUP = (
    SpendingGrouping.PURPOSE,
    SpendingGrouping.MODEL,
    SpendingGrouping.MEMBER,
    SpendingGrouping.PAYER,
    SpendingGrouping.DAY,
)
OF_THE_INSTALLATION = (
    SpendingGrouping.PURPOSE,
    SpendingGrouping.MODEL,
    SpendingGrouping.GROUP,
    SpendingGrouping.PAYER,
    SpendingGrouping.DAY,
)


@dataclass(frozen=True)
class SpendingReport:
    """A period's spending, totalled in several ways, and how much of each limit is used."""

    totals: Mapping[SpendingGrouping, SpendingTotals]  # days are ISO dates, in order
    limit_statuses: Sequence[LimitStatus]

    @property
    def total(self) -> UsageFigures:
        return overall(self.totals[SpendingGrouping.PAYER])


@dataclass(frozen=True)
class SpendingReportService:
    """Builds spending reports from the ledger, for a group, a member or the whole installation."""

    meter: SpendingMeter
    ledger: InstallationSpendingLedger

    async def of_group(self, store: GroupStore, period: Period, member_id: str | None = None) -> SpendingReport:
        """Report a group's spending. With a member, report only theirs, and their limits too."""
        days = period.around(self.meter.today)
        totals = {by: await store.ledger.totals(by, days, member_id) for by in OF_A_GROUP}
        return SpendingReport(_dated(totals), await self.meter.account_for(store, member_id or "").limit_statuses())

    async def individual_limits(self, store: GroupStore) -> list[SpendingLimit]:
        return await self.meter.caps.individual_limits(store)

    async def of_members(
        self, store: GroupStore, limits: Sequence[SpendingLimit]
    ) -> dict[SpendingLimit, Mapping[str, LimitStatus]]:
        """Report how much of each of these limits the group's members have used, by the `digest` of their ids."""
        return {limit: await store.ledger.member_statuses(limit, self.meter.today) for limit in limits}

    async def of_installation(self, period: Period) -> SpendingReport:
        today = self.meter.today
        totals = {by: await self.ledger.totals(by, period.around(today)) for by in OF_THE_INSTALLATION}
        return SpendingReport(_dated(totals), await self.installation_limit_statuses())

    async def installation_limit_statuses(self) -> list[LimitStatus]:
        return await self.ledger.limit_statuses(self.meter.caps.installation, self.meter.today)


def _dated(totals: Mapping[SpendingGrouping, SpendingTotals]) -> Mapping[SpendingGrouping, SpendingTotals]:
    days = sorted((to_date(int(day)).isoformat(), figures) for day, figures in totals[SpendingGrouping.DAY].items())
    return {**totals, SpendingGrouping.DAY: dict(days)}
