"""Stores a group's own row: its name, its home and whether it is archived."""

import secrets
from dataclasses import dataclass

from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupRepository


@dataclass(frozen=True, slots=True)
class Group:
    """The unit of isolation, which owns all memory, settings, personas and spending."""

    id: str
    name: str
    home_id: str | None
    is_archived: bool = False


GROUP_COLUMNS = "id, name, home_id, is_archived"


def to_group(row: Row) -> Group:
    group_id, name, home_id, is_archived = row
    return Group(group_id, name, home_id, bool(is_archived))


def new_group_id() -> str:
    return secrets.token_hex(8)


class GroupProfileRepository(GroupRepository):
    """Reads and creates the group's own row."""

    async def get(self) -> Group | None:
        async def load() -> Group | None:
            rows = await self._db.fetch(f"SELECT {GROUP_COLUMNS} FROM groups WHERE id = :group")
            return to_group(rows[0]) if rows else None

        return await self._db.cached("group", load)

    async def ensure(self, name: str, home_id: str | None, now: int) -> Group:
        """The group, which is created with these details if it does not exist."""

        async def create(tx: Transaction) -> Group:
            rows = await tx.fetch(
                f"""INSERT INTO groups (id, name, home_id, created_at) VALUES (:group, :name, :home, :now)
                   ON CONFLICT (id) DO UPDATE SET name = groups.name
                   RETURNING {GROUP_COLUMNS}""",
                name=name,
                home=home_id,
                now=now,
            )
            return to_group(rows[0])

        return await self.get() or await self._db.write_cached(create)

    async def adopt_home(self, home_id: str) -> None:
        """Set the home of a group that has none yet, such as one that an import made."""
        sql = """UPDATE groups SET home_id = :home
                 WHERE id = :group AND (home_id IS NULL OR home_id LIKE 'whatsapp-export:%')"""
        await self._db.write_cached(lambda tx: tx.execute(sql, home=home_id))
