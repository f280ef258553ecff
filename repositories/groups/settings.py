"""Stores a group's settings as JSON values. What they mean is declared in `bot.config`."""

from collections.abc import Mapping

import orjson

from repositories.db.scope import GroupRepository
from repositories.groups.configuration import configuration

WHOLE_GROUP = ""
PUT = """INSERT INTO settings (group_id, conversation_id, key, value) VALUES (:group, :conversation, :key, :value)
         ON CONFLICT (group_id, conversation_id, key) DO UPDATE SET value = :value"""
REMOVE = "DELETE FROM settings WHERE group_id = :group AND conversation_id = :conversation AND key = :key"


class SettingsRepository(GroupRepository):
    """Reads and writes the raw setting values of a group and of its conversations."""

    async def all(self) -> Mapping[str, Mapping[str, object]]:
        """Values by conversation id, or `WHOLE_GROUP`, and then by key."""
        return (await configuration(self._db)).settings

    async def put(self, conversation_id: str, key: str, value: object) -> None:
        encoded = orjson.dumps(value).decode()
        await self._db.write_cached(
            lambda tx: tx.execute(PUT, conversation=conversation_id, key=key, value=encoded), retracts=False
        )

    async def remove(self, conversation_id: str, key: str) -> None:
        await self._db.write_cached(
            lambda tx: tx.execute(REMOVE, conversation=conversation_id, key=key), retracts=False
        )
