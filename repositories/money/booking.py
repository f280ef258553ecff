"""Writes charges. One that is settled waits in memory for the group's next commit, for a second at most."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from repositories.database import Transaction
from repositories.money.records import Charge, Figures, Unit
from repositories.scope import GroupScope

FIGURES = (*Figures._fields, "held_until")
LABELS = ("id", "member_id", "turn_id", "purpose", "model", "payer", "day")
PUT_CHARGE = f"""
    INSERT INTO charges (group_id, {", ".join(LABELS + FIGURES)}) VALUES (:group, :{", :".join(LABELS + FIGURES)})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in FIGURES)}
    WHERE charges.held_until > 0"""
ADD_TO_DAY = f"""
    INSERT INTO spending_days (id, day, payer, cost, tokens, paid_calls)
    VALUES ('', :day, :payer, :cost, :tokens, :paid_calls), (:group, :day, :payer, :cost, :tokens, :paid_calls)
    ON CONFLICT (id, day, payer) DO UPDATE
    SET {", ".join(f"{unit} = spending_days.{unit} + excluded.{unit}" for unit in Unit)}"""


class Booking(NamedTuple):
    charge: Charge
    replaces: Figures = Figures()  # what was held for it


async def book(tx: Transaction, bookings: Sequence[Booking]) -> None:
    """A settled charge that is booked twice counts once."""
    # A group may be deleted during a call, and then only the sums are left to correct.
    is_gone = bool(bookings) and not await tx.fetch("SELECT 1 FROM groups WHERE id = :group")
    for charge, replaces in bookings:
        labels = {name: getattr(charge, name) for name in LABELS}
        if is_gone or await tx.execute(PUT_CHARGE, **labels, **charge.figures._asdict(), held_until=charge.held_until):
            change = {unit.value: charge.figures.of(unit) - replaces.of(unit) for unit in Unit}
            await tx.execute(ADD_TO_DAY, day=charge.day, payer=charge.payer, **change)


async def lock_sums(tx: Transaction, charge: Charge) -> None:
    """Where writers run side by side, this makes every other wait that would change the same sums."""
    await tx.execute(ADD_TO_DAY, day=charge.day, payer=charge.payer, cost=0, tokens=0, paid_calls=0)


class Unbooked:
    def __init__(self) -> None:
        self._groups: dict[str, tuple[GroupScope, list[Booking]]] = {}

    def add(self, scope: GroupScope, *bookings: Booking) -> None:
        self._groups.setdefault(scope.group_id, (scope, []))[1].extend(bookings)

    @contextlib.contextmanager
    def taking(self, scope: GroupScope) -> Iterator[Sequence[Booking]]:
        """Around a unit of work that books them. If it fails, they go on waiting."""
        _, taken = self._groups.pop(scope.group_id, (scope, []))
        try:
            yield taken
        except BaseException:
            self.add(scope, *taken)
            raise

    async def flush(self) -> None:
        await asyncio.gather(*(self._write(scope) for scope, _ in self._groups.values()))

    async def _write(self, scope: GroupScope) -> None:
        with self.taking(scope) as taken:
            await scope.write(lambda tx: book(tx, taken))
