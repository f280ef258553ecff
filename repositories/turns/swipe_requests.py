"""Stores pending requests for another version of a reply. Each later becomes a turn that writes or shows one."""

import secrets
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, SEQ_BY_PLATFORM_ID, register_author, rewound
from repositories.privacy.consent import add_addressees, any_refuses, consented
from repositories.records import DEFAULT_PERSONA, SELF_ID, Disposition, Member, Role, TurnState
from repositories.turns.swipe_steps import (
    ACTIVE,
    FIRST_TURN,
    THIS_REPLY,
    drop_version,
    enter_version,
    keep_first_version,
    leave_version,
    switch_version,
)

MOST_WAITING = 5  # for one reply
IS_REDOABLE = f"""m.author_id = '{SELF_ID}' AND m.hidden_by IS NULL AND {consented("m")} AND (
    EXISTS (SELECT 1 FROM turns WHERE message_seq = m.seq)
    OR EXISTS (SELECT 1 FROM swipes WHERE message_seq = m.seq))"""
BEING_WRITTEN = f"SELECT 1 FROM swipes WHERE {THIS_REPLY} AND ending = '{TurnState.PENDING}'"
COUNT_TAKEN_BACK = f"""
    SELECT COUNT(*) FROM turns WHERE {THIS_REPLY} AND previous_swipe IS NOT NULL AND finished_at IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM swipes WHERE {THIS_REPLY} AND turn_id = turns.id)"""


class SwipeAction(IntEnum):
    """What a member asks of a reply: show its previous or next version, or write, continue or edit one."""

    PREVIOUS = -1
    RETRY = 0
    NEXT = 1
    CONTINUE = 2
    EDIT = 3

    @property
    def is_move(self) -> bool:
        """Whether it makes no new version. Its value is then how far it moves."""
        return self in (SwipeAction.PREVIOUS, SwipeAction.NEXT)

    @property
    def asks_the_model(self) -> bool:
        return self in (SwipeAction.RETRY, SwipeAction.CONTINUE)


class _Version(NamedTuple):
    position: int
    origin: int
    text: str
    ending: str
    marks: str
    is_discarded: int
    editor_id: str | None


class _Request(NamedTuple):
    reply: int
    step: SwipeAction
    role: int
    text: str  # a retry's direction, or an edit's new text
    member_id: str | None  # who wrote that text


@dataclass(frozen=True, slots=True)
class SwipeCounter:
    """Which of a reply's versions is active, counted from 1, and how many there are."""

    number: int = 1
    count: int = 1


@dataclass(frozen=True, slots=True)
class SwipeableReply:
    """A reply of the bot's that can be retried or swiped, with who asked for it and which persona wrote it."""

    seq: int
    versions: SwipeCounter
    asker_ids: frozenset[str]  # none if its questions are gone
    persona_id: str
    platform_id: str
    text: str


