"""Stores rewinds, which hide all that followed a message and can be undone.

A rewind marks messages in `hidden_by`, as a swipe does, so whatever was derived from them is inactive with nothing more
to write. Scene breaks, resets and other rewinds have no provenance, and are marked in `rewound_by`.
"""

import secrets
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from locales import Refusal
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.memory.scenes import IS_OPEN, release_working_memory
from repositories.memory.story import BEGINNING
from repositories.messages.queries import HERE, IN_CONTEXT, REWIND_PREFIX, SEQ_BY_PLATFORM_ID, rewound
from repositories.messages.resets import SET_FLOOR, SET_WINDOW, include_scenes, suspend_resets
from repositories.records import SELF_ID, TITLE, Role, TimelinePosition
from repositories.work.jobs import EXTRACTION_JOB

FOLLOWING = f"m.{HERE} AND (m.sent_at, m.seq) > (:sent_at, :seq) AND m.rule <> '{TITLE}'"
LATER_BREAKS = f"{HERE} AND rewound_by IS NULL AND (ended_at, end_seq) > (:sent_at, :seq)"
HIDDEN_BY_IT = "group_id = :group AND hidden_by = :id"
THE_MESSAGE = "SELECT 1 FROM messages WHERE group_id = :group AND seq = :seq"


class RewindExtent(NamedTuple):
    """How many messages and scene breaks follow a position."""

    messages: int
    breaks: int


@dataclass(frozen=True, slots=True)
class Rewind:
    """A rewind that is in force, with the number of messages that it hides."""

    id: str
    number: int
    role: Role  # the least that may undo it
    after: TimelinePosition
    since: int
    until: int
    rewound_by: str | None
    messages: int


@dataclass(frozen=True, slots=True)
class RewindRequest:
    """Says where and when a rewind or its undoing was asked for, and with which role."""

    conversation_id: str
    role: Role
    at: int
    last_said: TimelinePosition  # what people have said since stays, unless the bot has answered it already


class UndoneRewind(NamedTuple):
    """How many messages an undo has brought back, and the rewinds that now hide what had been played since."""

    restored: int
    set_aside: list[Rewind]


class RewindRepository(GroupRepository):
    """Rewinds a conversation, undoes that, and tells beforehand what either would hide."""

    async def in_force(self, conversation_id: str) -> list[Rewind]:
        """Return the rewinds that can be undone, newest first."""
        return await self._db.read(lambda tx: _in_force(tx, conversation_id))

    async def hides(self, conversation_id: str, platform_id: str) -> bool:
        sql = f"SELECT 1 FROM messages m WHERE m.seq IN ({SEQ_BY_PLATFORM_ID}) AND {rewound('m')}"
        return bool(await self._db.fetch(sql, conversation=conversation_id, id=platform_id))

    async def extent(self, conversation_id: str, after: TimelinePosition) -> RewindExtent:
        [counts] = await self._db.fetch(
            f"""SELECT (SELECT COUNT(*) FROM messages m WHERE {FOLLOWING} AND {IN_CONTEXT}),
                       (SELECT COUNT(*) FROM scenes WHERE {LATER_BREAKS} AND is_hidden = 0)""",
            conversation=conversation_id,
            **after._asdict(),
        )
        return RewindExtent(*counts)

    async def played_since(self, conversation_id: str, number: int, role: Role) -> int:
        """Count the messages that stand where an undo would put the hidden ones. Raises `Refusal` as `undo` does."""
        earliest, *_ = _undo_order(await self.in_force(conversation_id), number, role)
        return (await self.extent(conversation_id, earliest.after)).messages

    async def add(self, request: RewindRequest, after: TimelinePosition) -> Rewind:
        """Hide what follows a message. Call it under the channel lock. Raises `Refusal`."""

        async def work(tx: Transaction) -> Rewind:
            if await tx.fetch(f"{THE_MESSAGE} AND hidden_by IS NOT NULL", seq=after.seq):  # while it waited
                raise Refusal("commands.scene.rewind.hidden")
            if not (rewind := await _RewindTransaction(tx, request).hide(after)):
                raise Refusal("commands.scene.rewind.nothing")
            return rewind

        return await self._db.write_cached(work)

    async def undo(self, request: RewindRequest, number: int, *, keeps_later: bool) -> UndoneRewind:
        """Undo a rewind, and any that went back past it. Call it under the channel lock. Raises `Refusal`.

        Unless it `keeps_later` messages, a new rewind hides what has been played since, so that is not lost either.
        """

        async def work(tx: Transaction) -> UndoneRewind:
            steps, set_aside = _RewindTransaction(tx, request), []
            undone = _undo_order(await _in_force(tx, request.conversation_id), number, request.role)
            for rewind in undone:
                await _require_same_branch(tx, rewind)
                successor = None if keeps_later else await steps.hide(rewind.after, is_undoing=True)
                await steps.restore(rewind, successor)
                set_aside += [successor] if successor else []
            return UndoneRewind(sum(each.messages for each in undone), set_aside)

        return await self._db.write_cached(work)


