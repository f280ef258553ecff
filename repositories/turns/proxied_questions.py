"""Moves a question's trigger to the copy that a proxy bot reposted in its place."""

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, insert_message
from repositories.records import Disposition, NewMessage, Role


class ProxiedQuestionRepository(GroupRepository):
    """Takes a proxied question out of the queue, or attaches its reposted copy to the running turn."""

    async def withdraw(self, conversation_id: str, platform_id: str) -> str | None:
        """Take a question out of the queue. If a turn has taken it first, return that turn's id."""

        async def work(tx: Transaction) -> str | None:
            trigger = f"FROM triggers WHERE {HERE} AND platform_id = :id"
            await tx.execute(f"DELETE {trigger} AND turn_id IS NULL", conversation=conversation_id, id=platform_id)
            taken = await tx.fetch(f"SELECT turn_id {trigger}", conversation=conversation_id, id=platform_id)
            return taken[0][0] if taken else None

        return await self._db.write(work)

    async def join(self, copy: NewMessage, role: Role, turn_id: str) -> Disposition:
        """Store the copy as a question of that turn, so the reply can be redone once the original is gone."""

        async def work(tx: Transaction) -> Disposition:
            if isinstance(stored := await insert_message(tx, copy), Disposition):
                return stored
            await tx.execute(
                """INSERT INTO triggers (conversation_id, platform_id, group_id, message_seq, role, turn_id)
                   SELECT conversation_id, :id, group_id, :seq, :role, id FROM turns
                   WHERE group_id = :group AND id = :turn ON CONFLICT DO NOTHING""",
                id=copy.platform_id,
                seq=stored,
                role=role,
                turn=turn_id,
            )
            return copy.verdict.disposition

        return await self._db.write(work)
