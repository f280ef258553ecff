"""Stores the messages at which lore entries with timed effects were activated."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, IN_CONTEXT
from repositories.records import TITLE, TimelinePosition


class LoreActivationHistory(NamedTuple):
    """What came before a message, back to the conversation's last reset."""

    messages: int
    ages: Mapping[str, int]  # by entry hash: how many messages ago it was last activated


class LoreActivationRepository(GroupRepository):
    """Records activations. Their age is counted when it is read, so deleted and hidden messages never count."""

    async def before(
        self, conversation_id: str, position: TimelinePosition, limit: int, turn_id: str = ""
    ) -> LoreActivationHistory:
        """Look back over at most `limit` messages. What an earlier try of this turn activated is left out."""
        rows = await self._db.fetch(
            f"""SELECT recent.seq, a.entry_hash FROM (
                    SELECT m.seq, m.sent_at FROM messages m
                    WHERE m.{HERE} AND {IN_CONTEXT} AND m.rule <> '{TITLE}' AND (m.sent_at, m.seq) < (:sent_at, :seq)
                    AND (m.sent_at, m.seq) > (COALESCE((SELECT sent_at FROM recap_floors WHERE {HERE}), 0),
                                              COALESCE((SELECT seq FROM recap_floors WHERE {HERE}), 0))
                    ORDER BY m.sent_at DESC, m.seq DESC LIMIT :limit) recent
                LEFT JOIN lore_activations a ON a.message_seq = recent.seq AND a.turn_id <> :turn
                ORDER BY recent.sent_at DESC, recent.seq DESC""",
            conversation=conversation_id,
            limit=limit,
            turn=turn_id,
            **position._asdict(),
        )
        ages = {seq: age for age, seq in enumerate(dict.fromkeys(seq for seq, _ in rows), 1)}
        return LoreActivationHistory(len(ages), {entry: ages[seq] for seq, entry in reversed(rows) if entry})

    async def replace(self, message_seq: int, turn_id: str, entry_hashes: Collection[str]) -> None:
        """Record what a turn activated, in place of what any earlier try at this reply did."""
        earlier = """FROM lore_activations WHERE (group_id = :group AND turn_id = :turn)
                     OR (message_seq = :seq AND group_id = :group)"""
        this = {"seq": message_seq, "turn": turn_id}

        async def work(tx: Transaction) -> None:
            await tx.execute(f"DELETE {earlier}", **this)
            await tx.execute_many(
                """INSERT INTO lore_activations (group_id, message_seq, entry_hash, turn_id)
                   SELECT :group, seq, :entry, :turn FROM messages WHERE group_id = :group AND seq = :seq""",
                [{**this, "entry": each} for each in entry_hashes],
            )

        if entry_hashes or await self._db.fetch(f"SELECT 1 {earlier}", **this):
            await self._db.write(work)
