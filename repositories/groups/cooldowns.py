"""Stores running cooldowns in the database, so that they hold across restarts and processes."""

from collections.abc import Sequence
from typing import NamedTuple

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository

THIS_ONE = "group_id = :group AND scope = :scope AND subject_id = :subject"


class Cooldown(NamedTuple):
    """How long one subject, such as a member, must wait between two uses."""

    scope: str
    subject: str
    length: int


class RemainingCooldown(NamedTuple):
    """How long a running cooldown still lasts, and its scope."""

    left: int
    scope: str


class CooldownRepository(GroupRepository):
    """Checks, starts and cancels a group's cooldowns."""

    async def wait(self, cooldowns: Sequence[Cooldown], at: int) -> RemainingCooldown | None:
        """Return the longest remaining wait among these cooldowns, if any is running."""
        return await self._db.read(lambda tx: _wait(tx, cooldowns, at))

    async def start(self, cooldowns: Sequence[Cooldown], at: int) -> RemainingCooldown | None:
        """Start them all, unless one is still running."""

        async def work(tx: Transaction) -> RemainingCooldown | None:
            if not (wait := await _wait(tx, cooldowns, at)):
                await tx.execute_many(
                    """INSERT INTO cooldowns (group_id, scope, subject_id, started_at, ends_at)
                       VALUES (:group, :scope, :subject, :at, :ends_at)""",
                    [_params(each) | {"at": at, "ends_at": at + each.length} for each in cooldowns],
                )
            return wait

        return await self._db.write(work)

    async def cancel(self, cooldowns: Sequence[Cooldown], started_at: int) -> None:
        sql = f"DELETE FROM cooldowns WHERE {THIS_ONE} AND started_at = :at"
        await self._db.write(
            lambda tx: tx.execute_many(sql, [_params(each) | {"at": started_at} for each in cooldowns])
        )

    async def expire(self, now: int) -> None:
        await self._db.execute("DELETE FROM cooldowns WHERE group_id = :group AND ends_at <= :now", now=now)


def _params(cooldown: Cooldown) -> dict[str, object]:
    return {"scope": cooldown.scope, "subject": cooldown.subject}


async def _wait(tx: Transaction, cooldowns: Sequence[Cooldown], at: int) -> RemainingCooldown | None:
    """Find the longest wait.

    A cooldown that has been shortened since it began ends sooner. A question that is read late counts when asked.
    """
    waits = [
        RemainingCooldown(min(ends_at, started_at + each.length) - at, each.scope)
        for each in cooldowns
        for started_at, ends_at in await tx.fetch(
            f"SELECT started_at, ends_at FROM cooldowns WHERE {THIS_ONE} AND started_at < :until",
            until=at + each.length,
            **_params(each),
        )
    ]
    return max((wait for wait in waits if wait.left > 0), default=None)
