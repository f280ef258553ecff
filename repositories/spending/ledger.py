"""Records spending and checks it against limits, for one group and for the whole installation."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from repositories.db.database import Database, Row, Transaction
from repositories.db.scope import GroupRepository
from repositories.spending.booking import ADD_TO_SUMS, ChargeBuffer, PendingCharge, book_locked, find_home, lock_sums
from repositories.spending.records import (
    LimitStatus,
    Period,
    Spender,
    SpendingLimit,
    Unit,
    UsageCharge,
    UsageFigures,
    Whose,
    digest,
)
from repositories.spending.totals import SpendingGrouping, SpendingTotals, to_totals, totals_sql

# The calls that are running, summed, so that a hundred of them make only a few rows.
HOLDS = f"""
    SELECT group_id = :group AS is_ours, COALESCE(home_id, group_id) = :home_id AS is_same_home,
           member_id = :member_id AS is_same_member, held_for <> '' AND held_for = :direct_home AS is_same_chat,
           payer, day, {", ".join(f"SUM({name}) AS {name}" for name in (*Unit, "held_cost", "held_tokens"))}
    FROM charges CROSS JOIN groups WHERE groups.id = group_id AND held_until > 0 AND held_until > :now
    GROUP BY 1, 2, 3, 4, 5, 6"""
# A row has whose it is, whether it is this group's, the payer and the day; then for each unit what is spent and held.
SUMS = f"payer, day, {', '.join(f'{unit}, 0' for unit in Unit)} FROM spending_days"
SPENT_AND_HELD = f"""
    SELECT CASE WHEN id = '' THEN 'installation' WHEN member = '' THEN 'group' ELSE 'member' END, id = :group, {SUMS}
    WHERE (id IN ('', :group) OR home = :home) AND member IN ('', :member) AND day >= :since
    UNION ALL
    SELECT 'direct_chat', id = :group, {SUMS}
    WHERE home = :direct_home AND id <> '' AND member = '' AND day >= :since
    UNION ALL
    SELECT whose, is_ours, payer, day,
           -cost, held_cost, -tokens, held_tokens, -paid_calls, paid_calls, -seconds, seconds
    FROM ({HOLDS}) holds CROSS JOIN ({" UNION ALL ".join(f"SELECT '{whose}' AS whose" for whose in Whose)}) scopes
    WHERE CASE whose
        WHEN 'installation' THEN 1 = 1
        WHEN 'direct_chat' THEN is_same_chat
        ELSE is_same_home AND (whose = 'group' OR is_same_member) END"""
SPENT_BY_MEMBERS = f"""
    SELECT member, 'member', id = :group, {SUMS}
    WHERE (id = :group OR home = :home) AND member <> '' AND day >= :since"""
SPENT_BY_ALL = f"SELECT 'installation', 0, {SUMS} WHERE id = '' AND day >= :since"


@dataclass(frozen=True, slots=True)
class SpendingLedger(GroupRepository):
    """Reserves, settles and totals one group's charges.

    Of other groups it sees only what they add to the installation's sums.
    """

    _charge_buffer: ChargeBuffer

    @property
    def group_id(self) -> str:
        return self._db.group_id

    async def reserve(
        self, charge: UsageCharge, limits: Sequence[SpendingLimit], now: int, objects: Callable[[LimitStatus], bool]
    ) -> list[LimitStatus]:
        """Book the charge unless a limit forbids it, atomically for all processes. Return the limits that do."""

        async def work(tx: Transaction) -> list[LimitStatus]:
            home_id = await lock_sums(tx)
            await book_locked(tx, home_id, settled)
            statuses = await _limit_statuses(tx, home_id, limits, charge.spender, charge.day, now)
            if not (in_the_way := list(filter(objects, statuses))):
                await book_locked(tx, home_id, [PendingCharge(charge)])
            return in_the_way

        def release(done: asyncio.Future[list[LimitStatus]]) -> None:
            if not done.cancelled() and not done.exception() and not done.result():
                self.settle(charge, UsageFigures())

        with self._charge_buffer.taking(self._db) as settled:
            write = self._db.write_cached(work, retracts=False) if charge.figures.paid_calls else self._db.write(work)
            writing = asyncio.ensure_future(write)
            try:
                return await asyncio.shield(writing)
            except asyncio.CancelledError:  # the hold may be committed all the same, for a call that is never made
                writing.add_done_callback(release)
                raise

    async def renew(self, charge: UsageCharge, until: int) -> None:
        sql = "UPDATE charges SET held_until = :until WHERE group_id = :group AND id = :id AND held_until > 0"
        await self._db.execute(sql, id=charge.id, until=until)

    def settle(self, charge: UsageCharge, figures: UsageFigures) -> None:
        """Buffer a charge's final figures. This does not await, so a call that is being cancelled can do it too."""
        booked = charge.figures if charge.held_until else UsageFigures()
        self._charge_buffer.add(self._db, PendingCharge(replace(charge, figures=figures, held_until=0), booked))

    async def close(self, charge_id: str, *, is_billed: bool) -> None:
        """Settle a job's charge at its estimate, or at no cost. Only the first call has any effect."""

        async def work(tx: Transaction) -> None:
            home_id = await lock_sums(tx)
            closed = await tx.fetch(
                """UPDATE charges SET held_until = 0 WHERE group_id = :group AND id = :id AND held_until > 0
                   RETURNING member_id, held_for, day, payer, cost""",
                id=charge_id,
            )
            for member_id, direct_home, day, payer, cost in () if is_billed else closed:
                owners = {"home": digest(home_id), "member": digest(member_id), "direct_home": direct_home}
                change = {unit.value: -cost if unit is Unit.COST else 0 for unit in Unit}
                await tx.execute(ADD_TO_SUMS, day=day, payer=payer, **owners, **change)
            nothing = "" if is_billed or not closed else ", cost = 0, assumed_cost = 0, units = 0"
            await tx.execute(
                f"UPDATE charges SET held_for = ''{nothing} WHERE group_id = :group AND id = :id", id=charge_id
            )

        await self._db.write(work)

    async def limit_statuses(
        self, limits: Sequence[SpendingLimit], spender: Spender, day: int, now: int
    ) -> list[LimitStatus]:
        async def work(tx: Transaction) -> list[LimitStatus]:
            return await _limit_statuses(tx, await find_home(tx), limits, spender, day, now)

        await self._charge_buffer.flush()
        return await self._db.read(work)

    async def member_statuses(self, limit: SpendingLimit, day: int) -> dict[str, LimitStatus]:
        """Return how much of a member's limit is used, by the `digest` of each member who has used any."""

        async def work(tx: Transaction) -> list[Row]:
            return await tx.fetch(SPENT_BY_MEMBERS, home=digest(await find_home(tx)), since=since)

        await self._charge_buffer.flush()
        since, by_member = limit.period.around(day).start, defaultdict[str, list[Row]](list)
        for member, *row in await self._db.read(work):
            by_member[member].append(tuple(row))
        statuses = {member: _limit_status(rows, limit, day) for member, rows in by_member.items()}
        return {member: status for member, status in statuses.items() if status.spent}

    async def paid_calls(self, day: int) -> int:
        """Return the day's number of paid tool calls. It is cached, because every turn asks."""

        async def load() -> int:
            sql = "SELECT paid_calls FROM spending_days WHERE id = :group AND member = '' AND day = :day"
            return sum(count for (count,) in await self._db.fetch(sql, day=day))

        return await self._db.cached(("paid_calls", day), load)

    async def totals(self, by: SpendingGrouping, days: range, member_id: str | None = None) -> SpendingTotals:
        await self._charge_buffer.flush()
        theirs = {} if member_id is None else {"member": member_id}
        sql = totals_sql(by, "group_id = :group" + " AND member_id = :member" * len(theirs))
        return to_totals(await self._db.fetch(sql, since=days.start, until=days.stop, **theirs))

    async def of_turn(self, turn_id: str) -> UsageFigures:
        """Return what a turn used, over all its rounds, attempts and paid tools."""
        await self._charge_buffer.flush()
        sql = f"SELECT {', '.join(UsageFigures._fields)} FROM charges WHERE group_id = :group AND turn_id = :turn"
        return UsageFigures(*map(sum, zip(*await self._db.fetch(sql, turn=turn_id), strict=True)))

    async def claim_notice(self, conversation_id: str, occasion: str, turn_id: str, ends_on: int) -> bool:
        """Claim the right to post a limit notice. Only the first turn gets it, however often it asks."""
        sql = """INSERT INTO limit_notices (group_id, conversation_id, occasion, turn_id, ends_on)
                 VALUES (:group, :conversation, :occasion, :turn, :ends_on)
                 ON CONFLICT (group_id, conversation_id, occasion) DO UPDATE SET ends_on = :ends_on
                 WHERE limit_notices.turn_id = :turn"""
        params = {"conversation": conversation_id, "occasion": occasion, "turn": turn_id, "ends_on": ends_on}
        return await self._db.execute(sql, **params) > 0

    async def notices(self, conversation_id: str, day: int) -> set[str]:
        """Return the occasions of the limit notices that have been claimed in a conversation, and still hold."""
        sql = """SELECT occasion FROM limit_notices
                 WHERE group_id = :group AND conversation_id = :conversation AND ends_on > :day"""
        return {occasion for (occasion,) in await self._db.fetch(sql, conversation=conversation_id, day=day)}


