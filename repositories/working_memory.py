"""Named parts of scratch state, held by a conversation's open scene or, as a fallback, by the conversation."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from locales import Refusal
from repositories.audience import Audience
from repositories.database import Transaction
from repositories.messages import HERE
from repositories.provenance import SHOWN, Provenance, record_provenance
from repositories.scenes import NO_SCENE, OPEN_SCENE
from repositories.scope import GroupRepository

IN_REACH = f"scene_id IN ('{NO_SCENE}', {OPEN_SCENE})"
DELETE_PART = f"""DELETE FROM provenance WHERE seq IN (
                      SELECT provenance_seq FROM working_parts WHERE {HERE} AND part = :part AND {IN_REACH})"""
DOUBLED = f"""FROM working_parts scene JOIN working_parts fallback USING (group_id, conversation_id, part)
              WHERE group_id = :group AND scene.scene_id <> '{NO_SCENE}' AND fallback.scene_id = '{NO_SCENE}'"""


class DoubledPart(NamedTuple):
    conversation_id: str
    part: str


class WorkingMemory(GroupRepository):
    async def load(self, conversation_id: str) -> Mapping[str, str]:
        """The one resolver: part by part, the open scene's record, or else the fallback."""
        key = ("working_memory", conversation_id)
        return await self._db.cached(key, lambda: self._db.read(lambda tx: _resolve(tx, conversation_id)))

    async def save(self, part: str, value: str, provenance: Provenance, longest: int) -> None:
        """Saving in a scene deletes the part's fallback."""
        params = {"conversation": provenance.conversation_id, "part": part}

        async def work(tx: Transaction) -> None:
            parts = {**await _resolve(tx, provenance.conversation_id), part: value}
            if (length := sum(map(len, (*parts, *parts.values())))) > longest:
                raise Refusal("memory.working_memory_full", length=length, limit=longest)
            await tx.execute(DELETE_PART, **params)
            await tx.execute(
                f"""INSERT INTO working_parts (provenance_seq, group_id, conversation_id, scene_id, part, value)
                    VALUES (:seq, :group, :conversation, {OPEN_SCENE}, :part, :value)""",
                seq=await record_provenance(tx, provenance),
                value=value,
                **params,
            )

        await self._db.write_cached(work)

    async def clear(self, conversation_id: str, part: str) -> bool:
        return (
            await self._db.write_cached(lambda tx: tx.execute(DELETE_PART, conversation=conversation_id, part=part)) > 0
        )

    async def doubled(self) -> list[DoubledPart]:
        """The parts that have both records, which saving never leaves behind."""
        return [DoubledPart(*row) for row in await self._db.fetch(f"SELECT conversation_id, part {DOUBLED}")]

    async def repair(self, keep: Literal["scene", "fallback"]) -> None:
        dropped = "fallback" if keep == "scene" else "scene"
        sql = f"DELETE FROM provenance WHERE seq IN (SELECT {dropped}.provenance_seq {DOUBLED})"
        await self._db.write_cached(lambda tx: tx.execute(sql))


async def _resolve(tx: Transaction, conversation_id: str) -> dict[str, str]:
    rows = await tx.fetch(
        f"""SELECT part, value FROM working_parts w JOIN provenance p ON p.seq = w.provenance_seq
            WHERE w.group_id = :group AND w.conversation_id = :conversation AND {IN_REACH} AND {SHOWN}
            ORDER BY part, scene_id""",  # the fallback's empty id sorts first, so the scene's record overwrites it
        conversation=conversation_id,
        **Audience(conversation_id).params,
    )
    return dict(rows)
