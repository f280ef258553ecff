"""The record types for charges and limits.

Money is a whole number of billionths of a US dollar, and a day is counted from 1970, in UTC.
"""

import hashlib
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

DOLLAR = 10**9
NEAR = 0.8  # of a limit
GROUPS_SHARE = 0.8  # of what is free of an installation's limit, the most that one group's running calls may hold
FIRST_DAY = date(1970, 1, 1)


class Payer(StrEnum):
    """Whose API key pays for a call."""

    OPERATOR = "operator"
    GROUP = "group"
    MEMBER = "member"


# The next three enums' names and docstrings are published in the OpenAPI document.
# Whose spending a limit counts.
class Whose(StrEnum):
    INSTALLATION = "installation"
    GROUP = "group"
    MEMBER = "member"
    DIRECT_CHAT = "direct_chat"  # what one direct chat spends, in whichever groups


# What a limit measures.
class Unit(StrEnum):
    """Each is a field of `Figures`."""

    COST = "cost"
    TOKENS = "tokens"
    PAID_CALLS = "paid_calls"
    SECONDS = "seconds"


# The calendar period after which a limit starts again.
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
    """The member and the direct chat that a group's call is charged to."""

    member_id: str = ""  # empty: the group as a whole
    direct_home_id: str = ""  # the home of the direct chat that it came from, if that was linked in from elsewhere


class UsageFigures(NamedTuple):
    """The cost, tokens and other usage of one call, or the sum of many."""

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
    """The ledger's entry for one call to a model or a paid tool."""

    id: str
    spender: Spender
    turn_id: str
    purpose: str
    model: str
    payer: Payer
    day: int
    figures: UsageFigures  # while the call runs an estimate, which stands if its process dies
    most: UsageFigures  # the upper bound of what the call can use
    held_until: int = 0  # `most` is reserved until then; 0 if nothing is reserved


@dataclass(frozen=True, slots=True)
class SpendingLimit:
    """A cap on cost or usage in a day or a month, set by the operator or by a group's admins."""

    whose: Whose
    period: Period
    unit: Unit
    amount: int
    is_operators: bool  # or else the group's admins set it

    def counts(self, payer: str) -> bool:
        """Whether this payer's charges count.

        The operator's limits count the operator's keys, and a group's count its own too. A member's key never counts.
        """
        return payer == Payer.OPERATOR or (payer == Payer.GROUP and not self.is_operators)


@dataclass(frozen=True, slots=True)
class LimitStatus:
    """How much of a spending limit is spent, and how much is reserved."""

    limit: SpendingLimit
    spent: int
    held: int = 0  # for calls that are running
    held_by_group: int = 0  # of an installation's limit: the part of `held` that is the asking group's

    @property
    def is_reached(self) -> bool:
        return self.spent >= self.limit.amount

    @property
    def is_near(self) -> bool:
        return self.spent >= self.limit.amount * NEAR

    @property
    def has_room(self) -> bool:
        return self.spent + self.held < self.limit.amount

    def exceeds_share(self, most: UsageFigures) -> bool:
        """Whether a further call of the group's would leave too little for other groups. Its first never does."""
        left_by_others = self.limit.amount - self.spent - (self.held - self.held_by_group)
        return self.held_by_group > 0 and self.held_by_group + most.of(self.limit.unit) > left_by_others * GROUPS_SHARE


def digest(platform_id: str) -> str:
    """Hash a member's or a home's id, which may be a phone number, for rows that outlive an erasure."""
    return platform_id and hashlib.sha256(f"spending {platform_id}".encode()).hexdigest()[:24]


def to_date(day: int) -> date:
    return FIRST_DAY + timedelta(day)
