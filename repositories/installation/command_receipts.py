"""Records which typed commands have been run. It is installation-wide, as a command's chat may have no group."""

from dataclasses import dataclass

from repositories.db.database import Database


@dataclass(frozen=True)
class InstallationCommandReceiptRepository:
    """Keeps a redelivered command message from running twice."""

    _db: Database

    async def claim(self, conversation_id: str, platform_id: str, sent_at: int) -> bool:
        """Record a command message, and return True only the first time."""
        added = await self._db.execute(
            """INSERT INTO command_receipts (conversation_id, platform_id, sent_at)
               VALUES (:conversation, :id, :sent_at) ON CONFLICT DO NOTHING""",
            conversation=conversation_id,
            id=platform_id,
            sent_at=sent_at,
        )
        return added > 0

    async def expire(self, before: int) -> None:
        await self._db.execute("DELETE FROM command_receipts WHERE sent_at < :before", before=before)
