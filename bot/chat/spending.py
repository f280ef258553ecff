"""Puts a room's models and paid tools on the meter."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from bot.chat.models import Purpose, Use
from bot.providers.chain import Link
from bot.providers.errors import OverBudget
from bot.providers.model import Usage
from bot.providers.money.meter import Meter, Tab
from bot.providers.money.metered import MeteredModel
from bot.providers.money.prices import for_tokens, for_units
from locales import Refusal
from repositories.money.records import Payer, Unit
from repositories.records import AuthorKind, Member
from tools.context import Rate

TYPICAL = Usage(prompt_tokens=5000, completion_tokens=300)


@dataclass(frozen=True)
class Metering:
    """Arranges every chain."""

    meter: Meter

    def __call__(self, use: Use, links: Sequence[Link]) -> Sequence[Link]:
        tab = self.meter.tab(use.room.store, charged_id(use.member), use.turn_id)

        def metered(link: Link, cheaper: Sequence[Link] = ()) -> Link:
            model = MeteredModel(link, tab, use.purpose, stops_near=bool(cheaper))
            # If the cheaper ones fail, the usual ones are better than no answer.
            return replace(link, model=model, near_limit=[*map(metered, [*cheaper, *links])] if cheaper else ())

        return [metered(link, [each for each in use.cheaper if _can_stand_in(each, link, use)]) for link in links]


@dataclass(frozen=True)
class ToolSpending:
    tab: Tab
    has_room: bool

    @classmethod
    async def on(cls, tab: Tab) -> "ToolSpending":
        return cls(tab, await tab.store.ledger.paid_calls(tab.meter.today) < tab.meter.caps.paid_calls.amount)

    @contextlib.asynccontextmanager
    async def paying(self, rate: Rate, units: float = 1) -> AsyncIterator[None]:
        most = for_units(rate, units)._replace(paid_calls=1)
        try:
            async with self.tab.holding(rate.purpose, rate.model, Payer.OPERATOR, most):
                yield
        except OverBudget as over:
            raise as_refusal(over) from None


def as_refusal(over: OverBudget) -> Refusal:
    if over.limit.unit is Unit.PAID_CALLS:
        return Refusal("tools.allowance_spent", limit=over.limit.amount)
    return Refusal(f"chat.failed.{over.reason}")


def charged_id(member: Member | None) -> str:
    """A schedule's turn is the whole group's."""
    return member.id if member and member.kind is not AuthorKind.SYSTEM else ""


def _can_stand_in(cheaper: Link, link: Link, use: Use) -> bool:
    if cheaper.reference == link.reference or (use.purpose is Purpose.VISION and not cheaper.model.sees_images):
        return False
    new, old = (for_tokens(TYPICAL, each.model.info) for each in (cheaper, link))
    return bool(new.assumed_cost or old.assumed_cost) or new.cost < old.cost or cheaper.payer is not link.payer
