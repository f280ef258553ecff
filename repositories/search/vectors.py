"""Stores the embeddings of a group's messages. All are in one *space*: made by one model, and so comparable.

A vector stands for a *passage*: one long message, or a few short ones in a row.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from repositories.db.database import Transaction
from repositories.db.dialect import as_json
from repositories.db.scope import GroupRepository
from repositories.privacy.consent import consented
from repositories.records import DEFAULT_PERSONA, SELF_ID

IN_SPACE = "EXISTS (SELECT 1 FROM search_groups WHERE group_id = :group AND embedding_space = :space)"
# The bot's own replies are long, repeat what people know, and are found by the question before them.
WORTH_EMBEDDING = f"""{consented("m")} AND COALESCE(m.hidden_by, '') <> 'block'
    AND (m.author_id <> '{SELF_ID}' OR COALESCE(m.persona_id, '{DEFAULT_PERSONA}') <> '{DEFAULT_PERSONA}')"""


class UnembeddedMessage(NamedTuple):
    """The text of a message that waits for its embedding, and the revision at which it was read."""

    conversation_id: str
    sent_at: int
    seq: int
    revision: int
    text: str


Passage = tuple[UnembeddedMessage, ...]


class StoredVector(NamedTuple):
    """A passage's embedding, under the seq of its first message, with a row id that tells which are newer."""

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
                await tx.execute("DELETE FROM passage_messages WHERE group_id = :group")
                await tx.execute(
                    """INSERT INTO unembedded_messages (group_id, seq)
                       SELECT group_id, seq FROM messages WHERE group_id = :group ON CONFLICT DO NOTHING"""
                )

        await self._db.write(work)

    async def space_of_any(self, ignoring: Collection[int] = ()) -> str | None:
        """Return the group's space, or None if it has no vectors but those of the ignored messages."""
        rows = await self._db.fetch(
            f"""SELECT embedding_space FROM search_groups WHERE group_id = :group AND EXISTS (SELECT 1
                FROM message_vectors WHERE group_id = :group AND +seq NOT IN {self._db.dialect.among(":ignoring")})""",
            ignoring=as_json(ignoring),
        )
        return rows[0][0] if rows else None

    async def waiting(self, limit: int) -> list[UnembeddedMessage]:
        """Return the queued messages, oldest first. One that is not to be embedded has no text."""
        rows = await self._db.fetch(
            f"""SELECT m.conversation_id, m.sent_at, m.seq, m.revision,
                       CASE WHEN {WORTH_EMBEDDING} THEN m.text ELSE '' END
                FROM unembedded_messages u JOIN messages m ON m.seq = u.seq
                WHERE u.group_id = :group ORDER BY u.seq LIMIT :limit""",
            limit=limit,
        )
        return [UnembeddedMessage(*row) for row in rows]

    async def save(self, space: str, vectors: Mapping[Passage, bytes | None]) -> None:
        """Take these passages off the queue, except those that have changed meanwhile. None leaves one without."""

        async def work(tx: Transaction) -> None:
            listed = tx.dialect.listed.format(":seqs")
            queued = await tx.fetch(
                f"""SELECT m.seq, m.revision FROM {listed} CROSS JOIN unembedded_messages u CROSS JOIN messages m
                    WHERE u.group_id = :group AND u.seq = listed.value AND m.seq = u.seq AND {IN_SPACE}""",
                seqs=as_json(each.seq for passage in vectors for each in passage),
                space=space,
            )
            revisions: dict[int, int] = dict(queued)
            current = [own for own in vectors if all(revisions.get(each.seq) == each.revision for each in own)]
            await tx.execute(
                f"DELETE FROM unembedded_messages WHERE group_id = :group AND seq IN {tx.dialect.among(':seqs')}",
                seqs=as_json(each.seq for passage in current for each in passage),
            )
            for passage in current:
                if vector := vectors[passage]:
                    await _insert(tx, [each.seq for each in passage], vector)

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
        """Return the vector of each message's passage, for those that have one."""
        listed = self._db.dialect.listed.format(":seqs")
        rows = await self._db.fetch(
            f"""SELECT listed.value, v.vector FROM {listed} CROSS JOIN message_vectors v
                WHERE v.seq = COALESCE((SELECT first_seq FROM passage_messages WHERE seq = listed.value), listed.value)
                AND CAST(v.group_id AS TEXT) = :group AND {IN_SPACE}""",  # the cast avoids the group's index
            space=space,
            seqs=as_json(seqs),
        )
        return dict(rows)


async def _insert(tx: Transaction, seqs: Sequence[int], vector: bytes) -> None:
    is_new = await tx.execute(
        "INSERT INTO message_vectors (group_id, seq, vector) VALUES (:group, :first, :vector) ON CONFLICT DO NOTHING",
        first=seqs[0],
        vector=vector,
    )
    if is_new and len(seqs) > 1:
        await tx.execute(
            f"""INSERT INTO passage_messages (group_id, seq, first_seq)
                SELECT :group, listed.value, :first FROM {tx.dialect.listed.format(":seqs")} WHERE TRUE
                ON CONFLICT DO NOTHING""",
            first=seqs[0],
            seqs=as_json(seqs),
        )
