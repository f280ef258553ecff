"""Where a remembered item came from: which conversation, whose words, and which messages.

That decides who may see it, and the database deletes it when one of those messages is edited or deleted.
"""

from dataclasses import dataclass

from locales import Refusal
from repositories.audience import visible
from repositories.database import Transaction
from repositories.messages import register_author
from repositories.records import Member, Message

OPTED_OUT = "SELECT id FROM members WHERE group_id = :group AND opted_out = 1"
# For a query that has joined `provenance p`, with `Audience.params` bound.
SHOWN = f"""{visible("p")} AND NOT EXISTS (
    SELECT 1 FROM provenance_sources s WHERE s.provenance_seq = p.seq AND s.author_id IN ({OPTED_OUT}))"""


@dataclass(frozen=True, slots=True)
class Provenance:
    conversation_id: str
    author: Member
    at: int
    sources: tuple[Message, ...] = ()  # of the same conversation
    turn_id: str | None = None


async def record_provenance(tx: Transaction, provenance: Provenance) -> int:
    """Raises `Refusal` if the author has opted out, or if a source is no longer as it was read."""
    if not provenance.sources and await register_author(tx, provenance.author, provenance.at):
        raise Refusal("memory.opted_out")
    were_open = [await _was_open(tx, source) for source in provenance.sources]
    [(seq,)] = await tx.fetch(
        """INSERT INTO provenance (group_id, conversation_id, was_open, author_id, turn_id, created_at)
           SELECT :group, id, is_open * :sources_open, :author, :turn, :at
           FROM conversations WHERE group_id = :group AND id = :conversation
           RETURNING seq""",
        conversation=provenance.conversation_id,
        sources_open=int(all(were_open)),
        author=provenance.author.id,
        turn=provenance.turn_id,
        at=provenance.at,
    )
    sources: list[tuple[str, int | None, int]] = [
        (each.author.id, each.seq, each.revision) for each in provenance.sources
    ]
    await tx.execute_many(
        """INSERT INTO provenance_sources (group_id, provenance_seq, author_id, message_seq, revision)
           VALUES (:group, :seq, :author, :message, :revision)""",
        [
            {"seq": seq, "author": author_id, "message": message_seq, "revision": revision}
            for author_id, message_seq, revision in sources or [(provenance.author.id, None, 0)]
        ],
    )
    return int(seq)


async def _was_open(tx: Transaction, source: Message) -> bool:
    rows = await tx.fetch(
        f"""SELECT was_open FROM messages
            WHERE group_id = :group AND seq = :seq AND revision = :revision AND author_id NOT IN ({OPTED_OUT})""",
        seq=source.seq,
        revision=source.revision,
    )
    if not rows:
        raise Refusal("memory.source_changed")
    return bool(rows[0][0])
