"""Stores a thread's title as its first message, so that it is searched, shown and erased like any other."""

from dataclasses import replace

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, insert_message
from repositories.records import TITLE, Disposition, Member, NewMessage

TITLE_ID = "title"  # in place of a platform's id
THE_TITLE = f"{HERE} AND platform_id = '{TITLE_ID}' AND rule = '{TITLE}'"
IS_FORGOTTEN = f"SELECT 1 FROM tombstones WHERE {HERE} AND platform_id = '{TITLE_ID}'"


class ThreadTitleRepository(GroupRepository):
    """Reads and adds the message that holds a thread's title."""

    async def text(self, conversation_id: str) -> str | None:
        rows = await self._db.fetch(f"SELECT text FROM messages WHERE {THE_TITLE}", conversation=conversation_id)
        return rows[0][0] if rows else None

    async def add(self, title: NewMessage, stand_in: Member) -> None:
        """Store a title, unless the thread's title was deleted before.

        A platform gives only the id of a thread's owner. Until they are a member, `stand_in` is the author.
        """

        async def work(tx: Transaction) -> None:
            here, message = title.conversation_id, replace(title, author=stand_in, addressee_ids=(title.author.id,))
            if await insert_message(tx, message) is Disposition.OPTED_OUT:
                await forget_name(tx, here)
            await attribute_title(tx, here)

        if not await self._db.fetch(IS_FORGOTTEN, conversation=title.conversation_id):
            await self._db.write_cached(work, retracts=False)


async def attribute_title(tx: Transaction, conversation_id: str) -> None:
    """Make a thread's owner the author of its title, if they have become a member."""
    for seq, owner_id in await tx.fetch(
        f"""DELETE FROM addressees WHERE message_seq = (SELECT seq FROM messages WHERE {THE_TITLE})
            AND EXISTS (SELECT 1 FROM members WHERE group_id = :group AND id = addressees.member_id)
            RETURNING message_seq, member_id""",
        conversation=conversation_id,
    ):
        sql = "UPDATE messages SET author_id = :owner WHERE group_id = :group AND seq = :seq"
        await tx.execute(sql, owner=owner_id, seq=seq)


async def forget_name(tx: Transaction, conversation_id: str) -> None:
    """Replace a thread's name with its id for good, because its title may not be kept."""
    for sql in (
        f"""INSERT INTO tombstones (group_id, conversation_id, platform_id) VALUES (:group, :conversation, '{TITLE_ID}')
            ON CONFLICT DO NOTHING""",
        "UPDATE conversations SET name = id WHERE group_id = :group AND id = :conversation",
    ):
        await tx.execute(sql, conversation=conversation_id)
