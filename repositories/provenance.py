"""Records where a remembered item came from: which conversation, whose words, and which messages.

That decides who may see it. The database deletes it when one of those messages is edited or deleted, and it is inactive
while one is hidden or on another swipe.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from locales import Refusal
from repositories.audience.predicate import OPERATOR, SharingMode, sharing_now, stamp_now, visible
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import register_author, rewound
from repositories.privacy.consent import consented
from repositories.records import Member, Message


def _turn_counts(turn_id: str) -> str:
    """SQL that holds while a turn's effects count. One that left no reply is rewound with its questions."""
    return f"""NOT EXISTS (
        SELECT 1 FROM turns doer LEFT JOIN messages reply ON reply.seq = doer.message_seq WHERE doer.id = {turn_id}
        AND (doer.is_withdrawn = 1 OR reply.hidden_by IS NOT NULL OR doer.horizon_seq > :horizon
             OR doer.message_seq IS NULL AND EXISTS (
                 SELECT 1 FROM triggers asked JOIN messages question ON question.seq = asked.message_seq
                 WHERE asked.turn_id = COALESCE(doer.lead_id, doer.id) AND {rewound("question")})))"""


OPTED_OUT = "SELECT id FROM members WHERE group_id = :group AND opted_out = 1"
# These are for a query that has joined `provenance p`, with `Audience.params` bound.
RETIREMENTS = f"FROM retirements r WHERE r.provenance_seq = p.seq AND {_turn_counts('r.turn_id')}"
IS_ACTIVE = f"""{_turn_counts("p.turn_id")} AND NOT EXISTS (
    SELECT 1 FROM provenance_sources s JOIN messages source ON source.seq = s.message_seq
    WHERE s.provenance_seq = p.seq
    AND (source.hidden_by IS NOT NULL OR source.swipe <> s.swipe OR source.seq > :horizon))"""
IN_FORCE = f"{IS_ACTIVE} AND NOT EXISTS (SELECT 1 {RETIREMENTS})"
PERMITTED = f"""{visible("p", keeps_access=True)} AND NOT EXISTS (
    SELECT 1 FROM provenance_sources s WHERE s.provenance_seq = p.seq AND s.author_id IN ({OPTED_OUT}))"""
SHOWN = f"{PERMITTED} AND {IN_FORCE}"


@dataclass(frozen=True, slots=True)
class Provenance:
    """The origin of a remembered item or of a change: its conversation, author, time, source messages and turn."""

    conversation_id: str
    author: Member
    at: int
    sources: tuple[Message, ...] = ()  # of the same conversation
    turn_id: str | None = None


async def record_provenance(tx: Transaction, provenance: Provenance, *, keeps_access: bool = False) -> int:
    """Store a provenance and return its sequence number.

    Raises `Refusal` if the author has opted out, or if a source is no longer as it was read. An item that
    `keeps_access` never reaches anyone who cannot read its conversation now.
    """
    if not provenance.sources and await register_author(tx, provenance.author, provenance.at):
        raise Refusal("memory.opted_out")
    sharing = min([await _sharing_of(tx, source) for source in provenance.sources], default=SharingMode.OPEN)
    stamp = stamp_now(":conversation") if keeps_access else f"{sharing_now(':conversation')}, NULL"
    [(seq, stamped)] = await tx.fetch(
        f"""INSERT INTO provenance (group_id, conversation_id, sharing, access, author_id, turn_id, created_at)
            VALUES (:group, :conversation, {stamp}, :author, :turn, :at) RETURNING seq, sharing""",
        conversation=provenance.conversation_id,
        author=provenance.author.id,
        turn=provenance.turn_id,
        at=provenance.at,
    )
    if sharing < stamped:
        await limit_sharing(tx, seq, sharing)
    sources: list[tuple[str, int | None, int, int]] = [
        (each.author.id, each.seq, each.revision, each.swipe) for each in provenance.sources
    ]
    await tx.execute_many(
        """INSERT INTO provenance_sources (group_id, provenance_seq, author_id, message_seq, revision, swipe)
           VALUES (:group, :seq, :author, :message, :revision, :swipe)""",
        [
            {"seq": seq, "author": author_id, "message": message_seq, "revision": revision, "swipe": swipe}
            for author_id, message_seq, revision, swipe in sources or [(provenance.author.id, None, 0, 0)]
        ],
    )
    return int(seq)


async def add_source(tx: Transaction, seq: int, member: Member) -> None:
    """Make an item depend on one more member's consent, so that it is hidden and erased with their data."""
    await tx.execute(
        """INSERT INTO provenance_sources (group_id, provenance_seq, author_id, revision)
           VALUES (:group, :seq, :member, 0)""",
        seq=seq,
        member=member.id,
    )


async def limit_sharing(tx: Transaction, seq: int, sharing: SharingMode) -> None:
    await tx.execute(
        "UPDATE provenance SET sharing = :sharing WHERE group_id = :group AND seq = :seq AND sharing > :sharing",
        seq=seq,
        sharing=int(sharing),
    )


async def retire(tx: Transaction, seqs: Iterable[int], by: Provenance) -> None:
    """Mark items as removed. If a turn removes them, they come back when that turn is swiped away."""
    await tx.execute_many(
        """INSERT INTO retirements (group_id, provenance_seq, member_id, turn_id, retired_at)
           SELECT :group, seq, :member, :turn, :at FROM provenance WHERE group_id = :group AND seq = :seq""",
        [{"seq": seq, "member": by.author.id, "turn": by.turn_id, "at": by.at} for seq in seqs],
    )


async def remove(tx: Transaction, seqs: Iterable[int], by: Provenance) -> None:
    """Delete items. If a turn removes them they are only retired, since it may yet be swiped away."""
    if by.turn_id:
        await retire(tx, seqs, by)
    else:
        rows = [{"seq": seq} for seq in seqs]
        await tx.execute_many("DELETE FROM provenance WHERE group_id = :group AND seq = :seq", rows)


class ProvenanceCleanup(GroupRepository):
    """Deletes the remembered items that can never come back into force."""

    async def drop(self, retired_before: int) -> None:
        """Delete what was removed too long ago to come back, and what belongs to swipes of a deleted reply."""
        leftovers = f"""
            SELECT seq FROM provenance p WHERE group_id = :group AND (
                EXISTS (SELECT 1 {RETIREMENTS} AND r.retired_at < :before)
                OR EXISTS (SELECT 1 FROM turns WHERE id = p.turn_id AND is_withdrawn = 1 AND message_seq IS NULL))"""
        params = {"before": retired_before, **OPERATOR.params}
        if await self._db.fetch(f"{leftovers} LIMIT 1", **params):
            await self._db.write_cached(
                lambda tx: tx.execute(f"DELETE FROM provenance WHERE seq IN ({leftovers})", **params)
            )


async def _sharing_of(tx: Transaction, source: Message) -> SharingMode:
    rows = await tx.fetch(
        f"""SELECT sharing FROM messages m
            WHERE group_id = :group AND seq = :seq AND revision = :revision AND swipe = :swipe AND hidden_by IS NULL
            AND {consented("m")}""",
        swipe=source.swipe,
        seq=source.seq,
        revision=source.revision,
    )
    if not rows:
        raise Refusal("memory.source_changed")
    return SharingMode(rows[0][0])
