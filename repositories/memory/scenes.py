"""Stores scenes: the stretches of a timeline between two breaks."""

import secrets
from collections.abc import Iterable
from typing import Literal, NamedTuple

from locales import Refusal
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.memory.story import BEGINNING, IN_STRETCH, NO_END, Scene, TimelineStretch
from repositories.messages.queries import HEARD_LIVE, HERE, SELECT_MESSAGES, register_author, to_message
from repositories.provenance import OPTED_OUT
from repositories.records import Member, Message, TimelinePosition

NO_SCENE = ""
IS_OPEN = "ended_at IS NULL AND rewound_by IS NULL"
OPEN_SCENE = f"COALESCE((SELECT id FROM scenes WHERE {HERE} AND {IS_OPEN}), '{NO_SCENE}')"
MESSAGES_IN_STRETCH = f"{SELECT_MESSAGES} WHERE m.{HERE} AND {IN_STRETCH}"
SceneFlag = Literal["is_hidden", "is_collapsed", "is_included"]


class NewSceneName(NamedTuple):
    """A name to give a scene, with the member who chose it and when."""

    name: str
    by: Member
    at: int


async def open_scene(tx: Transaction, conversation_id: str, scene_id: str, now: int) -> None:
    """Open a scene in the conversation, unless one is open already."""
    await tx.execute(
        """INSERT INTO scenes (group_id, id, conversation_id, opened_at) VALUES (:group, :id, :conversation, :now)
           ON CONFLICT DO NOTHING""",
        id=scene_id,
        conversation=conversation_id,
        now=now,
    )


async def load_scenes(tx: Transaction, conversation_id: str) -> list[Scene]:
    """Load the scenes in order. What follows the last break is always a scene, even before a turn has opened it."""
    rows = await tx.fetch(
        f"""SELECT id, ended_at, end_seq, CASE WHEN named_by IN ({OPTED_OUT}) THEN '' ELSE name END,
                   is_hidden, is_collapsed, is_included
            FROM scenes WHERE {HERE} AND rewound_by IS NULL ORDER BY ended_at IS NULL, ended_at, end_seq""",
        conversation=conversation_id,
    )
    scenes, after = [], BEGINNING
    for number, (scene_id, ended_at, end_seq, name, *flags) in enumerate(rows, 1):
        end = NO_END if ended_at is None else TimelinePosition(ended_at, end_seq)
        scenes.append(scene := Scene(scene_id, number, TimelineStretch(after, end), name, *map(bool, flags)))
        after = after if scene.is_hidden else end
    if not scenes or not scenes[-1].is_open:
        scenes.append(Scene(NO_SCENE, len(scenes) + 1, TimelineStretch(after, NO_END)))
    return scenes


