"""Counts a group's calls of paid tools, day by day."""

from repositories.scope import GroupRepository


class PaidCalls(GroupRepository):
    async def count(self, day: int) -> int:
        async def load() -> int:
            rows = await self._db.fetch("SELECT count FROM paid_calls WHERE id = :group AND day = :day", day=day)
            return int(rows[0][0]) if rows else 0

        return await self._db.cached(("paid_calls", day), load)

    async def take(self, day: int, limit: int) -> bool:
        """Count one more, unless that would pass the limit."""
        sql = """INSERT INTO paid_calls (id, day, count) VALUES (:group, :day, 1)
                 ON CONFLICT (id) DO UPDATE
                 SET day = :day, count = CASE WHEN paid_calls.day = :day THEN paid_calls.count + 1 ELSE 1 END
                 WHERE paid_calls.day <> :day OR paid_calls.count < :limit"""
        return limit > 0 and await self._db.write_cached(lambda tx: tx.execute(sql, day=day, limit=limit)) > 0