@dataclass(frozen=True)
class _RewindTransaction:
    """Hides and restores a stretch of one conversation within one transaction."""

    tx: Transaction
    request: RewindRequest

    @property
    def _here(self) -> dict[str, object]:
        return {"conversation": self.request.conversation_id}

    async def hide(self, after: TimelinePosition, *, is_undoing: bool = False) -> Rewind | None:
        """Put the conversation back to how it stood at `after`. None if no message follows."""
        tx, request, rewind_id = self.tx, self.request, REWIND_PREFIX + secrets.token_hex(8)
        params = {"id": rewind_id, **self._here, **after._asdict()}
        through = await self._last_to_hide(after)
        if not await tx.execute(
            f"""UPDATE messages SET hidden_by = :id WHERE seq IN (
                    SELECT seq FROM messages m WHERE {FOLLOWING} AND m.hidden_by IS NULL
                    AND (m.sent_at, m.seq) <= (:through_at, :through_seq))""",
            through_at=through.sent_at,
            through_seq=through.seq,
            **params,
        ):
            return None
        [(first_at,)] = await tx.fetch(f"SELECT MIN(sent_at) FROM messages WHERE {HIDDEN_BY_IT}", id=rewind_id)
        window, floor = await self._window_and_floor()
        earlier_floor, left_out = await suspend_resets(tx, request.conversation_id, after, rewind_id, request.role)
        await tx.execute(
            f"""UPDATE rewinds SET rewound_by = :id
                WHERE {HERE} AND is_undone = 0 AND rewound_by IS NULL AND (after_at, after_seq) > (:sent_at, :seq)""",
            **params,
        )
        await tx.execute(
            f"""INSERT INTO rewinds (group_id, id, conversation_id, number, role, after_at, after_seq, since, until,
                                     window_at, window_seq, floor_at, floor_seq, left_out_scenes, unextracted_seq)
                VALUES (:group, :id, :conversation, (SELECT COALESCE(MAX(number), 0) + 1 FROM rewinds WHERE {HERE}),
                        :role, :sent_at, :seq, :since, :until, :window_at, :window_seq, :floor_at, :floor_seq,
                        :left_out, (SELECT after_seq FROM jobs WHERE {HERE} AND kind = '{EXTRACTION_JOB}'))""",
            role=request.role,
            since=first_at if is_undoing else after.sent_at,  # the time before that belongs to what comes back
            until=max(request.at, through.sent_at),
            window_at=window.sent_at,
            window_seq=window.seq,
            floor_at=floor.sent_at,
            floor_seq=floor.seq,
            left_out=orjson.dumps(left_out).decode(),
            **params,
        )
        if await tx.execute(f"UPDATE scenes SET rewound_by = :id WHERE {LATER_BREAKS}", **params):
            await self._put_open_scene_away(rewind_id)
        await self._set_window_and_floor(max(min(window, await self._window_at(after)), earlier_floor), earlier_floor)
        return next(each for each in await _in_force(tx, request.conversation_id) if each.id == rewind_id)

    async def restore(self, rewind: Rewind, successor: Rewind | None) -> None:
        """Bring back what a rewind hides. `successor` is the one that has just hidden what was played since."""
        tx, params = self.tx, {"id": rewind.id, **self._here}
        [(*edges, left_out, unextracted_seq)] = await tx.fetch(
            """UPDATE rewinds SET is_undone = 1 WHERE group_id = :group AND id = :id
                RETURNING window_at, window_seq, floor_at, floor_seq, left_out_scenes, unextracted_seq""",
            id=rewind.id,
        )
        if unextracted_seq is not None:
            await self._resume_extraction(rewind, unextracted_seq)
        await tx.execute(f"UPDATE messages SET hidden_by = NULL WHERE {HIDDEN_BY_IT}", id=rewind.id)
        if await tx.fetch(f"SELECT 1 FROM scenes WHERE {HERE} AND rewound_by = :id AND ended_at IS NULL", **params):
            await self._put_open_scene_away(successor.id if successor else None)
        for table in ("scenes", "resets", "rewinds"):
            await tx.execute(f"UPDATE {table} SET rewound_by = NULL WHERE {HERE} AND rewound_by = :id", **params)
        await include_scenes(tx, orjson.loads(left_out), False)
        window, floor = await self._window_and_floor()
        await self._set_window_and_floor(
            max(window, TimelinePosition(*edges[:2])), max(floor, TimelinePosition(*edges[2:]))
        )

    async def _last_to_hide(self, after: TimelinePosition) -> TimelinePosition:
        """A reply that the request has waited for goes too: the model saw what is to be hidden."""
        replies = await self.tx.fetch(
            f"""SELECT m.sent_at, m.seq FROM messages m WHERE {FOLLOWING} AND m.author_id = '{SELF_ID}'
                ORDER BY m.sent_at DESC, m.seq DESC LIMIT 1""",
            **self._here,
            **after._asdict(),
        )
        return max([self.request.last_said, *(TimelinePosition(*each) for each in replies)])

    async def _window_at(self, position: TimelinePosition) -> TimelinePosition:
        """Where the window began for the last reply up to there."""
        rows = await self.tx.fetch(
            """SELECT t.window_at, t.window_seq FROM messages m
                JOIN turns t ON t.message_seq = m.seq AND t.first_id IS NULL
                WHERE m.group_id = :group AND m.conversation_id = :conversation
                AND m.hidden_by IS NULL AND (m.sent_at, m.seq) <= (:sent_at, :seq)
                ORDER BY m.sent_at DESC, m.seq DESC LIMIT 1""",
            **self._here,
            **position._asdict(),
        )
        return TimelinePosition(*rows[0]) if rows else BEGINNING

    async def _window_and_floor(self) -> tuple[TimelinePosition, TimelinePosition]:
        [edges] = await self.tx.fetch(
            """SELECT c.window_at, c.window_seq, COALESCE(f.sent_at, 0), COALESCE(f.seq, 0)
               FROM conversations c LEFT JOIN recap_floors f ON f.group_id = c.group_id AND f.conversation_id = c.id
               WHERE c.group_id = :group AND c.id = :conversation""",
            **self._here,
        )
        return TimelinePosition(*edges[:2]), TimelinePosition(*edges[2:])

    async def _set_window_and_floor(self, window: TimelinePosition, floor: TimelinePosition) -> None:
        await self.tx.execute(SET_WINDOW, **self._here, **window._asdict())
        await self.tx.execute(SET_FLOOR, **self._here, **floor._asdict())

    async def _put_open_scene_away(self, rewind_id: str | None) -> None:
        """Make room for another open scene. Without a rewind to keep it, this one merges into that."""
        await release_working_memory(self.tx, self.request.conversation_id)
        change = "UPDATE scenes SET rewound_by = :id" if rewind_id else "DELETE FROM scenes"
        await self.tx.execute(f"{change} WHERE {HERE} AND {IS_OPEN}", id=rewind_id, **self._here)

    async def _resume_extraction(self, rewind: Rewind, after_seq: int) -> None:
        """Have the job go back for the messages that it passed over while they were hidden."""
        await self.tx.execute(
            f"""INSERT INTO jobs (group_id, conversation_id, kind, after_seq, backlog, due_at)
                SELECT :group, :conversation, '{EXTRACTION_JOB}', seq - 1, 1, 0 FROM messages
                WHERE {HIDDEN_BY_IT} AND seq > :after ORDER BY seq LIMIT 1
                ON CONFLICT (group_id, conversation_id, kind) DO UPDATE SET after_seq = excluded.after_seq
                WHERE excluded.after_seq < jobs.after_seq""",
            id=rewind.id,
            after=after_seq,
            **self._here,
        )


