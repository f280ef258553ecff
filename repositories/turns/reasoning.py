"""Stores the model's reasoning behind replies, only so that it can be sent back to the same model."""

from collections.abc import Mapping
from typing import NamedTuple

from repositories.db.scope import GroupRepository
from repositories.provenance import OPTED_OUT
from repositories.records import Message


class StoredReasoning(NamedTuple):
    """The reasoning behind one version of a reply, and the model that it came from."""

    origin: str
    text: str


class ReasoningRepository(GroupRepository):
    """Saves reasoning with the swipe that it produced, and loads it for later prompts."""

    async def keep(self, turn_id: str, question: Message, reasoning: StoredReasoning) -> None:
        """Save it with the swipe that this turn has just written, unless the question has changed since."""
        await self._db.execute(
            """INSERT INTO reasonings (group_id, message_seq, swipe, question_seq, origin, text)
               SELECT m.group_id, m.seq, m.swipe, q.seq, :origin, :text
               FROM turns t JOIN messages m ON m.seq = t.message_seq JOIN messages q ON q.seq = :question
               WHERE t.group_id = :group AND t.id = :turn AND q.text = :asked ON CONFLICT DO NOTHING""",
            turn=turn_id,
            question=question.seq,
            asked=question.text,
            **reasoning._asdict(),
        )

    async def since(self, conversation_id: str, first_seq: int) -> Mapping[int, StoredReasoning]:
        """Return the reasoning of each active swipe from `first_seq` on, by its message's sequence number."""
        rows = await self._db.fetch(
            f"""SELECT r.message_seq, r.origin, r.text FROM reasonings r
                JOIN messages m ON m.seq = r.message_seq AND m.swipe = r.swipe
                JOIN messages q ON q.seq = r.question_seq
                WHERE r.group_id = :group AND r.message_seq >= :first AND m.conversation_id = :conversation
                AND q.author_id NOT IN ({OPTED_OUT})""",
            conversation=conversation_id,
            first=first_seq,
        )
        return {seq: StoredReasoning(origin, text) for seq, origin, text in rows}
