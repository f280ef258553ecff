"""Reads what was said while a member was away, for `/catchup`."""

from collections.abc import Collection
from dataclasses import dataclass

from repositories.audience.predicate import Audience, visible
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, SELECT_MESSAGES, to_message
from repositories.privacy.consent import consented
from repositories.records import AuthorKind, Member, Message

SINCE = f"""{SELECT_MESSAGES} WHERE m.{HERE} AND m.sent_at > :since AND a.kind <> '{AuthorKind.SYSTEM}'
            AND {visible("m")}"""
COUNT_SINCE = f"SELECT COUNT(*) FROM ({SINCE}) missed"


@dataclass(frozen=True)
class MissedMessages:
    """What a member missed in one conversation: the count, the first message and the latest ones."""

    count: int
    first: Message
    latest: tuple[Message, ...]  # oldest first


class MissedMessagesRepository(GroupRepository):
    """Finds when a member last spoke, and counts and reads the later messages that they may see."""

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

    async def since(self, conversation_id: str, since: int, audience: Audience, limit: int) -> MissedMessages | None:
        params = {"conversation": conversation_id, "since": since, **audience.params}

        async def work(tx: Transaction) -> MissedMessages | None:
            [(count,)] = await tx.fetch(COUNT_SINCE, **params)
            first = await tx.fetch(f"{SINCE} ORDER BY m.sent_at, m.seq LIMIT 1", **params)
            latest = await tx.fetch(f"{SINCE} ORDER BY m.sent_at DESC, m.seq DESC LIMIT :limit", limit=limit, **params)
            return (
                MissedMessages(count, to_message(first[0]), tuple(map(to_message, reversed(latest)))) if first else None
            )

        return await self._db.read(work)

    async def are_unchanged(self, messages: Collection[Message], audience: Audience) -> bool:
        """Whether the audience may still see each of these just as it was read."""
        sql = f"""{SELECT_MESSAGES} WHERE m.group_id = :group AND m.seq = :seq AND m.revision = :revision
                  AND m.swipe = :swipe AND {visible("m")}"""

        async def work(tx: Transaction) -> bool:
            for each in messages:
                if not await tx.fetch(sql, seq=each.seq, revision=each.revision, swipe=each.swipe, **audience.params):
                    return False
            return True

        return await self._db.read(work)