@dataclass(frozen=True)
class InstallationSpendingLedger:
    """Totals the charges of all groups, and checks them against the installation's limits."""

    _db: Database
    charge_buffer: ChargeBuffer

    async def totals(self, by: SpendingGrouping, days: range) -> SpendingTotals:
        """Sum the charges of these days, without those of groups that have since been purged."""
        await self.charge_buffer.flush()
        return to_totals(await self._db.fetch(totals_sql(by, "1 = 1"), since=days.start, until=days.stop))

    async def limit_statuses(self, limits: Sequence[SpendingLimit], day: int) -> list[LimitStatus]:
        """Return how much of each limit is used. Running calls count as spent, at their estimates."""
        if not limits:
            return []
        await self.charge_buffer.flush()
        rows = await self._db.fetch(SPENT_BY_ALL, since=Period.MONTH.around(day).start)
        return [_limit_status(rows, limit, day) for limit in limits]

    async def expire(self, day: int) -> None:
        """Delete old limit notices, and the members' sums that no budget counts any more."""

        async def work(tx: Transaction) -> None:
            await tx.execute("DELETE FROM limit_notices WHERE ends_on <= :day", day=day)
            await tx.execute("DELETE FROM spending_days WHERE member <> '' AND day < :first", first=month.start)

        month = Period.MONTH.around(day)
        await self._db.write(work)


