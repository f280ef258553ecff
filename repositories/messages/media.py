"""Stores the files that came with a group's messages. Each is deleted after its message is."""

import secrets
from dataclasses import dataclass
from typing import NamedTuple

from repositories.db.database import Database
from repositories.db.scope import GroupRepository
from repositories.files import GroupFiles
from repositories.messages.queries import HERE

FOLDER = "media"
THIS_FILE = "group_id = :group AND id = :id"


class PendingDownload(NamedTuple):
    """A message's file that has yet to be fetched from its platform."""

    group_id: str
    id: str
    source_id: str
    sent_at: int


@dataclass(frozen=True, slots=True)
class MediaRepository(GroupRepository):
    """Saves, reads and sweeps a group's media files, together with the rows that name them."""

    _files: GroupFiles

    async def keep(self, file_id: str, data: bytes) -> None:
        await self._files.write(FOLDER, file_id, data)
        sql = f"UPDATE media SET source_id = NULL, size = :size WHERE {THIS_FILE} AND message_seq IS NOT NULL"
        if not await self._db.execute(sql, id=file_id, size=len(data)):  # it was erased while it was being fetched
            await self._files.remove(FOLDER, file_id)

    async def add(self, conversation_id: str, platform_id: str, data: bytes) -> None:
        """Keep a file that needs no fetching, provided that its message was stored."""
        if file_id := await self.add_source(conversation_id, platform_id, None):
            await self.keep(file_id, data)

    async def add_source(self, conversation_id: str, platform_id: str, source: str | None) -> str | None:
        """Note where a message's file is to be had. Return the file's id, unless there is no such message."""
        file_id = secrets.token_hex(8)
        is_added = await self._db.execute(
            f"""INSERT INTO media (group_id, id, message_seq, source_id)
                SELECT :group, :id, seq, :source FROM messages WHERE {HERE} AND platform_id = :message
                ON CONFLICT DO NOTHING""",
            id=file_id,
            source=source,
            conversation=conversation_id,
            message=platform_id,
        )
        return file_id if is_added else None

    async def read(self, conversation_id: str, platform_id: str) -> bytes | None:
        rows = await self._db.fetch(
            f"""SELECT id FROM media WHERE group_id = :group AND size > 0
                AND message_seq = (SELECT seq FROM messages WHERE {HERE} AND platform_id = :message)""",
            conversation=conversation_id,
            message=platform_id,
        )
        return await self._files.read(FOLDER, rows[0][0]) if rows else None

    async def source(self, conversation_id: str, platform_id: str) -> str | None:
        """Return the platform's id for a message's file, if that has not been fetched yet."""
        rows = await self._db.fetch(
            f"""SELECT source_id FROM media WHERE group_id = :group
                AND message_seq = (SELECT seq FROM messages WHERE {HERE} AND platform_id = :message)""",
            conversation=conversation_id,
            message=platform_id,
        )
        return rows[0][0] if rows else None

    async def give_up(self, file_id: str) -> None:
        await self._db.execute(f"UPDATE media SET source_id = NULL WHERE {THIS_FILE}", id=file_id)

    async def total_size(self) -> int:
        [(size,)] = await self._db.fetch("SELECT COALESCE(SUM(size), 0) FROM media WHERE group_id = :group")
        return int(size)

    async def sweep(self) -> None:
        """Remove the files whose messages are gone."""
        for (file_id,) in await self._db.fetch("SELECT id FROM media WHERE group_id = :group AND message_seq IS NULL"):
            await self._files.remove(FOLDER, file_id)
            await self._db.execute(f"DELETE FROM media WHERE {THIS_FILE}", id=file_id)


@dataclass(frozen=True)
class InstallationMediaRepository:
    """Lists the files that one platform still has to download, in all groups."""

    _db: Database

    async def pending_downloads(self, platform: str) -> list[PendingDownload]:
        rows = await self._db.fetch(
            """SELECT f.group_id, f.id, f.source_id, m.sent_at FROM media f JOIN messages m ON m.seq = f.message_seq
               WHERE f.source_id IS NOT NULL AND m.conversation_id LIKE :prefix""",
            prefix=f"{platform}:%",
        )
        return [PendingDownload(*row) for row in rows]
