"""Stores when plugins' schedules last ran, and finds the conversations that have switched them on."""

from dataclasses import dataclass
from typing import NamedTuple

from repositories.db.database import Database
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE


class SwitchedOn(NamedTuple):
    """A conversation in which a plugin's schedule is on."""

    group_id: str
    conversation_id: str
    home_id: str
    is_direct: bool
    last_at: int | None  # None: it has just been switched on


class PluginRunRepository(GroupRepository):
    """Records the runs of plugins' schedules in a group's conversations."""

    async def begin(self, name: str, conversation_id: str, now: int) -> None:
        """Count the schedule's times from now on."""
        await self._db.execute(
            """INSERT INTO plugin_runs (group_id, conversation_id, name, last_at)
               VALUES (:group, :conversation, :name, :now) ON CONFLICT DO NOTHING""",
            conversation=conversation_id,
            name=name,
            now=now,
        )

    async def claim(self, name: str, conversation_id: str, last_at: int, now: int) -> bool:
        """Record a run. False if another process has done so since `last_at` was read."""
        sql = f"UPDATE plugin_runs SET last_at = :now WHERE {HERE} AND name = :name AND last_at = :last"
        return bool(await self._db.execute(sql, conversation=conversation_id, name=name, last=last_at, now=now))


@dataclass(frozen=True)
class InstallationPluginRunRepository:
    """Lists the conversations, of all groups, in which a schedule is on."""

    _db: Database

    async def switched_on(self, name: str, setting_key: str) -> list[SwitchedOn]:
        """Return them, and forget where it is off, so that switching it on again makes up for nothing."""
        is_on = "s.key = :key AND s.value = 'true'"
        where_off = f"""FROM plugin_runs WHERE name = :name AND NOT EXISTS (SELECT 1 FROM settings s WHERE {is_on}
            AND s.group_id = plugin_runs.group_id AND s.conversation_id = plugin_runs.conversation_id)"""
        if await self._db.fetch(f"SELECT 1 {where_off} LIMIT 1", name=name, key=setting_key):
            await self._db.write(lambda tx: tx.execute(f"DELETE {where_off}", name=name, key=setting_key))
        rows = await self._db.fetch(
            f"""SELECT c.group_id, c.id, c.home_id, c.is_direct, r.last_at FROM settings s
                JOIN conversations c ON c.group_id = s.group_id AND c.id = s.conversation_id
                LEFT JOIN plugin_runs r ON r.group_id = c.group_id AND r.conversation_id = c.id AND r.name = :name
                WHERE {is_on}""",
            name=name,
            key=setting_key,
        )
        return [SwitchedOn(*row) for row in rows]