async def _limit_statuses(
    tx: Transaction, home_id: str, limits: Sequence[SpendingLimit], spender: Spender, day: int, now: int
) -> list[LimitStatus]:
    since = min((limit.period.around(day).start for limit in limits), default=day)
    hashed = {
        "home": digest(home_id),
        "member": digest(spender.member_id),
        "direct_home": digest(spender.direct_home_id),
    }
    rows = await tx.fetch(SPENT_AND_HELD, since=since, now=now, home_id=home_id, member_id=spender.member_id, **hashed)
    return [_with_groups_hold(_limit_status(rows, limit, day), rows, day) for limit in limits]


def _with_groups_hold(status: LimitStatus, rows: Sequence[Row], today: int) -> LimitStatus:
    if status.limit.whose is not Whose.INSTALLATION:
        return status
    return replace(status, held_by_group=_limit_status(rows, replace(status.limit, whose=Whose.GROUP), today).held)


def _limit_status(rows: Sequence[Row], limit: SpendingLimit, today: int) -> LimitStatus:
    """Sum the rows that count towards a limit.

    An admin can start any number of groups, so the operator's caps count all that share a home as one.
    """
    days, column = limit.period.around(today), 2 * list(Unit).index(limit.unit)
    counted = [
        amounts[column : column + 2]
        for whose, is_ours, payer, day, *amounts in rows
        if whose == limit.whose and (is_ours or limit.is_operators) and day in days and limit.counts(payer)
    ]
    return LimitStatus(limit, sum(spent for spent, _ in counted), sum(held for _, held in counted))