async def _in_force(tx: Transaction, conversation_id: str) -> list[Rewind]:
    rows = await tx.fetch(
        f"""SELECT id, number, role, after_at, after_seq, since, until, rewound_by, (
                SELECT COUNT(*) FROM messages m WHERE m.group_id = :group AND m.hidden_by = rewinds.id
                AND (m.text <> '' OR m.author_id <> '{SELF_ID}'))
            FROM rewinds WHERE {HERE} AND is_undone = 0 ORDER BY number DESC, until DESC""",
        conversation=conversation_id,
    )
    return [
        Rewind(rewind_id, number, Role(role), TimelinePosition(sent_at, seq), *rest)
        for rewind_id, number, role, sent_at, seq, *rest in rows
    ]


def _undo_order(in_force: list[Rewind], number: int, role: Role) -> list[Rewind]:
    """Return the rewind with this number, after those that hide the message which it went back to."""
    by_id = {each.id: each for each in in_force}
    rewind, order = next((each for each in in_force if each.number == number), None), list[Rewind]()
    while rewind and rewind not in order:  # an archive may hold a cycle
        order.insert(0, rewind)
        rewind = by_id.get(rewind.rewound_by or "")
    if not order:
        raise Refusal("commands.scene.undo.not_in_force")
    if any(role < each.role for each in order):
        raise Refusal("commands.scene.undo.by_an_admin")
    return order


async def _require_same_branch(tx: Transaction, rewind: Rewind) -> None:
    """Raise `Refusal` if the rewind's message has been hidden, as swiping an earlier reply does in a direct chat."""
    if await tx.fetch(f"{THE_MESSAGE} AND hidden_by LIKE '%/%'", seq=rewind.after.seq):
        raise Refusal("commands.scene.undo.swiped_away")
