"""Enforces spending limits by reserving a call's highest possible cost before it, and settling the real cost after.

A call may begin while all that is spent and held is under every limit, and it holds the most that it can take. So the
last one to be let in is the only one that can pass a limit. One that finds only holds in its way waits for them. A hold
is renewed while its call runs, so that of a process that has died lapses. One group may hold only a share of the
installation's budget, so that its hanging calls keep no other group waiting.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from bot.core.clock import DAY, MINUTE, Clock
from bot.core.locks import KeyedLocks
from bot.providers.errors import NearBudgetLimit, OverBudget
from bot.providers.spending.caps import SpendingCaps
from bot.providers.spending.prices import for_units
from repositories.db.database import StorageError
from repositories.spending.records import (
    LimitStatus,
    Payer,
    Period,
    Spender,
    SpendingLimit,
    UsageCharge,
    UsageFigures,
    Whose,
)
from repositories.storage import GroupStore
from tools.context import BillingRate, UnbilledRefusal

HELD_FOR = 2 * MINUTE
RENEWAL_SECONDS = 30
POLL_SECONDS = 0.25  # for the holds of other processes
RETRY_AT_LIMIT_AFTER = 15 * MINUTE  # background work at a limit, which may be raised before its period ends
LAPSED = 1  # as the end of a hold: its estimate counts as spent, and it can still be settled
FREE_CALL = UsageFigures(calls=1)


@dataclass
class PendingCost:
    """The cost to charge for a running call when it ends, even by failing. It starts as the reserved amount."""

    figures: UsageFigures


class SpendingMeter:
    """Reserves and settles the cost of calls in the ledger, and makes a call wait while only holds are in its way."""

    def __init__(self, caps: SpendingCaps, clock: Clock) -> None:
        self.caps, self.clock = caps, clock
        self._queues, self._settled = KeyedLocks(), asyncio.Event()

    @property
    def today(self) -> int:
        return self.clock() // DAY

    def account_for(
        self, store: GroupStore, member_id: str = "", turn_id: str = "", direct_home_id: str = ""
    ) -> "SpendingAccount":
        return SpendingAccount(self, store, Spender(member_id, direct_home_id), turn_id)

    async def reserve(
        self, store: GroupStore, charge: UsageCharge, limits: Sequence[SpendingLimit], stops_near: bool
    ) -> UsageCharge:
        """Hold a charge against the limits, and return it as it was booked.

        Raises `OverBudget`, or with `stops_near` also `NearBudgetLimit`.
        """

        def is_near(status: LimitStatus) -> bool:
            return stops_near and status.is_near

        def objects(status: LimitStatus) -> bool:
            return is_near(status) or not status.has_room or status.exceeds_share(charge.most)

        async with contextlib.AsyncExitStack() as queued:
            queue = None
            while True:
                now, settled = self.clock(), self._settled
                held = replace(charge, day=now // DAY, held_until=now + HELD_FOR)
                blocking = await store.ledger.reserve(held, limits, now, objects)
                if not blocking:
                    return held
                if any(map(is_near, blocking)):  # the cheaper model may be free, or on another key
                    raise NearBudgetLimit
                if limit := longest_reached_limit(blocking):
                    raise OverBudget(limit, held.day)
                if queue == (due := _queue(store, charge, blocking[0])):
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(settled.wait(), POLL_SECONDS)
                else:  # only the first of those who wait keeps asking
                    await queued.aclose()
                    await queued.enter_async_context(self._queues.hold(queue := due))

    async def renew_hold(self, store: GroupStore, charge: UsageCharge) -> None:
        while True:
            await asyncio.sleep(RENEWAL_SECONDS)
            with contextlib.suppress(StorageError):  # there is time for more tries
                await store.ledger.renew(charge, self.clock() + HELD_FOR)

    def settle(self, store: GroupStore, charge: UsageCharge, figures: UsageFigures) -> None:
        store.ledger.settle(charge, figures)
        if charge.held_until:
            self._settled.set()
            self._settled = asyncio.Event()


@dataclass(frozen=True)
class SpendingAccount:
    """The group, member and turn that calls are charged to. Each paid call runs inside `paying` or `holding`."""

    meter: SpendingMeter
    store: GroupStore
    spender: Spender
    turn_id: str

    def paying(self, rate: BillingRate, units: float) -> contextlib.AbstractAsyncContextManager[PendingCost]:
        """Charge for a call on the operator's key that is priced by the unit. Raises `OverBudget`."""
        return self.holding(rate.purpose, rate.model, Payer.OPERATOR, for_units(rate, units))

    @contextlib.asynccontextmanager
    async def holding(
        self,
        purpose: str,
        model: str,
        payer: Payer,
        most: UsageFigures,
        *,
        likely: UsageFigures | None = None,
        stops_near: bool = False,
        stricter: Sequence[SpendingLimit] = (),
    ) -> AsyncIterator[PendingCost]:
        """Reserve `most` while the block runs, and then settle at the yielded cost.

        `likely` is charged if the process dies. Where no limit applies, nothing is written before the call.
        """
        meter, cost, renewing = self.meter, PendingCost(most), None
        charge = self._new_charge(purpose, model, payer, likely or most, most)
        if limits := [*await self.limits_on(payer, most), *stricter]:
            charge = await meter.reserve(self.store, charge, limits, stops_near)
            renewing = asyncio.create_task(meter.renew_hold(self.store, charge))
        try:
            yield cost
        except UnbilledRefusal:
            cost.figures = FREE_CALL._replace(paid_calls=most.paid_calls)
            raise
        finally:
            if renewing:
                renewing.cancel()
            meter.settle(self.store, charge, cost.figures)

    async def reserve_for_job(self, rate: BillingRate, units: float) -> str:
        """Book the price of work that outlasts its turn, and return the id with which to close the charge.

        All of it must fit the budgets, or this raises `OverBudget`. It counts as spent from now on, because a hold
        would keep replies waiting for minutes, and would lapse in a restart.
        """
        price = for_units(rate, units)._replace(calls=0)  # the tool's own call is counted
        limits = [
            replace(limit, amount=limit.amount - price.of(limit.unit) + 1)
            for limit in await self.limits_on(Payer.OPERATOR, price)
        ]
        charge = self._new_charge(rate.purpose, rate.model, Payer.OPERATOR, price, price)
        await self.store.ledger.renew(await self.meter.reserve(self.store, charge, limits, stops_near=False), LAPSED)
        return charge.id

    async def limits_on(self, payer: Payer, most: UsageFigures) -> list[SpendingLimit]:
        """Return the limits that count this call.

        A budget in money does not stop what is free, nor one in tokens a picture.
        """
        limits = await self.meter.caps.limits(self.store, self.spender)
        return [limit for limit in limits if limit.counts(payer) and most.of(limit.unit)]

    async def limit_statuses(self, limits: Sequence[SpendingLimit] | None = None) -> list[LimitStatus]:
        """Return how much of each limit is used, by default for every limit that applies."""
        limits = await self.meter.caps.limits(self.store, self.spender) if limits is None else limits
        now = self.meter.clock()
        return await self.store.ledger.limit_statuses(limits, self.spender, now // DAY, now) if limits else []

    def _new_charge(
        self, purpose: str, model: str, payer: Payer, likely: UsageFigures, most: UsageFigures
    ) -> UsageCharge:
        key = f"{self.meter.clock():x}{secrets.token_hex(6)}"  # in order, which keeps the index's writes together
        return UsageCharge(key, self.spender, self.turn_id, purpose, model, payer, self.meter.today, likely, most)


def longest_reached_limit(statuses: Sequence[LimitStatus]) -> SpendingLimit | None:
    """Return the reached limit whose period is longest, or None if none is reached."""
    reached = (status.limit for status in statuses if status.is_reached)
    return max(reached, key=lambda limit: limit.period is Period.MONTH, default=None)


def _queue(store: GroupStore, charge: UsageCharge, blocking: LimitStatus) -> str:
    """Name those who wait for the same thing. A call that waits for its group's share must not hold up any other's."""
    limit = blocking.limit
    group = "" if limit.whose is Whose.INSTALLATION and not blocking.has_room else store.ledger.group_id
    return f"{group} {charge.spender if limit.whose in (Whose.MEMBER, Whose.DIRECT_CHAT) else ''} {charge.payer}"