class SceneRepository(GroupRepository):
    """Ends, names and flags scenes, reads their messages, and records the search for breaks."""

    async def end(self, conversation_id: str, last: TimelinePosition, new_name: NewSceneName | None = None) -> bool:
        """End the open scene at this message. False if it has no message up to there."""

        async def work(tx: Transaction) -> bool:
            if (scene_id := await end_scene(tx, conversation_id, last)) and new_name:
                await _name(tx, scene_id, new_name)
            return bool(scene_id)

        return await self._db.write_cached(work, retracts=False)

    async def rename(self, conversation_id: str, scene: Scene, new_name: NewSceneName) -> None:
        async def work(tx: Transaction) -> None:
            await _name(tx, await _stored_id(tx, conversation_id, scene, new_name.at), new_name)

        await self._db.write_cached(work)

    async def change(self, conversation_id: str, scene: Scene, attribute: SceneFlag, value: bool, now: int) -> None:
        async def work(tx: Transaction) -> None:
            sql = f"UPDATE scenes SET {attribute} = :value WHERE group_id = :group AND id = :id"
            await tx.execute(sql, id=await _stored_id(tx, conversation_id, scene, now), value=int(value))
            if attribute == "is_hidden" and value:
                scenes = await load_scenes(tx, conversation_id)
                joined = next(each for each in scenes[scene.number :] if not each.is_hidden)
                await tx.execute(
                    f"""DELETE FROM break_checks
                        WHERE message_seq IN (SELECT seq FROM messages m WHERE {HERE} AND {IN_STRETCH})""",
                    conversation=conversation_id,
                    **joined.stretch.params,
                )

        await self._db.write_cached(work)

    async def messages(
        self, conversation_id: str, stretch: TimelineStretch, limit: int, *, with_imported: bool = True
    ) -> list[Message]:
        """Return the first messages of a stretch."""
        rows = await self._db.fetch(
            f"""{MESSAGES_IN_STRETCH} AND (:with_imported = 1 OR {HEARD_LIVE})
                ORDER BY m.sent_at, m.seq LIMIT :limit""",
            conversation=conversation_id,
            with_imported=int(with_imported),
            limit=limit,
            **stretch.params,
        )
        return [to_message(row) for row in rows]

    async def last_messages(self, conversation_id: str, stretch: TimelineStretch, limit: int) -> list[Message]:
        """Return the last messages of a stretch, oldest first."""
        rows = await self._db.fetch(
            f"{MESSAGES_IN_STRETCH} ORDER BY m.sent_at DESC, m.seq DESC LIMIT :limit",
            conversation=conversation_id,
            limit=limit,
            **stretch.params,
        )
        return [to_message(row) for row in reversed(rows)]

    async def checked(self, conversation_id: str, stretch: TimelineStretch) -> set[int]:
        """The sequence numbers of the messages that the model has searched for a break."""
        rows = await self._db.fetch(
            f"""SELECT seq FROM messages m JOIN break_checks c ON c.message_seq = m.seq
                WHERE m.{HERE} AND {IN_STRETCH}""",
            conversation=conversation_id,
            **stretch.params,
        )
        return {seq for (seq,) in rows}

    async def record_check(self, read: Iterable[Message], checked: Iterable[Message], last: Message | None) -> bool:
        """Mark messages as checked, and end the scene at `last`. False, and neither, if what was read has changed."""
        sources, marks = tuple(read), [{"seq": message.seq} for message in checked]
        conversation_id, seqs = sources[0].conversation_id, {message.seq for message in sources}
        stretch = TimelineStretch(TimelinePosition(sources[0].sent_at, sources[0].seq - 1), sources[-1].position)

        async def work(tx: Transaction) -> bool:
            rows = await tx.fetch(MESSAGES_IN_STRETCH, conversation=conversation_id, **stretch.params)
            now = {(each.seq, each.revision, each.swipe) for each in map(to_message, rows) if each.seq in seqs}
            if now != {(each.seq, each.revision, each.swipe) for each in sources}:
                return False
            await tx.execute_many(
                "INSERT INTO break_checks (message_seq, group_id) VALUES (:seq, :group) ON CONFLICT DO NOTHING", marks
            )
            return not last or bool(await end_scene(tx, conversation_id, last.position))

        return await (self._db.write_cached(work, retracts=False) if last else self._db.write(work))


async def end_scene(tx: Transaction, conversation_id: str, last: TimelinePosition) -> str | None:
    """End the open scene at `last`, and return its id. None if it has no message up to there."""
    scenes = await load_scenes(tx, conversation_id)
    stretch = TimelineStretch(scenes[-1].stretch.after, last)
    if not await tx.fetch(f"{MESSAGES_IN_STRETCH} LIMIT 1", conversation=conversation_id, **stretch.params):
        return None
    await open_scene(tx, conversation_id, secrets.token_hex(8), last.sent_at)
    await release_working_memory(tx, conversation_id)
    # A hidden break may be in this very place. It then counts again.
    params = {"conversation": conversation_id, **last._asdict()}
    [(scene_id,)] = await tx.fetch(
        f"""UPDATE scenes SET is_hidden = 0
            WHERE {HERE} AND ended_at = :sent_at AND end_seq = :seq AND rewound_by IS NULL RETURNING id""",
        **params,
    ) or await tx.fetch(
        f"UPDATE scenes SET ended_at = :sent_at, end_seq = :seq WHERE {HERE} AND {IS_OPEN} RETURNING id",
        **params,
    )
    return str(scene_id)


async def _stored_id(tx: Transaction, conversation_id: str, scene: Scene, now: int) -> str:
    """Return the id of a scene's row, creating it if the open scene has none yet."""
    if not scene.is_open:
        return scene.id
    await open_scene(tx, conversation_id, secrets.token_hex(8), now)
    [(scene_id,)] = await tx.fetch(f"SELECT {OPEN_SCENE}", conversation=conversation_id)
    return str(scene_id)


async def _name(tx: Transaction, scene_id: str, new_name: NewSceneName) -> None:
    """Name a scene. Raises `Refusal` if the member has opted out."""
    if await register_author(tx, new_name.by, new_name.at):
        raise Refusal("memory.opted_out")
    sql = "UPDATE scenes SET name = :name, named_by = :member WHERE group_id = :group AND id = :id"
    await tx.execute(sql, id=scene_id, name=new_name.name, member=new_name.by.id)


async def release_working_memory(tx: Transaction, conversation_id: str) -> None:
    """Turn the open scene's working memory into the conversation's fallback."""
    sql = f"UPDATE working_parts SET scene_id = '{NO_SCENE}' WHERE {HERE} AND scene_id = {OPEN_SCENE}"
    await tx.execute(sql, conversation=conversation_id)
