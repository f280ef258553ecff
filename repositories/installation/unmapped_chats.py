"""Stores the ids and names of the chats that the bot has heard from and that belong to no group."""

from dataclasses import asdict, dataclass

from repositories.db.database import Database

IS_MAPPED = "id IN (SELECT conversation_id FROM mappings WHERE group_id IS NOT NULL)"


@dataclass(frozen=True, slots=True)
class UnmappedChat:
    """A chat that had no group when the bot last heard from it."""

    id: str
    name: str
    is_direct: bool
    seen_at: int


@dataclass(frozen=True)
class InstallationUnmappedChatRepository:
    """Lists the chats that an owner could map, and tracks which are owed a welcome once mapped."""

    _db: Database

    async def note(self, chat: UnmappedChat) -> None:
        await self._db.execute(
            """INSERT INTO seen_chats (id, name, is_direct, seen_at) VALUES (:id, :name, :is_direct, :seen_at)
               ON CONFLICT (id) DO UPDATE SET name = :name, seen_at = :seen_at""",
            **asdict(chat),
        )

    async def unmapped(self) -> list[UnmappedChat]:
        """Return the chats that still have no group, the last heard from first."""
        rows = await self._db.fetch(
            f"SELECT id, name, is_direct, seen_at FROM seen_chats WHERE NOT {IS_MAPPED} ORDER BY seen_at DESC, id"
        )
        return [UnmappedChat(chat_id, name, bool(is_direct), seen_at) for chat_id, name, is_direct, seen_at in rows]

    async def owed_a_welcome(self) -> list[str]:
        rows = await self._db.fetch(f"SELECT id FROM seen_chats WHERE is_owed_welcome = 1 AND {IS_MAPPED}")
        return [chat_id for (chat_id,) in rows]

    async def set_owed_welcome(self, chat_id: str, is_owed: bool) -> bool:
        """Mark whether a chat is owed a welcome, and return whether this changed anything."""
        sql = "UPDATE seen_chats SET is_owed_welcome = :is_owed WHERE id = :id AND is_owed_welcome <> :is_owed"
        return await self._db.execute(sql, id=chat_id, is_owed=is_owed) > 0

    async def expire(self, before: int) -> None:
        """Forget those that have gone quiet, and those that a group has taken over."""
        await self._db.execute(
            f"DELETE FROM seen_chats WHERE CASE WHEN {IS_MAPPED} THEN is_owed_welcome = 0 ELSE seen_at < :before END",
            before=before,
        )
