"""Stores the embeddings of a group's messages. All are in one *space*: made by one model, and so comparable."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from repositories.db.database import Transaction
from repositories.db.dialect import as_json
from repositories.db.scope import GroupRepository
from repositories.privacy.consent import consented

IN_SPACE = "EXISTS (SELECT 1 FROM search_groups WHERE group_id = :group AND embedding_space = :space)"


class UnembeddedMessage(NamedTuple):
    """The text of a message that waits for its embedding, and the revision at which it was read."""

    seq: int
    revision: int
    text: str


class StoredVector(NamedTuple):
    """A message's embedding, with a row id that tells which embeddings are newer."""

    id: int
    seq: int
    vector: bytes


class MessageVectorRepository(GroupRepository):
    """Keeps a group's embeddings, and the queue of messages that still need one."""

    @property
    def group_id(self) -> str:
        return self._db.group_id

    async def adopt(self, space: str) -> None:
        """Unless the group is in this space already, drop its vectors and queue all its messages."""

        async def work(tx: Transaction) -> None:
            if await tx.execute(
                f"UPDATE search_groups SET embedding_space = :space WHERE group_id = :group AND NOT {IN_SPACE}",
                space=space,
            ):
                await tx.execute("DELETE FROM message_vectors WHERE group_id = :group")
                await tx.execute(
                    """INSERT INTO unembedded_messages (group_id, seq)
                       SELECT group_id, seq FROM messages WHERE group_id = :group ON CONFLICT DO NOTHING"""
                )

        await self._db.write(work)

    async def waiting(self, limit: int) -> list[UnembeddedMessage]:
        """Return the queued messages, oldest first. One that is hidden for lack of consent has no text."""
        rows = await self._db.fetch(
            f"""SELECT m.seq, m.revision, CASE WHEN {consented("m")} THEN m.text ELSE '' END
               FROM unembedded_messages u JOIN messages m ON m.seq = u.seq
               WHERE u.group_id = :group ORDER BY u.seq LIMIT :limit""",
            limit=limit,
        )
        return [UnembeddedMessage(*row) for row in rows]

    async def save(self, space: str, vectors: Mapping[UnembeddedMessage, bytes | None]) -> None:
        """Take these messages off the queue, except those that have changed meanwhile. None leaves one without."""

        async def work(tx: Transaction) -> None:
            for message, vector in vectors.items():
                is_current = await tx.execute(
                    f"""DELETE FROM unembedded_messages WHERE group_id = :group AND seq = :seq AND {IN_SPACE}
                        AND (SELECT revision FROM messages WHERE seq = :seq) = :revision""",
                    space=space,
                    seq=message.seq,
                    revision=message.revision,
                )
                if is_current and vector:
                    await tx.execute(
                        """INSERT INTO message_vectors (group_id, seq, vector) VALUES (:group, :seq, :vector)
                           ON CONFLICT DO NOTHING""",
                        seq=message.seq,
                        vector=vector,
                    )

        await self._db.write(work)

    async def added_after(self, space: str, last_id: int, limit: int) -> list[StoredVector]:
        rows = await self._db.fetch(
            f"""SELECT id, seq, vector FROM message_vectors WHERE group_id = :group AND id > :last AND {IN_SPACE}
                ORDER BY id LIMIT :limit""",
            space=space,
            last=last_id,
            limit=limit,
        )
        return [StoredVector(*row) for row in rows]

    async def of(self, space: str, seqs: Collection[int]) -> dict[int, bytes]:
        rows = await self._db.fetch(
            f"""SELECT v.seq, v.vector FROM {self._db.dialect.listed.format(":seqs")} CROSS JOIN message_vectors v
                WHERE v.seq = listed.value AND v.group_id = :group AND {IN_SPACE}""",
            space=space,
            seqs=as_json(seqs),
        )
        return dict(rows)
