"""A group's conversations: what they are called, who can read them, and where the model's view of each begins."""

from dataclasses import asdict, dataclass

from repositories.database import Transaction
from repositories.records import Position
from repositories.scope import GroupRepository


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    name: str
    home_id: str
    home_name: str
    follows_id: str | None
    is_direct: bool
    is_open: bool


class Conversations(GroupRepository):
    async def get(self, conversation_id: str) -> Conversation | None:
        async def load() -> Conversation | None:
            for name, home_id, home_name, follows_id, is_direct, is_open in await self._db.fetch(
                """SELECT name, home_id, home_name, follows_id, is_direct, is_open
                   FROM conversations WHERE group_id = :group AND id = :id""",
                id=conversation_id,
            ):
                return Conversation(
                    conversation_id, name, home_id, home_name, follows_id, bool(is_direct), bool(is_open)
                )
            return None

        return await self._db.cached(("conversation", conversation_id), load)

    async def save(self, conversation: Conversation) -> None:
        if await self.get(conversation.id) == conversation:
            return

        async def work(tx: Transaction) -> None:
            await tx.execute(
                """INSERT INTO conversations (group_id, id, name, home_id, home_name, follows_id, is_direct, is_open)
                   VALUES (:group, :id, :name, :home_id, :home_name, :follows_id, :is_direct, :is_open)
                   ON CONFLICT (group_id, id) DO UPDATE
                   SET name = :name, home_id = :home_id, home_name = :home_name, follows_id = :follows_id,
                       is_direct = :is_direct""",
                **asdict(conversation),
            )
            await _set_open(tx, conversation.id, conversation.is_open)

        await self._db.write_cached(work)

    async def set_open(self, conversation_id: str, is_open: bool) -> None:
        """Record who can read a conversation, and with it the threads that follow it."""
        await self._db.write_cached(lambda tx: _set_open(tx, conversation_id, is_open))

    async def move_window(self, conversation_id: str, after: Position) -> None:
        """Start the model's view after this position. The window never moves back."""
        await self._db.execute(
            """UPDATE conversations SET window_at = :sent_at, window_seq = :seq
               WHERE group_id = :group AND id = :id AND (window_at, window_seq) < (:sent_at, :seq)""",
            id=conversation_id,
            **after._asdict(),
        )


async def _set_open(tx: Transaction, conversation_id: str, is_open: bool) -> None:
    await tx.execute(
        "UPDATE conversations SET is_open = :is_open WHERE group_id = :group AND :id IN (id, follows_id)",
        id=conversation_id,
        is_open=is_open,
    )
