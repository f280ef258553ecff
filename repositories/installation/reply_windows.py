"""Installation-wide: when each chat last wrote, on a platform where the bot may only answer. Unmapped ones count."""

from dataclasses import asdict, dataclass

from repositories.db.database import Database


@dataclass(frozen=True, slots=True)
class ReplyWindow:
    conversation_id: str
    recipient: str
    is_group: bool
    message_id: str
    opened_at: int


@dataclass(frozen=True)
class InstallationReplyWindowRepository:
    _db: Database

    async def open(self, window: ReplyWindow) -> None:
        """A message that arrives late does not shorten it."""
        await self._db.execute(
            """INSERT INTO reply_windows (conversation_id, recipient, is_group, message_id, opened_at)
               VALUES (:conversation_id, :recipient, :is_group, :message_id, :opened_at)
               ON CONFLICT (conversation_id) DO UPDATE
               SET recipient = :recipient, message_id = :message_id, opened_at = :opened_at
               WHERE reply_windows.opened_at <= :opened_at""",
            **asdict(window),
        )

    async def get(self, conversation_id: str, opened_after: int) -> ReplyWindow | None:
        for recipient, is_group, message_id, opened_at in await self._db.fetch(
            """SELECT recipient, is_group, message_id, opened_at FROM reply_windows
               WHERE conversation_id = :id AND opened_at > :after""",
            id=conversation_id,
            after=opened_after,
        ):
            return ReplyWindow(conversation_id, recipient, bool(is_group), message_id, opened_at)
        return None

    async def expire(self, before: int) -> None:
        await self._db.execute("DELETE FROM reply_windows WHERE opened_at < :before", before=before)
