"""Stores small values that belong to no group, and finds the work that a restart has to pick up."""

import asyncio
import contextlib
import secrets
from dataclasses import dataclass
from typing import NamedTuple

from repositories.db.database import Database, StorageError

PROBE_SECONDS = 2.0


@dataclass(frozen=True)
class InstallationStateRepository:
    """A key-value store of strings for the installation as a whole."""

    _db: Database

    async def get(self, key: str) -> str | None:
        rows = await self._db.fetch("SELECT value FROM installation_state WHERE key = :key", key=key)
        return rows[0][0] if rows else None

    async def put(self, key: str, value: str) -> bool:
        """Store a value, and return whether this changed anything."""
        changed = await self._db.execute(
            """INSERT INTO installation_state (key, value) VALUES (:key, :value)
               ON CONFLICT (key) DO UPDATE SET value = :value WHERE installation_state.value <> :value""",
            key=key,
            value=value,
        )
        return changed > 0

    async def until_writable(self) -> None:
        while True:
            with contextlib.suppress(StorageError):
                await self.put("probe", secrets.token_hex(4))
                return
            await asyncio.sleep(PROBE_SECONDS)


class UnansweredConversation(NamedTuple):
    """A conversation with a waiting trigger or an unfinished turn."""

    id: str
    home_id: str
    is_direct: bool


@dataclass(frozen=True)
class InstallationBacklogRepository:
    """Finds the unanswered conversations, queue depths and recent direct chats of all groups."""

    _db: Database

    async def unanswered(self) -> list[UnansweredConversation]:
        """The conversations with a waiting trigger or an unfinished turn."""
        rows = await self._db.fetch(
            """SELECT id, home_id, is_direct FROM conversations WHERE (group_id, id) IN (
                   SELECT group_id, conversation_id FROM triggers WHERE turn_id IS NULL
                   UNION SELECT group_id, conversation_id FROM redos
                   UNION SELECT group_id, conversation_id FROM turns WHERE finished_at IS NULL)"""
        )
        return [
            UnansweredConversation(conversation_id, home_id, bool(is_direct))
            for conversation_id, home_id, is_direct in rows
        ]

    async def depths(self) -> dict[str, int]:
        """How much waits in each queue."""
        [(triggers, turns, jobs)] = await self._db.fetch(
            """SELECT (SELECT COUNT(*) FROM triggers WHERE turn_id IS NULL) + (SELECT COUNT(*) FROM redos),
                      (SELECT COUNT(*) FROM turns WHERE finished_at IS NULL),
                      (SELECT COUNT(*) FROM jobs WHERE backlog > 0)"""
        )
        return {"triggers": triggers, "turns": turns, "jobs": jobs}

    async def recent_direct_chats(self, platform: str, limit: int) -> list[str]:
        """The mapped one-to-one conversations of a platform, the last active first."""
        rows = await self._db.fetch(
            """SELECT c.id FROM conversations c
               JOIN mappings ON mappings.conversation_id = c.id AND mappings.group_id = c.group_id
               WHERE c.is_direct = 1 AND c.id LIKE :prefix
               ORDER BY (SELECT COALESCE(MAX(sent_at), 0) FROM messages m
                         WHERE m.group_id = c.group_id AND m.conversation_id = c.id) DESC
               LIMIT :limit""",
            prefix=f"{platform}:%",
            limit=limit,
        )
        return [conversation_id for (conversation_id,) in rows]
