"""Writes charges and their daily sums.

A settled charge waits in memory for the group's next commit, for a second at most.
"""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from repositories.db.database import Transaction
from repositories.db.scope import GroupScopedDatabase
from repositories.spending.records import Unit, UsageCharge, UsageFigures, digest

FIGURES = (*UsageFigures._fields, "held_until", "held_cost", "held_tokens", "held_for")
LABELS = ("id", "purpose", "model", "payer", "day")
# A call that was running when its member was erased does not bring their id back.
UNLESS_ERASED = """CASE WHEN EXISTS (
    SELECT 1 FROM members WHERE group_id = :group AND id = :member AND erased_at > 0 AND name = ''
) THEN '' ELSE :member END"""
PUT_CHARGE = f"""
    INSERT INTO charges (group_id, member_id, turn_id, {", ".join(LABELS + FIGURES)})
    VALUES (:group, {UNLESS_ERASED}, NULLIF(:turn, ''), :{", :".join(LABELS + FIGURES)})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in FIGURES)}
    WHERE charges.held_until > 0"""
HOME_ID = "COALESCE((SELECT COALESCE(home_id, id) FROM groups WHERE id = :group), '')"
INTO_SUMS = f"INSERT INTO spending_days (id, home, member, day, payer, {', '.join(Unit)})"
ADDING_UP = f"""ON CONFLICT (id, member, day, payer) DO UPDATE
    SET {", ".join(f"{unit} = spending_days.{unit} + excluded.{unit}" for unit in Unit)}"""
# A linked direct chat has a row under its own home, where the cap on its personal group counts it too.
ADD_TO_SUMS = f"""
    {INTO_SUMS} SELECT id, home, member, :day, :payer, :{", :".join(Unit)} FROM (
        SELECT '' AS id, '' AS home, '' AS member UNION SELECT :group, :home, '' UNION SELECT :group, :home, :member
        UNION SELECT :direct_home, :direct_home, ''
    ) owners WHERE 1 = 1 {ADDING_UP}"""


class PendingCharge(NamedTuple):
    """A charge that is yet to be written, with the estimate that it replaces."""

    charge: UsageCharge
    replaces: UsageFigures = UsageFigures()  # the estimate that was booked for it


async def book(tx: Transaction, charges: Sequence[PendingCharge]) -> None:
    if charges:
        await book_locked(tx, await lock_sums(tx), charges)


async def book_locked(tx: Transaction, home_id: str, charges: Sequence[PendingCharge]) -> None:
    """Write charges, for a caller that has locked the sums. A settled charge that is booked twice counts once."""
    for charge, replaces in charges:
        member_id, direct_home = charge.spender.member_id, digest(charge.spender.direct_home_id)
        labels = {name: getattr(charge, name) for name in LABELS} | {"member": member_id, "turn": charge.turn_id}
        hold = {
            "held_until": charge.held_until,
            "held_cost": charge.most.cost,
            "held_tokens": charge.most.tokens,
            "held_for": direct_home if charge.held_until else "",
        }
        # A group may be deleted during a call, and then only the sums are left to correct.
        if not home_id or await tx.execute(PUT_CHARGE, **labels, **hold, **charge.figures._asdict()):
            owners = {"home": digest(home_id), "member": digest(member_id), "direct_home": direct_home}
            change = {unit.value: charge.figures.of(unit) - replaces.of(unit) for unit in Unit}
            await tx.execute(ADD_TO_SUMS, day=charge.day, payer=charge.payer, **owners, **change)


async def lock_sums(tx: Transaction) -> str:
    """Serialise all bookings on one row, where groups can write concurrently. Return what `find_home` would."""
    [(home_id,)] = await tx.fetch(
        f"""INSERT INTO installation_state (key, value) VALUES ('last_charged', :group)
            ON CONFLICT (key) DO UPDATE SET value = excluded.value RETURNING {HOME_ID}"""
    )
    return str(home_id)


async def find_home(tx: Transaction) -> str:
    """Return the group's home id, its own id if it has no home, or an empty string if the group is gone."""
    [(home_id,)] = await tx.fetch(f"SELECT {HOME_ID}")
    return str(home_id)


async def hand_over_sums(tx: Transaction, earlier_id: str, member_id: str) -> None:
    theirs, earlier = "FROM spending_days WHERE id = :group AND member = :earlier", digest(earlier_id)
    moving = f"{INTO_SUMS} SELECT id, home, :member, day, payer, {', '.join(Unit)} {theirs} {ADDING_UP}"
    await tx.execute(moving, earlier=earlier, member=digest(member_id))
    await tx.execute(f"DELETE {theirs}", earlier=earlier)


class ChargeBuffer:
    """Holds each group's settled charges in memory until a transaction writes them."""

    def __init__(self) -> None:
        self._groups: dict[str, tuple[GroupScopedDatabase, list[PendingCharge]]] = {}

    def add(self, scope: GroupScopedDatabase, *charges: PendingCharge) -> None:
        self._groups.setdefault(scope.group_id, (scope, []))[1].extend(charges)

    @contextlib.contextmanager
    def taking(self, scope: GroupScopedDatabase) -> Iterator[Sequence[PendingCharge]]:
        """Hand a group's charges to the block that books them. If the block fails, they go back in the buffer."""
        _, taken = self._groups.pop(scope.group_id, (scope, []))
        try:
            yield taken
        except BaseException:
            self.add(scope, *taken)
            raise

    async def flush(self) -> None:
        await asyncio.gather(*(self._write(scope) for scope, _ in self._groups.values()))

    async def _write(self, scope: GroupScopedDatabase) -> None:
        with self.taking(scope) as taken:
            await scope.write(lambda tx: book(tx, taken))