class SwipeRequestRepository(GroupRepository):
    """Finds the reply that a retry or swipe refers to, and queues the request."""

    async def find(self, conversation_id: str, platform_id: str | None) -> SwipeableReply | None:
        """The reply with this id, the reply to the question with this id, or with None the latest."""
        named = f"""AND m.seq IN ({SEQ_BY_PLATFORM_ID} UNION SELECT turns.message_seq FROM turns WHERE id = (
                        SELECT turn_id FROM triggers WHERE {HERE} AND platform_id = :id))"""

        async def work(tx: Transaction) -> SwipeableReply | None:
            for reply, persona_id, own_id, text in await tx.fetch(
                f"""SELECT m.seq, m.persona_id, m.platform_id, m.text FROM messages m
                    WHERE m.{HERE} AND {IS_REDOABLE} {named if platform_id else ""}
                    ORDER BY m.sent_at DESC, m.seq DESC LIMIT 1""",
                conversation=conversation_id,
                id=platform_id,
            ):
                versions, askers = await versions_of(tx, reply), await _askers(tx, reply)
                return SwipeableReply(reply, versions, askers, persona_id or DEFAULT_PERSONA, own_id, text)
            return None

        return await self._db.read(work)

    async def has_unanswered_question(self, conversation_id: str, member_id: str, since_reply: int) -> bool:
        """Whether a later question of theirs has had its turn and is left without a reply, as after an early stop."""
        return bool(
            await self._db.fetch(
                f"""SELECT 1 FROM messages m JOIN triggers ON triggers.message_seq = m.seq
                   JOIN turns ON turns.id = triggers.turn_id LEFT JOIN messages reply ON reply.seq = turns.message_seq
                   WHERE m.group_id = :group AND m.conversation_id = :conversation
                   AND m.author_id = :member AND m.hidden_by IS NULL
                   AND (m.sent_at, m.seq) > (SELECT sent_at, seq FROM messages WHERE seq = :reply)
                   AND turns.finished_at IS NOT NULL AND (reply.seq IS NULL OR {rewound("reply")}) LIMIT 1""",
                conversation=conversation_id,
                member=member_id,
                reply=since_reply,
            )
        )

    async def offer(
        self, conversation_id: str, reply: int, step: SwipeAction, member: Member, role: Role, now: int, text: str = ""
    ) -> Disposition:
        """Queue the request, with a direction or an edit as its `text`. A second click on retry is a duplicate."""

        async def work(tx: Transaction) -> Disposition:
            if text and await register_author(tx, member, now):
                return Disposition.OPTED_OUT
            if step is SwipeAction.EDIT and not await _may_share_in(tx, member, reply):
                return Disposition.OPTED_OUT
            offered = await tx.execute(
                f"""INSERT INTO redos (group_id, conversation_id, message_seq, step, role, asked_at, text, member_id)
                    SELECT :group, :conversation, seq, :step, :role, :now, :text, :member FROM messages
                    WHERE {HERE} AND seq = :reply AND NOT EXISTS ({BEING_WRITTEN})
                    AND NOT EXISTS (SELECT 1 FROM redos WHERE {THIS_REPLY} AND step NOT IN (:previous, :next))
                    AND (SELECT COUNT(*) FROM redos WHERE {THIS_REPLY}) < :most""",
                conversation=conversation_id,
                reply=reply,
                step=step,
                role=role,
                now=now,
                text=text,
                member=member.id if text else None,
                previous=SwipeAction.PREVIOUS,
                next=SwipeAction.NEXT,
                most=MOST_WAITING,
            )
            return Disposition.RUN if offered else Disposition.DUPLICATE

        return await self._db.write(work)


async def _may_share_in(tx: Transaction, member: Member, reply: int) -> bool:
    """False if an earlier erasure or opt-out of theirs would cover the reply, once they were its addressee."""
    rows = await tx.fetch("SELECT sent_at FROM messages WHERE group_id = :group AND seq = :reply", reply=reply)
    return not (rows and await any_refuses(tx, [member.id], rows[0][0]))


async def versions_of(tx: Transaction, reply: int) -> SwipeCounter:
    [(number, count)] = await tx.fetch(
        f"SELECT COUNT(CASE WHEN position <= {ACTIVE} THEN 1 END), COUNT(*) FROM swipes WHERE {THIS_REPLY}", reply=reply
    )
    return SwipeCounter(number, count) if count else SwipeCounter()


