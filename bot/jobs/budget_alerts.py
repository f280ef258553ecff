"""Tells the log and each owner, once, that the installation's budget is nearly spent, and again when it is."""

from dataclasses import dataclass, field

from bot.chat.delivery.message_sender import StandaloneMessageSender
from bot.core.clock import MINUTE
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.core.platform.errors import PlatformError
from bot.providers.spending.enforcement import SpendingMeter
from bot.services.owners import OwnerResolver, ReachableOwner
from bot.services.usage_text import describe_use
from locales import Texts
from repositories.spending.records import LimitStatus, Unit, digest
from repositories.spending.totals import SpendingGrouping, overall
from repositories.storage import Storage

log = Log(__name__)
RETRY_AFTER = 15 * MINUTE  # an owner may have closed their DMs, and Discord counts refused requests toward a ban


@dataclass(frozen=True)
class BudgetAlert:
    """Describes an installation limit that is nearly or fully spent in the current period."""

    status: LimitStatus
    days: range

    @property
    def level(self) -> str:
        return "reached" if self.status.is_reached else "near"

    @property
    def kind(self) -> str:
        return f"{self.status.limit.period} {self.status.limit.unit} {self.level}"

    @property
    def occasion(self) -> str:
        """The value that tells this alert from earlier ones.

        It changes with each period, and when the limit changes.
        """
        return f"{self.days.start} {self.status.limit.amount}"


@dataclass(frozen=True)
class BudgetAlertWorker:
    """Checks the installation's budget, and sends each new alert to the log and to the owners' DMs."""

    meter: SpendingMeter
    storage: Storage
    owners: OwnerResolver
    message_sender: StandaloneMessageSender
    texts: Texts
    _retry_at: dict[str, int] = field(default_factory=dict)  # by owner

    async def __call__(self) -> None:
        today = self.meter.today
        statuses = await self.storage.ledger.limit_statuses(self.meter.caps.installation, today)
        if not (alerts := [BudgetAlert(each, each.limit.period.around(today)) for each in statuses if _is_due(each)]):
            return
        async with self.storage.lease("budget alerts", 0) as is_held:
            for alert in alerts if is_held else ():
                if await self.storage.state.put(f"budget_alert:{alert.kind}", alert.occasion):
                    log.warning(f"budget_{alert.level}", advice=await self._text(alert))
                for owner in self.owners.reachable():
                    await self._notify(owner, alert)

    async def _notify(self, owner: ReachableOwner, alert: BudgetAlert) -> None:
        """Send the alert to an owner once. It is recorded after the send, so a crash or a refusal only delays it."""
        state, record, now = self.storage.state, f"budget_alert:{alert.kind}:{digest(owner.id)}", self.meter.clock()
        if now < self._retry_at.get(owner.id, 0) or await state.get(record) == alert.occasion:
            return
        try:
            chat_id, key = await owner.direct_chat(), digest(f"{record} {alert.occasion}")[:16]
            await self.message_sender.post(chat_id, await self._text(alert), key=key)
        except PlatformError as error:
            self._retry_at[owner.id] = now + RETRY_AFTER
            log.warning("budget_alert_not_sent", platform=platform_of(owner.id), cause=error)
        else:
            await state.put(record, alert.occasion)

    async def _text(self, alert: BudgetAlert) -> str:
        texts, limit = self.texts, alert.status.limit
        lines = [
            texts(f"money.alert.{alert.level}.{limit.period}", figures=describe_use(alert.status, texts)),
            texts("money.alert.advice"),
        ]
        spent = overall(await self.storage.ledger.totals(SpendingGrouping.PAYER, alert.days))
        if limit.unit is Unit.COST and spent.assumed_cost:
            lines.append(texts("money.alert.assumed"))
        return "\n".join(lines)


def _is_due(status: LimitStatus) -> bool:
    """Whether the limit calls for an alert. A budget of $0 is reached every day, and is meant to be."""
    return status.is_near and status.spent > 0
