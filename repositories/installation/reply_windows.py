"""Stores when each chat last wrote, mapped or not, on a platform where the bot may only answer."""

from dataclasses import asdict, dataclass

from repositories.db.database import Database


@dataclass(frozen=True, slots=True)
class ReplyWindow:
    """A chat's latest incoming message, which opens the period in which the bot may write to it."""

    conversation_id: str
    recipient: str
    is_group: bool
    message_id: str
    opened_at: int


@dataclass(frozen=True)
class InstallationReplyWindowRepository:
    """Opens, looks up and expires the reply windows of all chats."""

    _db: Database

    async def open(self, window: ReplyWindow) -> None:
        """Open or extend a chat's window. A message that arrives late does not shorten it."""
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
