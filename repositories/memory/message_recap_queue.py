"""Queues the message recaps that the model has yet to write. A conversation has a job for as long as it has any."""

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.memory.message_recaps import ACTIVE, THIS_RECAP, MessageRecap, ensure_row
from repositories.messages.queries import HERE, SELECT_MESSAGES, to_message
from repositories.records import Message

KIND = "message_recaps"
NEXT_DUE = f"""{SELECT_MESSAGES} {ACTIVE}
               WHERE r.group_id = :group AND r.conversation_id = :conversation AND r.is_due = 1
               ORDER BY r.message_seq LIMIT 1"""


class MessageRecapQueue(GroupRepository):
    """Marks messages as due for a recap, hands them to the worker, and stores the outcome."""

    async def add(self, message: Message, now: int, *, replacing: bool = False) -> None:
        """Queue a message. A recap that exists, or that a person has emptied, stays unless this is `replacing` it."""

        async def work(tx: Transaction) -> None:
            if await ensure_row(tx, message) and await tx.execute(
                f"""UPDATE message_recaps SET is_due = 1
                    WHERE {THIS_RECAP} AND (:replacing = 1 OR (text = '' AND is_edited = 0))""",
                seq=message.seq,
                swipe=message.swipe,
                replacing=int(replacing),
            ):
                await _wake(tx, message.conversation_id, now)

        await self._db.write(work)

    async def reply_of(self, turn_id: str) -> Message | None:
        rows = await self._db.fetch(
            f"{SELECT_MESSAGES} WHERE m.seq = (SELECT message_seq FROM turns WHERE group_id = :group AND id = :turn)",
            turn=turn_id,
        )
        return to_message(rows[0]) if rows else None

    async def next(self, conversation_id: str) -> Message | None:
        rows = await self._db.fetch(NEXT_DUE, conversation=conversation_id)
        return to_message(rows[0]) if rows else None

    async def complete(self, message: Message, recap: MessageRecap) -> None:
        """Store a recap, unless the message has changed meanwhile or a person has written or cleared its recap."""
        await self._settle(
            message,
            """text = :text, prefill = :prefill, reasoning = :reasoning, error = '', is_due = 0,
               is_edited = 0, is_outdated = 0, editor_id = NULL""",
            text=recap.text,
            prefill=recap.prefill,
            reasoning=recap.reasoning,
        )

    async def fail(self, message: Message, error: str, *, for_good: bool) -> None:
        """Record an error. Whatever recap the message had stays."""
        await self._settle(message, "error = :error, is_due = :is_due", error=error, is_due=int(not for_good))

    async def drop(self, message: Message) -> None:
        await self._settle(message, "is_due = 0")

    async def move_on(self, conversation_id: str, now: int) -> None:
        """End the job, or send it to the back of the queue if more is due."""

        async def work(tx: Transaction) -> None:
            await tx.execute(f"DELETE FROM jobs WHERE {HERE} AND kind = :kind", conversation=conversation_id, kind=KIND)
            if await tx.fetch(NEXT_DUE, conversation=conversation_id):
                await _wake(tx, conversation_id, now)

        await self._db.write(work)

    async def abandon(self, conversation_id: str) -> None:
        await self._db.execute(f"UPDATE message_recaps SET is_due = 0 WHERE {HERE}", conversation=conversation_id)

    async def _settle(self, message: Message, changes: str, **values: object) -> None:
        async def work(tx: Transaction) -> None:
            if await ensure_row(tx, message):
                sql = f"UPDATE message_recaps SET {changes} WHERE {THIS_RECAP} AND is_due = 1"
                await tx.execute(sql, seq=message.seq, swipe=message.swipe, **values)

        await self._db.write(work)


async def _wake(tx: Transaction, conversation_id: str, now: int) -> None:
    await tx.execute(
        """INSERT INTO jobs (group_id, conversation_id, kind, after_seq, backlog, due_at)
           VALUES (:group, :conversation, :kind, 0, 1, :now) ON CONFLICT DO NOTHING""",
        conversation=conversation_id,
        kind=KIND,
        now=now,
    )
