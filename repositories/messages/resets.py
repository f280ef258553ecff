"""Stores resets, which take a conversation's past out of the model's view."""

from collections.abc import Iterable

import orjson

from locales import Refusal
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.memory.scenes import end_scene, release_working_memory
from repositories.memory.story import BEGINNING
from repositories.messages.queries import HERE
from repositories.records import Role, TimelinePosition

THIS_CONVERSATION = "group_id = :group AND id = :conversation"
IN_FORCE = f"{HERE} AND is_undone = 0 AND rewound_by IS NULL"
SET_WINDOW = f"UPDATE conversations SET window_at = :sent_at, window_seq = :seq WHERE {THIS_CONVERSATION}"
SET_FLOOR = """INSERT INTO recap_floors (group_id, conversation_id, sent_at, seq)
               VALUES (:group, :conversation, :sent_at, :seq)
               ON CONFLICT (group_id, conversation_id) DO UPDATE SET sent_at = :sent_at, seq = :seq"""
RECORD = f"""
    INSERT INTO resets (group_id, conversation_id, number, role, window_at, window_seq, floor_at, floor_seq,
                        ended_scene, left_out_scenes)
    SELECT :group, :conversation, (SELECT COALESCE(MAX(number), 0) + 1 FROM resets WHERE {HERE}), :role,
           c.window_at, c.window_seq, COALESCE(f.sent_at, 0), COALESCE(f.seq, 0), :ended, :left_out
    FROM conversations c LEFT JOIN recap_floors f ON f.group_id = c.group_id AND f.conversation_id = c.id
    WHERE c.group_id = :group AND c.id = :conversation RETURNING number"""


class ResetRepository(GroupRepository):
    """Applies `/reset`, and records what it changed so that it can be undone."""

    async def add(self, conversation_id: str, last: TimelinePosition, role: Role) -> int:
        """End the scene at `last`, and leave all up to there out of the window and the recaps. Return its number."""
        here = {"conversation": conversation_id}

        async def work(tx: Transaction) -> int:
            ended = await end_scene(tx, conversation_id, last)
            await release_working_memory(tx, conversation_id)
            scenes = await tx.fetch(
                f"""UPDATE scenes SET is_included = 0
                    WHERE {HERE} AND ended_at IS NOT NULL AND is_included = 1 AND rewound_by IS NULL RETURNING id""",
                **here,
            )
            left_out = orjson.dumps([scene_id for (scene_id,) in scenes]).decode()
            [(number,)] = await tx.fetch(RECORD, role=role, ended=ended, left_out=left_out, **here)
            await tx.execute(f"{SET_WINDOW} AND (window_at, window_seq) < (:sent_at, :seq)", **here, **last._asdict())
            await tx.execute(SET_FLOOR, **here, **last._asdict())
            return int(number)

        return await self._db.write_cached(work)

    async def undo(self, conversation_id: str, number: int, role: Role) -> None:
        """Undo this reset and all later ones. Raises `Refusal` if it is not in force, or `role` is too low."""
        here = {"conversation": conversation_id}

        async def work(tx: Transaction) -> None:
            in_force = await tx.fetch(
                f"""SELECT number, role, window_at, window_seq, floor_at, floor_seq, ended_scene, left_out_scenes
                    FROM resets WHERE {IN_FORCE} ORDER BY number DESC""",
                **here,
            )
            numbers = [each[0] for each in in_force]
            if number not in numbers:
                raise Refusal("commands.reset.not_in_force")
            undone = in_force[: numbers.index(number) + 1]
            await tx.execute(
                f"UPDATE resets SET is_undone = 1 WHERE {IN_FORCE} AND number >= :first", first=number, **here
            )
            for _, needed, window_at, window_seq, floor_at, floor_seq, ended, left_out in undone:
                if role < needed:
                    raise Refusal("commands.reset.by_an_admin")
                await tx.execute(SET_WINDOW, sent_at=window_at, seq=window_seq, **here)
                await tx.execute(SET_FLOOR, sent_at=floor_at, seq=floor_seq, **here)
                await tx.execute(f"UPDATE scenes SET is_hidden = 1 WHERE {HERE} AND id = :id", id=ended, **here)
                await include_scenes(tx, orjson.loads(left_out), True)

        await self._db.write_cached(work)


async def suspend_resets(
    tx: Transaction, conversation_id: str, after: TimelinePosition, rewind_id: str, role: Role
) -> tuple[TimelinePosition, list[str]]:
    """Suspend the resets that a rewind goes back past. Raises `Refusal` if `role` could not undo one of them.

    Returns where the floor was before them, and the scenes that they had left out, which are now included again.
    """
    here, left_out = {"conversation": conversation_id}, list[str]()
    floors = await tx.fetch(f"SELECT sent_at, seq FROM recap_floors WHERE {HERE}", **here)
    floor = TimelinePosition(*floors[0]) if floors else BEGINNING
    for number, needed, floor_at, floor_seq, scenes in await tx.fetch(
        f"SELECT number, role, floor_at, floor_seq, left_out_scenes FROM resets WHERE {IN_FORCE} ORDER BY number DESC",
        **here,
    ):
        if floor <= after:
            break
        if role < needed:
            raise Refusal("commands.reset.by_an_admin")
        sql = f"UPDATE resets SET rewound_by = :id WHERE {HERE} AND number = :number"
        await tx.execute(sql, id=rewind_id, number=number, **here)
        floor = TimelinePosition(floor_at, floor_seq)
        left_out += orjson.loads(scenes)
    await include_scenes(tx, left_out, True)
    return floor if floor <= after else BEGINNING, left_out  # an archive has the floor, but not its resets


async def include_scenes(tx: Transaction, scene_ids: Iterable[str], is_included: bool) -> None:
    await tx.execute_many(
        "UPDATE scenes SET is_included = :flag WHERE group_id = :group AND id = :id",
        [{"id": scene_id, "flag": int(is_included)} for scene_id in scene_ids],
    )
