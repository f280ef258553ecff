"""Reads a conversation for an audience other than its own readers."""

from repositories.audience.predicate import Audience, visible
from repositories.db.scope import GroupRepository
from repositories.memory.story import TimelineStretch
from repositories.messages.queries import HERE, SELECT_MESSAGES, to_message
from repositories.records import Message, TimelinePosition


class AudienceFilteredMessageRepository(GroupRepository):
    """Pages through the messages that an outside audience may see, and finds the recaps that it may not."""

    async def page(
        self, conversation_id: str, audience: Audience, before: TimelinePosition, limit: int
    ) -> list[Message]:
        """Return the visible messages before a position, newest first."""
        rows = await self._db.fetch(
            f"""{SELECT_MESSAGES} WHERE m.{HERE} AND (m.sent_at, m.seq) < (:sent_at, :seq) AND {visible("m")}
                ORDER BY m.sent_at DESC, m.seq DESC LIMIT :limit""",
            conversation=conversation_id,
            limit=limit,
            **before._asdict(),
            **audience.params,
        )
        return [to_message(row) for row in rows]

    async def withheld_stretches(self, conversation_id: str, audience: Audience) -> list[TimelineStretch]:
        """Return the stretches whose recap the audience may not see. An overlapping recap may repeat it."""
        rows = await self._db.fetch(
            f"""SELECT after_at, after_seq, through_at, through_seq
                FROM recaps r JOIN provenance p ON p.seq = r.provenance_seq
                WHERE r.group_id = :group AND r.conversation_id = :conversation
                AND NOT {visible("p", keeps_access=True)}""",
            conversation=conversation_id,
            **audience.params,
        )
        return [TimelineStretch.of(*row) for row in rows]
