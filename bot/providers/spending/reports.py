"""Spending as a whole, for `/usage` and for whatever else shows it. One turn's is `store.ledger.of_turn`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.providers.spending.meter import SpendingMeter
from repositories.spending.ledger import InstallationLedger
from repositories.spending.records import Figures, LimitStatus, Period, to_date
from repositories.spending.totals import Grouping, Totals, overall
from repositories.storage import GroupStore

OF_A_GROUP = (Grouping.PURPOSE, Grouping.MODEL, Grouping.MEMBER, Grouping.PAYER, Grouping.DAY)
OF_THE_INSTALLATION = (Grouping.PURPOSE, Grouping.MODEL, Grouping.GROUP, Grouping.PAYER, Grouping.DAY)


@dataclass(frozen=True)
class SpendingReport:
    totals: Mapping[Grouping, Totals]  # days are ISO dates, in order
    standings: Sequence[LimitStatus]

    @property
    def total(self) -> Figures:
        return overall(self.totals[Grouping.PAYER])


@dataclass(frozen=True)
class SpendingReportService:
    meter: SpendingMeter
    ledger: InstallationLedger

    async def of_group(self, store: GroupStore, period: Period, member_id: str | None = None) -> SpendingReport:
        """With a member, only their spending, and their limits too."""
        days = period.around(self.meter.today)
        totals = {by: await store.ledger.totals(by, days, member_id) for by in OF_A_GROUP}
        return SpendingReport(_dated(totals), await self.meter.tab(store, member_id or "").standings())

    async def of_installation(self, period: Period) -> SpendingReport:
        today = self.meter.today
        totals = {by: await self.ledger.totals(by, period.around(today)) for by in OF_THE_INSTALLATION}
        return SpendingReport(_dated(totals), await self.installation_standings())

    async def installation_standings(self) -> list[LimitStatus]:
        return await self.ledger.standings(self.meter.caps.installation, self.meter.today)


def _dated(totals: Mapping[Grouping, Totals]) -> Mapping[Grouping, Totals]:
    days = sorted((to_date(int(day)).isoformat(), figures) for day, figures in totals[Grouping.DAY].items())
    return {**totals, Grouping.DAY: dict(days)}
