"""Counts what was said while a member was away, for `/catchup`."""

from collections.abc import Collection

from repositories.audience.predicate import Audience, visible
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, SELECT_MESSAGES
from repositories.privacy.consent import consented
from repositories.records import AuthorKind, Member

COUNT_SINCE = f"""SELECT COUNT(*) FROM ({SELECT_MESSAGES} WHERE m.{HERE} AND m.sent_at > :since
    AND a.kind <> '{AuthorKind.SYSTEM}' AND {visible("m")}) missed"""


class MissedMessagesRepository(GroupRepository):
    """Finds when a member last spoke, and counts the later messages that they may see."""

    async def last_spoke(self, member: Member) -> int | None:
        rows = await self._db.fetch(
            f"""SELECT sent_at FROM messages m WHERE group_id = :group AND author_id = :member
                AND {consented("m")} ORDER BY sent_at DESC LIMIT 1""",
            member=member.id,
        )
        return rows[0][0] if rows else None

    async def counts(self, since: int, conversation_ids: Collection[str], audience: Audience) -> dict[str, int]:
        """How many messages each of these conversations has for the audience."""

        async def work(tx: Transaction) -> dict[str, int]:
            counts = {}
            for conversation_id in conversation_ids:
                [(counts[conversation_id],)] = await tx.fetch(
                    COUNT_SINCE, conversation=conversation_id, since=since, **audience.params
                )
            return counts

        return await self._db.read(work)
