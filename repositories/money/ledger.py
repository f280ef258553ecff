"""A group's spending. Of other groups it sees only what they add to the installation's sums."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from repositories.database import Database, Row, Transaction
from repositories.money.booking import Booking, Unbooked, book, lock_sums
from repositories.money.records import Charge, Figures, Limit, Period, Standing, Unit, Whose
from repositories.money.totals import Grouping, Totals, to_totals, totals_sql
from repositories.scope import GroupRepository

SUMS = ", ".join(f"CAST(SUM({unit}) AS BIGINT)" for unit in Unit)
# The rows of these begin with whose they are, the payer and the day, and go on with an amount for each unit.
USED = f"""
    SELECT CASE WHEN id = :group THEN 'group' ELSE 'installation' END, payer, day, cost, tokens, paid_calls
    FROM spending_days WHERE id IN (:group, '') AND day >= :since
    UNION ALL
    SELECT 'member', payer, day, {SUMS} FROM charges
    WHERE group_id = :group AND member_id = :member AND member_id <> '' AND day >= :since GROUP BY payer, day"""
HELD = """
    SELECT whose, payer, day, cost, tokens, paid_calls
    FROM charges, (SELECT 'installation' AS whose UNION ALL SELECT 'group' UNION ALL SELECT 'member') scopes
    WHERE held_until > 0 AND held_until > :now
    AND (whose = 'installation' OR (group_id = :group AND (whose = 'group' OR member_id = :member)))"""
USED_BY_ALL = "SELECT 'installation', payer, day, cost, tokens, paid_calls FROM spending_days WHERE id = ''"


@dataclass(frozen=True, slots=True)
class Ledger(GroupRepository):
    _unbooked: Unbooked

    @property
    def group_id(self) -> str:
        return self._db.group_id

    async def reserve(
        self, charge: Charge, limits: Sequence[Limit], now: int, objects: Callable[[Standing], bool]
    ) -> list[Standing]:
        """Book the charge unless a limit stands in its way, as one step for all processes. Return those that do."""

        async def work(tx: Transaction) -> list[Standing]:
            await lock_sums(tx, charge)
            await book(tx, settled)
            standings = await _standings(tx, limits, charge.member_id, charge.day, now)
            if not (in_the_way := list(filter(objects, standings))):
                await book(tx, [Booking(charge)])
            return in_the_way

        def release(done: asyncio.Future[list[Standing]]) -> None:
            if not done.cancelled() and not done.exception() and not done.result():
                self.settle(replace(charge, figures=Figures(), held_until=0), charge.figures)

        with self._unbooked.taking(self._db) as settled:
            write = self._db.write_cached if charge.figures.paid_calls else self._db.write
            writing = asyncio.ensure_future(write(work))
            try:
                return await asyncio.shield(writing)
            except asyncio.CancelledError:  # the hold may be committed all the same, for a call that is never made
                writing.add_done_callback(release)
                raise

    def settle(self, charge: Charge, held: Figures) -> None:
        """It does not wait, so a call that is being cancelled can do it too."""
        self._unbooked.add(self._db, Booking(charge, held))

    async def standings(self, limits: Sequence[Limit], member_id: str, day: int, now: int) -> list[Standing]:
        await self._unbooked.flush()
        return await self._db.read(lambda tx: _standings(tx, limits, member_id, day, now))

    async def paid_calls(self, day: int) -> int:
        """Cached, as every turn asks."""

        async def load() -> int:
            sql = "SELECT paid_calls FROM spending_days WHERE id = :group AND day = :day"
            return sum(count for (count,) in await self._db.fetch(sql, day=day))

        return await self._db.cached(("paid_calls", day), load)

    async def totals(self, by: Grouping, days: range, member_id: str | None = None) -> Totals:
        await self._unbooked.flush()
        theirs = {} if member_id is None else {"member": member_id}
        sql = totals_sql(by, "group_id = :group" + " AND member_id = :member" * len(theirs))
        return to_totals(await self._db.fetch(sql, since=days.start, until=days.stop, **theirs))

    async def of_turn(self, turn_id: str) -> Figures:
        """All its rounds, attempts and paid tools."""
        await self._unbooked.flush()
        sql = f"SELECT {', '.join(Figures._fields)} FROM charges WHERE group_id = :group AND turn_id = :turn"
        return Figures(*map(sum, zip(*await self._db.fetch(sql, turn=turn_id), strict=True)))

    async def claim_notice(self, conversation_id: str, occasion: str, turn_id: str, ends_on: int) -> bool:
        """True for the first turn to ask, however often it does."""
        sql = """INSERT INTO limit_notices (group_id, conversation_id, occasion, turn_id, ends_on)
                 VALUES (:group, :conversation, :occasion, :turn, :ends_on)
                 ON CONFLICT (group_id, conversation_id, occasion) DO UPDATE SET ends_on = :ends_on
                 WHERE limit_notices.turn_id = :turn"""
        params = {"conversation": conversation_id, "occasion": occasion, "turn": turn_id, "ends_on": ends_on}
        return await self._db.execute(sql, **params) > 0

    async def was_told(self, conversation_id: str, occasion: str) -> bool:
        sql = """SELECT 1 FROM limit_notices
                 WHERE group_id = :group AND conversation_id = :conversation AND occasion = :occasion"""
        return bool(await self._db.fetch(sql, conversation=conversation_id, occasion=occasion))

    async def expire(self, day: int, day_length: int) -> None:
        """An erased member's id stays on their charges while a budget counts them, so that erasing frees none."""

        async def work(tx: Transaction) -> None:
            await tx.execute("DELETE FROM limit_notices WHERE group_id = :group AND ends_on <= :day", day=day)
            erased = await tx.fetch("SELECT id, erased_at FROM members WHERE group_id = :group AND erased_at > 0")
            await tx.execute_many(
                "UPDATE charges SET member_id = '' WHERE group_id = :group AND member_id = :member AND day < :until",
                [{"member": member, "until": min(month.start, at // day_length + 1)} for member, at in erased],
            )

        month = Period.MONTH.around(day)
        await self._db.write(work)


@dataclass(frozen=True)
class InstallationLedger:
    _db: Database
    unbooked: Unbooked

    async def totals(self, by: Grouping, days: range) -> Totals:
        """Without groups that have been purged since."""
        await self.unbooked.flush()
        return to_totals(await self._db.fetch(totals_sql(by, "1 = 1"), since=days.start, until=days.stop))

    async def standings(self, limits: Sequence[Limit], day: int) -> list[Standing]:
        """What is held counts as spent here."""
        await self.unbooked.flush()
        used = await self._db.fetch(f"{USED_BY_ALL} AND day >= :since", since=Period.MONTH.around(day).start)
        return [Standing(limit, _counted(used, limit, day)) for limit in limits]


async def _standings(tx: Transaction, limits: Sequence[Limit], member_id: str, day: int, now: int) -> list[Standing]:
    since = min((limit.period.around(day).start for limit in limits), default=day)
    member = member_id if any(limit.whose is Whose.MEMBER for limit in limits) else ""
    used, holds = await tx.fetch(USED, member=member, since=since), await tx.fetch(HELD, member=member, now=now)
    held = {limit: _counted(holds, limit, day) for limit in limits}
    return [Standing(limit, _counted(used, limit, day) - held[limit], held[limit]) for limit in limits]


def _counted(rows: Sequence[Row], limit: Limit, today: int) -> int:
    days, column = limit.period.around(today), list(Unit).index(limit.unit)
    return sum(
        amounts[column]
        for whose, payer, day, *amounts in rows
        if whose == limit.whose and day in days and limit.counts(payer)
    )
