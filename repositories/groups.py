"""A group's own record."""

from dataclasses import dataclass

from repositories.database import Transaction
from repositories.scope import GroupRepository


@dataclass(frozen=True, slots=True)
class Group:
    id: str
    name: str
    home_id: str | None


class Profile(GroupRepository):
    async def get(self) -> Group | None:
        async def load() -> Group | None:
            rows = await self._db.fetch("SELECT id, name, home_id FROM groups WHERE id = :group")
            return Group(*rows[0]) if rows else None

        return await self._db.cached("group", load)

    async def ensure(self, name: str, home_id: str | None, now: int) -> Group:
        """The group, which is created with these details if it does not exist."""

        async def create(tx: Transaction) -> Group:
            rows = await tx.fetch(
                """INSERT INTO groups (id, name, home_id, created_at) VALUES (:group, :name, :home, :now)
                   ON CONFLICT (id) DO UPDATE SET name = groups.name
                   RETURNING id, name, home_id""",
                name=name,
                home=home_id,
                now=now,
            )
            return Group(*rows[0])

        return await self.get() or await self._db.write_cached(create)
