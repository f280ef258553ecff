"""Stores named parts of scratch state, held by a conversation's open scene or, as a fallback, by the conversation."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from locales import Refusal
from repositories.audience.predicate import OPERATOR, Audience
from repositories.audience.resolver import AudienceResolver
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.memory.scenes import NO_SCENE, OPEN_SCENE
from repositories.messages.queries import HERE
from repositories.provenance import IN_FORCE, SHOWN, Provenance, record_provenance, remove

IN_REACH = f"scene_id IN ('{NO_SCENE}', {OPEN_SCENE})"
CURRENT_PARTS = f"""SELECT w.* FROM working_parts w JOIN provenance p ON p.seq = w.provenance_seq
                    WHERE w.group_id = :group AND {IN_FORCE}"""
DUPLICATES = f"""FROM ({CURRENT_PARTS}) scene JOIN ({CURRENT_PARTS}) fallback USING (conversation_id, part)
              WHERE scene.scene_id <> '{NO_SCENE}' AND fallback.scene_id = '{NO_SCENE}'"""


class DuplicateWorkingMemoryPart(NamedTuple):
    """A part that is stored both for a scene and as the fallback, as `kith doctor` reports it."""

    conversation_id: str
    part: str


class WorkingMemoryRepository(GroupRepository):
    """Loads, saves and clears the parts of working memory, and repairs those that are stored twice."""

    async def load(self, audience: Audience, conversation_id: str | None = None) -> Mapping[str, str]:
        """Return each part's value: that of the open scene, or else the fallback.

        It is that of the audience's own conversation, unless another is named.
        """
        key = ("working_memory", audience, conversation_id)
        return await self._db.cached(key, lambda: self._db.read(lambda tx: _resolve(tx, audience, conversation_id)))

    async def save(self, part: str, value: str, provenance: Provenance, longest: int) -> None:
        """Store a part. Saving it in a scene deletes its fallback."""
        audience = await AudienceResolver(self._db).of(provenance.conversation_id)

        async def work(tx: Transaction) -> None:
            parts = {**await _resolve(tx, audience), part: value}
            if (length := sum(map(len, (*parts, *parts.values())))) > longest:
                raise Refusal("memory.working_memory_full", length=length, limit=longest)
            await _clear(tx, part, provenance)
            await tx.execute(
                f"""INSERT INTO working_parts (provenance_seq, group_id, conversation_id, scene_id, part, value)
                    VALUES (:seq, :group, :conversation, {OPEN_SCENE}, :part, :value)""",
                seq=await record_provenance(tx, provenance, keeps_access=not provenance.sources),
                value=value,
                conversation=provenance.conversation_id,
                part=part,
            )

        await self._db.write_cached(work, retracts=not provenance.turn_id)

    async def clear(self, part: str, by: Provenance) -> bool:
        return await self._db.write_cached(lambda tx: _clear(tx, part, by))

    async def duplicates(self) -> list[DuplicateWorkingMemoryPart]:
        """The parts that have both records, which saving never leaves behind."""
        rows = await self._db.fetch(f"SELECT conversation_id, part {DUPLICATES}", **OPERATOR.params)
        return [DuplicateWorkingMemoryPart(*row) for row in rows]

    async def repair(self, keep: Literal["scene", "fallback"]) -> None:
        dropped = "fallback" if keep == "scene" else "scene"
        sql = f"DELETE FROM provenance WHERE seq IN (SELECT {dropped}.provenance_seq {DUPLICATES})"
        await self._db.write_cached(lambda tx: tx.execute(sql, **OPERATOR.params))


async def _clear(tx: Transaction, part: str, by: Provenance) -> bool:
    records = await tx.fetch(
        f"SELECT provenance_seq FROM ({CURRENT_PARTS}) current WHERE {HERE} AND part = :part AND {IN_REACH}",
        conversation=by.conversation_id,
        part=part,
        **OPERATOR.params,
    )
    await remove(tx, (seq for (seq,) in records), by)
    return bool(records)


async def _resolve(tx: Transaction, audience: Audience, conversation_id: str | None = None) -> dict[str, str]:
    rows = await tx.fetch(
        f"""SELECT part, value FROM working_parts w JOIN provenance p ON p.seq = w.provenance_seq
            WHERE w.group_id = :group AND w.conversation_id = :conversation AND {IN_REACH} AND {SHOWN}
            ORDER BY part, scene_id, p.seq""",  # the fallback's empty id sorts first, so the scene's overwrites it
        conversation=conversation_id or audience.conversation_id,
        **audience.params,
    )
    return dict(rows)
