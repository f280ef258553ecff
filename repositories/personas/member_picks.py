"""Stores the personas that each member has picked to answer them in a conversation."""

from collections.abc import Sequence

from locales import Refusal
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, register_author
from repositories.records import Member


class PersonaPickRepository(GroupRepository):
    """Reads and replaces a member's ordered list of personas in one conversation."""

    async def of(self, conversation_id: str, member_id: str) -> Sequence[str]:
        """Return the ids of a member's picks, in the order in which they answer."""

        async def load() -> dict[str, list[str]]:
            by_member: dict[str, list[str]] = {}
            sql = f"SELECT member_id, persona_id FROM spotlights WHERE {HERE} ORDER BY position"
            for whose, persona_id in await self._db.fetch(sql, conversation=conversation_id):
                by_member.setdefault(whose, []).append(persona_id)
            return by_member

        return (await self._db.cached(("spotlights", conversation_id), load)).get(member_id, ())

    async def put(self, conversation_id: str, member: Member, persona_ids: Sequence[str], at: int) -> None:
        """Replace a member's picks; an empty list clears them. Raises `Refusal` if the member has opted out."""
        theirs = {"conversation": conversation_id, "member": member.id}

        async def work(tx: Transaction) -> None:
            if persona_ids and await register_author(tx, member, at):
                raise Refusal("memory.opted_out")
            await tx.execute(f"DELETE FROM spotlights WHERE {HERE} AND member_id = :member", **theirs)
            await tx.execute_many(
                """INSERT INTO spotlights (group_id, conversation_id, member_id, persona_id, position)
                   VALUES (:group, :conversation, :member, :persona, :position)""",
                [{**theirs, "persona": each, "position": position} for position, each in enumerate(persona_ids)],
            )

        await self._db.write_cached(work)
