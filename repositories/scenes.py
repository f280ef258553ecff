"""Scenes: the stretches of a timeline between two breaks."""

import secrets
from collections.abc import Iterable
from typing import Literal

from repositories.database import Transaction
from repositories.messages import HERE, SELECT_MESSAGES, to_message
from repositories.records import IMPORTED, Message, Position
from repositories.scope import GroupRepository
from repositories.story import BEGINNING, IN_STRETCH, NO_END, Scene, Stretch

NO_SCENE = ""
OPEN_SCENE = f"COALESCE((SELECT id FROM scenes WHERE {HERE} AND ended_at IS NULL), '{NO_SCENE}')"
MESSAGES_IN_STRETCH = f"{SELECT_MESSAGES} WHERE m.{HERE} AND {IN_STRETCH}"
Attribute = Literal["name", "is_hidden", "is_collapsed", "is_included"]


async def open_scene(tx: Transaction, conversation_id: str, scene_id: str, now: int) -> None:
    """Unless one is open already."""
    await tx.execute(
        """INSERT INTO scenes (group_id, id, conversation_id, opened_at) VALUES (:group, :id, :conversation, :now)
           ON CONFLICT DO NOTHING""",
        id=scene_id,
        conversation=conversation_id,
        now=now,
    )


async def load_scenes(tx: Transaction, conversation_id: str) -> list[Scene]:
    """In order. What follows the last break is always a scene, even before a turn has opened it."""
    rows = await tx.fetch(
        f"""SELECT id, ended_at, end_seq, name, is_hidden, is_collapsed, is_included FROM scenes WHERE {HERE}
            ORDER BY ended_at IS NULL, ended_at, end_seq""",
        conversation=conversation_id,
    )
    scenes, after = [], BEGINNING
    for number, (scene_id, ended_at, end_seq, name, *flags) in enumerate(rows, 1):
        end = NO_END if ended_at is None else Position(ended_at, end_seq)
        scenes.append(scene := Scene(scene_id, number, Stretch(after, end), name, *map(bool, flags)))
        after = after if scene.is_hidden else end
    if not scenes or not scenes[-1].is_open:
        scenes.append(Scene(NO_SCENE, len(scenes) + 1, Stretch(after, NO_END)))
    return scenes


class Scenes(GroupRepository):
    async def end(self, conversation_id: str, last: Position, name: str = "") -> bool:
        """End the open scene at this message. False if it has no message up to there."""
        return await self._db.write_cached(lambda tx: _end(tx, conversation_id, last, name))

    async def start_afresh(self, conversation_id: str, last: Position) -> None:
        """End the open scene, and leave all scenes so far out of the running recap."""

        async def work(tx: Transaction) -> None:
            await _end(tx, conversation_id, last, "")
            await _release_working_memory(tx, conversation_id)
            sql = f"UPDATE scenes SET is_included = 0 WHERE {HERE} AND ended_at IS NOT NULL"
            await tx.execute(sql, conversation=conversation_id)

        await self._db.write_cached(work)

    async def change(self, conversation_id: str, scene: Scene, attribute: Attribute, value: object, now: int) -> None:
        new_id = secrets.token_hex(8)

        async def work(tx: Transaction) -> None:
            if scene.is_open:
                await open_scene(tx, conversation_id, new_id, now)
            which = "ended_at IS NULL" if scene.is_open else "id = :id"
            sql = f"UPDATE scenes SET {attribute} = :value WHERE {HERE} AND {which}"
            await tx.execute(sql, conversation=conversation_id, id=scene.id, value=value)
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
        self, conversation_id: str, stretch: Stretch, limit: int, *, with_imported: bool = True
    ) -> list[Message]:
        """The first of a stretch."""
        rows = await self._db.fetch(
            f"""{MESSAGES_IN_STRETCH} AND (:with_imported = 1 OR m.rule <> '{IMPORTED}')
                ORDER BY m.sent_at, m.seq LIMIT :limit""",
            conversation=conversation_id,
            with_imported=int(with_imported),
            limit=limit,
            **stretch.params,
        )
        return [to_message(row) for row in rows]

    async def last_messages(self, conversation_id: str, stretch: Stretch, limit: int) -> list[Message]:
        """Oldest first."""
        rows = await self._db.fetch(
            f"{MESSAGES_IN_STRETCH} ORDER BY m.sent_at DESC, m.seq DESC LIMIT :limit",
            conversation=conversation_id,
            limit=limit,
            **stretch.params,
        )
        return [to_message(row) for row in reversed(rows)]

    async def checked(self, conversation_id: str, stretch: Stretch) -> set[int]:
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
        stretch = Stretch(Position(sources[0].sent_at, sources[0].seq - 1), sources[-1].position)

        async def work(tx: Transaction) -> bool:
            rows = await tx.fetch(MESSAGES_IN_STRETCH, conversation=conversation_id, **stretch.params)
            now = {(each.seq, each.revision, each.swipe) for each in map(to_message, rows) if each.seq in seqs}
            if now != {(each.seq, each.revision, each.swipe) for each in sources}:
                return False
            await tx.execute_many(
                "INSERT INTO break_checks (message_seq, group_id) VALUES (:seq, :group) ON CONFLICT DO NOTHING", marks
            )
            return not last or await _end(tx, conversation_id, last.position, "")

        return await (self._db.write_cached if last else self._db.write)(work)


async def _end(tx: Transaction, conversation_id: str, last: Position, name: str) -> bool:
    scenes = await load_scenes(tx, conversation_id)
    stretch = Stretch(scenes[-1].stretch.after, last)
    if not await tx.fetch(f"{MESSAGES_IN_STRETCH} LIMIT 1", conversation=conversation_id, **stretch.params):
        return False
    await open_scene(tx, conversation_id, secrets.token_hex(8), last.sent_at)
    await _release_working_memory(tx, conversation_id)
    # A hidden break may be in this very place. It then counts again.
    is_restored = await tx.execute(
        f"""UPDATE scenes SET is_hidden = 0, name = COALESCE(NULLIF(:name, ''), name)
            WHERE {HERE} AND ended_at = :sent_at AND end_seq = :seq""",
        conversation=conversation_id,
        name=name,
        **last._asdict(),
    )
    if not is_restored:
        await tx.execute(
            f"""UPDATE scenes SET ended_at = :sent_at, end_seq = :seq, name = COALESCE(NULLIF(:name, ''), name)
                WHERE {HERE} AND ended_at IS NULL""",
            conversation=conversation_id,
            name=name,
            **last._asdict(),
        )
    return True


async def _release_working_memory(tx: Transaction, conversation_id: str) -> None:
    """The open scene's parts become the conversation's fallbacks."""
    sql = f"UPDATE working_parts SET scene_id = '{NO_SCENE}' WHERE {HERE} AND scene_id = {OPEN_SCENE}"
    await tx.execute(sql, conversation=conversation_id)