@dataclass(frozen=True)
class SwipeTransaction:
    """Carries out swipe requests within one transaction, under the channel lock.

    The turns that it opens are then claimed like interrupted ones.
    """

    tx: Transaction
    conversation_id: str
    now: int
    in_place: bool  # the platform can change what it has shown

    async def open_requested_turns(self, stale_before: int) -> None:
        requests = await self.tx.fetch(
            f"DELETE FROM redos WHERE {HERE} RETURNING seq, asked_at, message_seq, step, role, text, member_id",
            conversation=self.conversation_id,
        )
        for _, asked_at, reply, step, role, text, member_id in sorted(requests):
            if asked_at >= stale_before and await self._is_ready(reply):
                await keep_first_version(self.tx, reply)
                await self._carry_out(_Request(reply, SwipeAction(step), role, text, member_id))

    async def take_back(self, turn_id: str) -> str | None:
        """Undo a retry that produced nothing. Return the turn that shows the earlier version again, if any."""
        for reply, tried, previous in await self.tx.fetch(
            """SELECT s.message_seq, s.position, t.previous_swipe FROM turns t
               JOIN swipes s ON s.message_seq = t.message_seq AND s.turn_id = t.id
               WHERE t.group_id = :group AND t.id = :turn""",
            turn=turn_id,
        ):
            await switch_version(self.tx, self.conversation_id, reply, previous)
            await drop_version(self.tx, reply, tried)
            return await self._show(reply)
        return None

    async def _is_ready(self, reply: int) -> bool:
        sql = f"""SELECT 1 FROM messages m WHERE m.group_id = :group AND m.seq = :reply AND {IS_REDOABLE}
                  AND NOT EXISTS ({BEING_WRITTEN})"""
        return bool(await self.tx.fetch(sql, reply=reply))

    async def _carry_out(self, request: _Request) -> None:
        if request.step.is_move:
            await self._move(request.reply, request.step)
        elif request.step is SwipeAction.EDIT:
            await self._edit(request)
        elif await _askers(self.tx, request.reply):
            await (self._retry(request) if request.step is SwipeAction.RETRY else self._continue(request))

    async def _move(self, reply: int, step: int) -> None:
        for (position,) in await self.tx.fetch(
            f"""SELECT position FROM swipes WHERE {THIS_REPLY} AND position * :step > {ACTIVE} * :step
                ORDER BY position * :step LIMIT 1""",
            reply=reply,
            step=step,
        ):
            await switch_version(self.tx, self.conversation_id, reply, position)
            await self._show(reply)

    async def _retry(self, request: _Request) -> None:
        tx, reply = self.tx, request.reply
        previous = await self._active(reply)
        has_a_branch = await leave_version(tx, self.conversation_id, reply)
        # Nobody wants to swipe back to a bare apology.
        is_kept = previous.text or previous.ending == TurnState.DONE or has_a_branch
        is_kept = is_kept or (await versions_of(tx, reply)).count > 1
        turn_id = await self._open_turn(reply, request.role, previous.position if is_kept else None)
        if request.text:
            await tx.execute(
                "UPDATE turns SET direction = :text, director_id = :member WHERE group_id = :group AND id = :turn",
                turn=turn_id,
                text=request.text,
                member=request.member_id,
            )
        await enter_version(tx, reply, await self._add_version(reply, turn_id))
        if not is_kept:
            await drop_version(tx, reply, previous.position)

    async def _continue(self, request: _Request) -> None:
        if (previous := await self._active(request.reply)).text:
            await self._build_on(previous, request, previous.editor_id)

    async def _edit(self, request: _Request) -> None:
        """The editor becomes an addressee, so that their opt-out or erasure reaches all that grows from their words."""
        previous = await self._active(request.reply)
        await add_addressees(self.tx, request.reply, filter(None, [request.member_id]))
        await self.tx.execute(
            """UPDATE turns SET state = :delivering, ending = :done, text = :text, marks = :marks
               WHERE group_id = :group AND id = :turn""",
            turn=await self._build_on(previous, request, request.member_id),
            delivering=TurnState.DELIVERING,
            done=TurnState.DONE,
            text=request.text,
            marks="" if previous.is_discarded else previous.marks,
        )

    async def _build_on(self, previous: _Version, request: _Request, editor_id: str | None) -> str:
        """Begin a version that keeps the effects of the one before, and return its turn."""
        turn_id = await self._open_turn(request.reply, request.role, previous.position, request.step)
        origin = None if previous.is_discarded else previous.origin
        position = await self._add_version(request.reply, turn_id, origin, editor_id)
        await switch_version(self.tx, self.conversation_id, request.reply, position)
        return turn_id

    async def _active(self, reply: int) -> _Version:
        [row] = await self.tx.fetch(
            f"""SELECT position, COALESCE(origin, position), text, ending, marks, is_discarded, editor_id FROM swipes
                WHERE {THIS_REPLY} AND position = {ACTIVE}""",
            reply=reply,
        )
        return _Version(*row)

    async def _add_version(
        self, reply: int, turn_id: str, origin: int | None = None, editor_id: str | None = None
    ) -> int:
        [(position,)] = await self.tx.fetch(  # no number is used twice, since message data may refer to it
            f"""INSERT INTO swipes (group_id, message_seq, position, turn_id, text, ending, origin, editor_id,
                                    created_at)
                SELECT :group, :reply, MAX(position) + 1 + ({COUNT_TAKEN_BACK}), :turn, '', :pending, :origin,
                       :editor, :now
                FROM swipes WHERE {THIS_REPLY} RETURNING position""",
            reply=reply,
            turn=turn_id,
            pending=TurnState.PENDING,
            origin=origin,
            editor=editor_id,
            now=self.now,
        )
        return int(position)

    async def _show(self, reply: int) -> str:
        turn_id = await self._open_turn(reply, Role.MEMBER, None)
        await self.tx.execute(
            f"""UPDATE turns SET state = :delivering, (text, ending, failure, marks, citations) = (
                    SELECT text, ending, failure, marks, citations FROM swipes
                    WHERE {THIS_REPLY} AND position = {ACTIVE})
                WHERE id = :turn""",
            reply=reply,
            turn=turn_id,
            delivering=TurnState.DELIVERING,
        )
        return turn_id

    async def _open_turn(
        self, reply: int, role: int, previous: int | None, step: SwipeAction = SwipeAction.RETRY
    ) -> str:
        """Open a turn that sees what the first turn saw, and takes over the reply's platform messages."""
        tx, turn_id = self.tx, secrets.token_hex(8)
        await tx.execute(  # one that was still to show another version
            f"""UPDATE turns SET state = ending, text = '', finished_at = :now
                WHERE {THIS_REPLY} AND finished_at IS NULL""",
            reply=reply,
            now=self.now,
        )
        await tx.execute(
            f"""INSERT INTO turns (id, group_id, conversation_id, state, horizon_at, horizon_seq, window_at, window_seq,
                                   first_id, role, previous_swipe, attempts, message_seq, persona_id, step,
                                   created_at)
                SELECT :turn, :group, m.conversation_id, :pending, m.sent_at, COALESCE(t.horizon_seq, m.seq),
                       COALESCE(t.window_at, 0), COALESCE(t.window_seq, 0), COALESCE(t.id, :turn), :role, :previous, 0,
                       m.seq, m.persona_id, :step, :now
                FROM messages m LEFT JOIN turns t ON t.id IN ({FIRST_TURN}) WHERE m.seq = :reply""",
            turn=turn_id,
            reply=reply,
            pending=TurnState.PENDING,
            role=role,
            previous=previous,
            step=step,
            now=self.now,
        )
        await tx.execute(
            f"""UPDATE reply_parts SET {"turn_id = :turn" if self.in_place else "position = NULL"}
                WHERE turn_id IN (SELECT id FROM turns WHERE {THIS_REPLY})""",
            turn=turn_id,
            reply=reply,
        )
        return turn_id


async def _askers(tx: Transaction, reply: int) -> frozenset[str]:
    rows = await tx.fetch(
        f"""SELECT m.author_id FROM triggers JOIN messages m ON m.seq = triggers.message_seq
            JOIN members a ON a.group_id = m.group_id AND a.id = m.author_id AND a.opted_out = 0
            WHERE triggers.turn_id IN (SELECT COALESCE(lead_id, id) FROM turns WHERE id IN ({FIRST_TURN}))""",
        reply=reply,
    )
    return frozenset(author_id for (author_id,) in rows)
