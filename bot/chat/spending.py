"""Charges a room's model requests and paid tools to its budgets."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from bot.chat.model_selection import ModelChainRequest, ModelPurpose
from bot.chat.rooms import Room, own_group_id
from bot.core.messages import ChatWorkspace
from bot.providers.chain import ModelChainLink
from bot.providers.errors import OverBudget
from bot.providers.model import TokenUsage
from bot.providers.spending.enforcement import FREE_CALL, PendingCost, SpendingAccount, SpendingMeter
from bot.providers.spending.metered_model import MeteredModel
from bot.providers.spending.prices import for_tokens, for_units
from locales import Refusal
from repositories.records import AuthorKind, Member
from repositories.spending.records import Payer, Unit, UsageFigures
from tools.context import BillingRate

TYPICAL_USAGE = TokenUsage(prompt_tokens=5000, completion_tokens=300)


@dataclass(frozen=True)
class SpendingMiddleware:
    """Wraps each model of a chain to charge its requests, and adds cheaper models for a nearly spent budget."""

    meter: SpendingMeter

    def __call__(self, request: ModelChainRequest, links: Sequence[ModelChainLink]) -> Sequence[ModelChainLink]:
        account = spending_account_for(request.room, self.meter, request.member, request.turn_id)

        def metered(link: ModelChainLink, cheaper: Sequence[ModelChainLink] = ()) -> ModelChainLink:
            model = MeteredModel(link, account, request.label or request.purpose, stops_near=bool(cheaper))
            # If the cheaper ones fail, the usual ones are better than no answer.
            return replace(link, model=model, near_limit=[*map(metered, [*cheaper, *links])] if cheaper else ())

        return [
            metered(link, [each for each in request.cheaper if _can_stand_in(each, link, request)]) for link in links
        ]


@dataclass(frozen=True)
class ToolSpendingTracker:
    """Reserves and charges the cost of a turn's paid tool calls, and refuses those that exceed a budget."""

    account: SpendingAccount
    has_room: bool

    @classmethod
    async def on(cls, account: SpendingAccount) -> "ToolSpendingTracker":
        return cls(
            account, await account.store.ledger.paid_calls(account.meter.today) < account.meter.caps.paid_calls.amount
        )

    @contextlib.asynccontextmanager
    async def paying(self, rate: BillingRate, units: float = 1) -> AsyncIterator[None]:
        async with self._holding(rate, for_units(rate, units)._replace(paid_calls=1)):
            yield

    @contextlib.asynccontextmanager
    async def charging(self, rate: BillingRate, *, unless: type[Exception]) -> AsyncIterator[None]:
        async with self._holding(rate, for_units(rate, 1)) as bill:
            try:
                yield
            except unless:
                bill.figures = FREE_CALL
                raise

    @contextlib.asynccontextmanager
    async def _holding(self, rate: BillingRate, most: UsageFigures) -> AsyncIterator[PendingCost]:
        try:
            async with self.account.holding(rate.purpose, rate.model, Payer.OPERATOR, most) as bill:
                yield bill
        except OverBudget as over:
            raise as_refusal(over) from None


def as_refusal(over: OverBudget) -> Refusal:
    if over.limit.unit is Unit.PAID_CALLS:
        return Refusal("tools.allowance_spent", limit=over.limit.amount)
    return Refusal(f"chat.failed.{over.reason}")


def spending_account_for(room: Room, meter: SpendingMeter, member: Member | None, turn_id: str = "") -> SpendingAccount:
    """Return the account to charge.

    A scheduled turn is the whole group's, and a DM keeps its personal cap in any group that it selects.
    """
    member_id = member.id if member and member.kind is not AuthorKind.SYSTEM else ""
    workspace = ChatWorkspace(room.conversation.home_id, room.conversation.home_name)
    is_capped = room.conversation.is_direct and not room.is_home and own_group_id(workspace) not in meter.caps.exempt
    return meter.account_for(room.store, member_id, turn_id, workspace.id if is_capped else "")


def _can_stand_in(cheaper: ModelChainLink, link: ModelChainLink, request: ModelChainRequest) -> bool:
    if cheaper.reference == link.reference or (
        request.purpose is ModelPurpose.VISION and not cheaper.model.sees_images
    ):
        return False
    new, old = (for_tokens(TYPICAL_USAGE, each.model.info) for each in (cheaper, link))
    return bool(new.assumed_cost or old.assumed_cost) or new.cost < old.cost or cheaper.payer is not link.payer
