"""Counts what was said while a member was away, for `/catchup` and digests."""

from repositories.audience.predicate import NO_HORIZON, OPERATOR, Audience, visible
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.audience_filtered import IS_NEWS, HistoryRange
from repositories.messages.queries import HERE, SELECT_MESSAGES
from repositories.privacy.consent import consented
from repositories.records import Member

COUNT_WITHIN = f"""SELECT COUNT(*) FROM ({SELECT_MESSAGES} WHERE m.{HERE} AND m.sent_at >= :start AND m.sent_at < :until
    AND {IS_NEWS} AND {visible("m")}) missed"""


class MissedMessagesRepository(GroupRepository):
    """Finds when a member last spoke, and counts the later messages that they may see."""

    async def last_spoke(self, member: Member, before: int = NO_HORIZON, audience: Audience = OPERATOR) -> int | None:
        rows = await self._db.fetch(
            f"""SELECT sent_at FROM messages m WHERE group_id = :group AND author_id = :member
                AND sent_at < :before AND {consented("m")} AND {visible("m")} ORDER BY sent_at DESC LIMIT 1""",
            member=member.id,
            before=before,
            **audience.params,
        )
        return rows[0][0] if rows else None

    async def counts(self, wanted: HistoryRange) -> dict[str, int]:
        """How many messages each conversation that the range names has between its two times."""

        async def work(tx: Transaction) -> dict[str, int]:
            counts, times = {}, {"start": wanted.after.sent_at, "until": wanted.before.sent_at}
            for conversation_id in wanted.conversation_ids or ():
                [(counts[conversation_id],)] = await tx.fetch(
                    COUNT_WITHIN, conversation=conversation_id, **times, **wanted.audience.params
                )
            return counts

        return await self._db.read(work)
