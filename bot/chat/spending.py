"""The daily allowance of paid tool calls. The operator sets it, so no group can raise its own."""

from dataclasses import dataclass

from bot.core.clock import DAY, Clock
from locales import Refusal
from repositories.storage import GroupStore


@dataclass(frozen=True)
class GroupSpending:
    store: GroupStore
    limit: int
    clock: Clock
    has_room: bool

    async def charge(self) -> None:
        if not await self.store.paid_calls.take(self.clock() // DAY, self.limit):
            raise Refusal("tools.allowance_spent", limit=self.limit)


@dataclass(frozen=True)
class PaidAllowance:
    calls_a_day: int
    clock: Clock

    async def of(self, store: GroupStore) -> GroupSpending:
        used = await store.paid_calls.count(self.clock() // DAY)
        return GroupSpending(store, self.calls_a_day, self.clock, used < self.calls_a_day)
