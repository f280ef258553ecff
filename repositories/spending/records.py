"""Charges and limits. Money is a whole number of billionths of a US dollar, and a day is counted from 1970, in UTC."""

import hashlib
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

DOLLAR = 10**9
NEAR = 0.8  # of a limit
FIRST_DAY = date(1970, 1, 1)


class Payer(StrEnum):
    OPERATOR = "operator"
    GROUP = "group"
    MEMBER = "member"


class Whose(StrEnum):
    INSTALLATION = "installation"
    GROUP = "group"
    MEMBER = "member"
    DIRECT_CHAT = "direct_chat"  # what one direct chat spends, in whichever groups


class Unit(StrEnum):
    """Each is a field of `Figures`."""

    COST = "cost"
    TOKENS = "tokens"
    PAID_CALLS = "paid_calls"
    SECONDS = "seconds"


class Period(StrEnum):
    DAY = "day"
    MONTH = "month"

    def around(self, day: int) -> range:
        if self is Period.DAY:
            return range(day, day + 1)
        first = to_date(day).replace(day=1)
        following = (first + timedelta(31)).replace(day=1)
        return range((first - FIRST_DAY).days, (following - FIRST_DAY).days)


class Spender(NamedTuple):
    """Whom a group's call is for."""

    member_id: str = ""  # empty: the group as a whole
    direct_home_id: str = ""  # the home of the direct chat that it came from, if that was linked in from elsewhere


class UsageFigures(NamedTuple):
    """Of one call, or the sum of many."""

    calls: int = 0
    cost: int = 0
    tokens: int = 0  # that a language model read and wrote
    paid_calls: int = 0  # of tools, such as those that make pictures
    seconds: int = 0  # of speech that was transcribed
    cached_tokens: int = 0
    completion_tokens: int = 0
    units: int = 0  # of other work: pictures, characters, seconds, embedded tokens
    saved: int = 0  # by prompt caches, less what writing to them cost
    assumed_cost: int = 0  # the part of `cost` that rests on no known price
    estimated_calls: int = 0  # whose provider did not say what they took

    def of(self, unit: Unit) -> int:
        return int(getattr(self, unit))


@dataclass(frozen=True, slots=True)
class UsageCharge:
    id: str
    spender: Spender
    turn_id: str
    purpose: str
    model: str
    payer: Payer
    day: int
    figures: UsageFigures  # while the call runs an estimate, which stands if its process dies
    most: UsageFigures  # that it can take
    held_until: int = 0  # others reckon with the most until then; 0 if it is not held, or no longer


@dataclass(frozen=True, slots=True)
class SpendingLimit:
    whose: Whose
    period: Period
    unit: Unit
    amount: int
    is_operators: bool  # or else the group's admins set it

    def counts(self, payer: str) -> bool:
        """The operator guards the operator's keys, and a group those and its own. A member's key is their affair."""
        return payer == Payer.OPERATOR or (payer == Payer.GROUP and not self.is_operators)


@dataclass(frozen=True, slots=True)
class LimitStatus:
    limit: SpendingLimit
    spent: int
    held: int = 0  # for calls that are running

    @property
    def is_reached(self) -> bool:
        return self.spent >= self.limit.amount

    @property
    def is_near(self) -> bool:
        return self.spent >= self.limit.amount * NEAR

    @property
    def has_room(self) -> bool:
        return self.spent + self.held < self.limit.amount


def digest(platform_id: str) -> str:
    """What stands for a member or a home in rows that outlive an erasure. The id may be a phone number."""
    return platform_id and hashlib.sha256(f"spending {platform_id}".encode()).hexdigest()[:24]


def to_date(day: int) -> date:
    return FIRST_DAY + timedelta(day)
