"""Messages that arrive by the thousand, from a file."""

from collections.abc import Sequence

from repositories.database import Transaction
from repositories.messages import insert_message
from repositories.records import Disposition, NewMessage
from repositories.scope import GroupRepository


class Imports(GroupRepository):
    async def has_conversations(self) -> bool:
        return bool(await self._db.fetch("SELECT 1 FROM conversations WHERE group_id = :group LIMIT 1"))

    async def add(self, messages: Sequence[NewMessage], *, restricted: bool) -> list[int | Disposition]:
        """In one transaction, by the rules for live messages. Gives each one's sequence number, or why it has none.

        What is `restricted` shows only in its own conversation, however open that is.
        """

        async def work(tx: Transaction) -> list[int | Disposition]:
            outcomes = [await insert_message(tx, message) for message in messages]
            if restricted:
                await tx.execute_many(
                    "UPDATE messages SET was_open = 0 WHERE group_id = :group AND seq = :seq AND was_open = 1",
                    [{"seq": seq} for seq in outcomes if isinstance(seq, int)],
                )
            return outcomes

        return await self._db.write(work)
