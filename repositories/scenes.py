"""Scenes: the stretches of a timeline between two breaks."""

from repositories.database import Transaction
from repositories.messages import HERE
from repositories.scope import GroupRepository

NO_SCENE = ""
OPEN_SCENE = f"COALESCE((SELECT id FROM scenes WHERE {HERE} AND ended_at IS NULL), '{NO_SCENE}')"


async def open_scene(tx: Transaction, conversation_id: str, scene_id: str, now: int) -> None:
    """Unless one is open already."""
    await tx.execute(
        """INSERT INTO scenes (group_id, id, conversation_id, opened_at) VALUES (:group, :id, :conversation, :now)
           ON CONFLICT DO NOTHING""",
        id=scene_id,
        conversation=conversation_id,
        now=now,
    )


class Scenes(GroupRepository):
    async def end(self, conversation_id: str, now: int) -> None:
        """End the open scene, if there is one. Its working memory becomes the conversation's fallback."""

        async def work(tx: Transaction) -> None:
            for (scene_id,) in await tx.fetch(
                f"UPDATE scenes SET ended_at = :now WHERE {HERE} AND ended_at IS NULL RETURNING id",
                conversation=conversation_id,
                now=now,
            ):
                params = {"conversation": conversation_id, "scene": scene_id, "fallback": NO_SCENE}
                await tx.execute(
                    f"UPDATE working_parts SET scene_id = :fallback WHERE {HERE} AND scene_id = :scene", **params
                )

        await self._db.write_cached(work)
