"""Stores the rewards and corrections that members have given to personas."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from repositories.audience.predicate import Audience, reached
from repositories.audience.resolver import AudienceResolver
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.provenance import SHOWN, Provenance, record_provenance, remove
from repositories.records import Member

MOST_OF_A_PERSONA, MOST_OF_A_MEMBER = 20, 5


class FeedbackKind(StrEnum):
    """Whether feedback encourages a persona's behaviour or corrects it."""

    REWARD = "reward"
    CORRECTION = "correction"


@dataclass(frozen=True, slots=True)
class PersonaFeedback:
    """One reward or correction, with its reason and the member who gave it."""

    id: int
    persona_id: str
    kind: FeedbackKind
    reason: str
    giver: Member
    at: int


class PersonaFeedbackRepository(GroupRepository):
    """Keeps the latest feedback for each persona, under the audience rule."""

    async def shown(self, audience: Audience) -> Sequence[PersonaFeedback]:
        """Return the feedback on all personas that the audience may see, newest first."""
        return await self._db.cached(("conditioning", audience), lambda: self._db.read(lambda tx: _load(tx, audience)))

    async def add(self, persona_id: str, kind: FeedbackKind, reason: str, provenance: Provenance) -> None:
        """Add feedback, removing the oldest beyond the limits. None that more people can see is removed."""
        audience = await AudienceResolver(self._db).of(provenance.conversation_id)

        async def work(tx: Transaction) -> None:
            await tx.execute(
                """INSERT INTO conditioning (provenance_seq, group_id, persona_id, kind, reason)
                   VALUES (:seq, :group, :persona, :kind, :reason)""",
                seq=await record_provenance(tx, provenance, keeps_access=True),
                persona=persona_id,
                kind=kind,
                reason=reason,
            )
            rivals = [
                each
                for each in await _load(tx, audience, reached("p.conversation_id"))
                if each.persona_id == persona_id
            ]
            own_oldest = [each for each in rivals if each.giver.id == provenance.author.id][MOST_OF_A_MEMBER:]
            oldest = [each for each in rivals if each not in own_oldest][MOST_OF_A_PERSONA:]
            await remove(tx, (each.id for each in own_oldest + oldest), provenance)

        await self._db.write_cached(work)

    async def remove(self, feedback: PersonaFeedback) -> None:
        sql = "DELETE FROM provenance WHERE group_id = :group AND seq = :seq"
        await self._db.write_cached(lambda tx: tx.execute(sql, seq=feedback.id))


async def _load(tx: Transaction, audience: Audience, condition: str = "1 = 1") -> list[PersonaFeedback]:
    rows = await tx.fetch(
        f"""SELECT p.seq, c.persona_id, c.kind, c.reason, m.id, m.name, p.created_at
            FROM conditioning c JOIN provenance p ON p.seq = c.provenance_seq
            JOIN members m ON m.group_id = p.group_id AND m.id = p.author_id
            WHERE c.group_id = :group AND {SHOWN} AND {condition} ORDER BY p.seq DESC""",
        **audience.params,
    )
    return [
        PersonaFeedback(seq, persona_id, FeedbackKind(kind), reason, Member(member_id, name), at)
        for seq, persona_id, kind, reason, member_id, name, at in rows
    ]
