"""The durable queue in which triggers wait until a turn takes them."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.memory.scenes import open_scene
from repositories.messages.queries import HERE, SELECT_MESSAGES, insert_message, rewound, to_message
from repositories.records import (
    DEFAULT_PERSONA,
    AdmissionVerdict,
    AuthorKind,
    Disposition,
    Message,
    NewMessage,
    Role,
    TimelinePosition,
    TurnState,
)
from repositories.turns.citations import load_citations
from repositories.turns.rounds import PersonaRound
from repositories.turns.swipe_requests import SwipeAction, SwipeTransaction, versions_of
from repositories.turns.swipe_steps import ACTIVE, EDITOR_NAME, THIS_REPLY
from repositories.turns.turn_records import (
    AnswerToMember,
    InterruptedTurn,
    SwipeTurnDetails,
    TurnRecord,
)
from repositories.turns.turns import THIS_TURN, ReplyDraft, end_turn

WAITING = f"{HERE} AND turn_id IS NULL"
STALE = f"""{WAITING} AND EXISTS (
    SELECT 1 FROM messages m WHERE m.seq = message_seq AND (m.sent_at < :before OR {rewound("m")}))"""
MOST_OF_ONE_MEMBER = 10  # of the triggers that wait, so that a flood leaves room for the others


class TurnQueue(GroupRepository):
    """Queues triggers, and turns those that wait in a conversation into turns to run."""

    async def offer(self, message: NewMessage, role: Role, capacity: int) -> Disposition:
        """Store a message that asks for a turn, together with its trigger if there is room for one."""
        conversation_id = message.conversation_id

        async def work(tx: Transaction) -> Disposition:
            [(waiting, theirs)] = await tx.fetch(
                f"""SELECT COUNT(*), COUNT((SELECT 1 FROM messages WHERE seq = message_seq AND author_id = :author))
                    FROM triggers WHERE {WAITING}""",
                conversation=conversation_id,
                author=message.author.id,
            )
            full = "queue_full" if waiting >= capacity else "queue_share" if theirs >= MOST_OF_ONE_MEMBER else None
            verdict = AdmissionVerdict(Disposition.QUEUE_FULL, full) if full else message.verdict
            stored = await insert_message(tx, replace(message, verdict=verdict))
            if isinstance(stored, Disposition):
                return stored
            if verdict.disposition is not Disposition.RUN:
                return verdict.disposition
            is_new = await tx.execute(
                """INSERT INTO triggers (conversation_id, platform_id, group_id, message_seq, role, lineup)
                   VALUES (:conversation, :id, :group, :seq, :role, :lineup) ON CONFLICT DO NOTHING""",
                conversation=conversation_id,
                id=message.platform_id,
                seq=stored,
                role=role,
                lineup=" ".join(verdict.lineup),
            )
            return Disposition.RUN if is_new else Disposition.DUPLICATE

        return await self._db.write(work)

    async def claim(self, conversation_id: str, now: int, stale_before: int, in_place: bool) -> list[TurnRecord]:
        """The turns that are due, oldest first: interrupted and redone ones, then one for each lineup that waits.

        Call it under the channel lock, where no unfinished turn can be running.
        """

        async def work(tx: Transaction) -> list[TurnRecord] | None:
            [(has_redos, has_unfinished, has_stale)] = await tx.fetch(
                f"""SELECT EXISTS (SELECT 1 FROM redos WHERE {HERE}),
                           EXISTS (SELECT 1 FROM turns WHERE {HERE} AND finished_at IS NULL),
                           EXISTS (SELECT 1 FROM triggers WHERE {STALE})""",
                conversation=conversation_id,
                before=stale_before,
            )
            if has_redos:
                return None  # they change what is cached, which an ordinary turn should not pay for
            unfinished = await _resume(tx, conversation_id) if has_unfinished else []
            if has_stale:
                await _expire(tx, conversation_id, stale_before)
            return unfinished + await _open_turns(tx, conversation_id, now)

        while (due := await self._db.write(work)) is None:
            await self._db.write_cached(
                lambda tx: SwipeTransaction(tx, conversation_id, now, in_place).open_requested_turns(stale_before)
            )
        return due

    async def claim_next_of_round(self, conversation_id: str, ended: TurnRecord) -> TurnRecord | None:
        """The turn that was opened as this one ended."""

        async def work(tx: Transaction) -> TurnRecord | None:
            for (turn_id,) in await tx.fetch(
                f"""UPDATE turns SET attempts = 1 WHERE {HERE} AND finished_at IS NULL AND attempts = 0
                    AND lead_id = (SELECT COALESCE(lead_id, id) FROM turns WHERE {THIS_TURN}) RETURNING id""",
                conversation=conversation_id,
                turn=ended.id,
            ):
                return await _load_unfinished(tx, turn_id)
            return None

        return await self._db.write(work)

    async def extend(self, conversation_id: str, turn: TurnRecord) -> TurnRecord | None:
        """Add what waits for the same personas to a turn that has shown nothing, and move its horizon to now.

        Other people's questions join too: the model is about to see them, and they would be answered twice.
        """

        async def work(tx: Transaction) -> TurnRecord | None:
            if not await tx.execute(
                f"""UPDATE turns SET
                    horizon_at = COALESCE((SELECT MAX(sent_at) FROM messages WHERE {HERE}), horizon_at),
                    horizon_seq = COALESCE((SELECT MAX(seq) FROM messages), horizon_seq) WHERE {THIS_TURN}""",
                conversation=conversation_id,
                turn=turn.id,
            ):
                return None
            await tx.execute(
                f"""UPDATE triggers SET turn_id = :turn WHERE {WAITING}
                    AND lineup IN (SELECT lineup FROM triggers WHERE turn_id = :turn AND group_id = :group)""",
                conversation=conversation_id,
                turn=turn.id,
            )
            return replace(await _load_unfinished(tx, turn.id), restarts=turn.restarts + 1)

        return await self._db.write(work)

    async def take_back(
        self, conversation_id: str, turn_id: str, draft: ReplyDraft, now: int, in_place: bool
    ) -> TurnRecord | None:
        """End a retry that came to nothing. Return the turn that is to show the earlier version again."""

        async def work(tx: Transaction) -> TurnRecord | None:
            await end_turn(tx, turn_id, draft, now)
            showing = await SwipeTransaction(tx, conversation_id, now, in_place).take_back(turn_id)
            return await _load_unfinished(tx, showing) if showing else None

        return await self._db.write_cached(work)

    async def interrupted(self, conversation_id: str) -> InterruptedTurn | None:
        """The last turn that began to write and has not ended."""
        rows = await self._db.fetch(
            f"""SELECT id, horizon_at FROM turns
                WHERE {HERE} AND finished_at IS NULL AND state <> :pending ORDER BY horizon_seq DESC""",
            conversation=conversation_id,
            pending=TurnState.PENDING,
        )
        return InterruptedTurn(*rows[0]) if rows else None

    async def last_answer(self, member_id: str, among: Sequence[Message]) -> AnswerToMember | None:
        """Return the last of these messages that is a reply to the member, or a question of theirs that awaits one."""

        async def work(tx: Transaction) -> AnswerToMember | None:
            for message in reversed(among):
                if message.author.kind is AuthorKind.SELF:
                    [(at,)] = await tx.fetch(
                        """SELECT MAX(finished_at) FROM turns WHERE group_id = :group AND message_seq = :seq
                           AND EXISTS (SELECT 1 FROM addressees WHERE message_seq = :seq AND member_id = :member)""",
                        seq=message.seq,
                        member=member_id,
                    )
                    if at is not None:
                        return AnswerToMember(message, at, (message.author.persona_id or DEFAULT_PERSONA,), False)
                elif message.author.id == member_id and message.disposition == Disposition.RUN:
                    for (lineup,) in await tx.fetch(
                        """SELECT g.lineup FROM triggers g LEFT JOIN turns t ON t.id = g.turn_id
                           WHERE g.group_id = :group AND g.message_seq = :seq AND t.finished_at IS NULL""",
                        seq=message.seq,
                    ):
                        return AnswerToMember(message, message.sent_at, tuple(lineup.split()), True)
            return None

        has_asked = any(each.author.id == member_id and each.disposition == Disposition.RUN for each in among)
        return await self._db.read(work) if has_asked else None

    async def is_owed_a_turn(self, conversation_id: str) -> bool:
        return bool(
            await self._db.fetch(
                f"""SELECT 1 FROM triggers WHERE {WAITING} UNION SELECT 1 FROM redos WHERE {HERE}
                    UNION SELECT 1 FROM turns WHERE {HERE} AND finished_at IS NULL""",
                conversation=conversation_id,
            )
        )


async def _resume(tx: Transaction, conversation_id: str) -> list[TurnRecord]:
    rows = await tx.fetch(
        f"""UPDATE turns SET attempts = attempts + 1 WHERE {HERE} AND finished_at IS NULL
            RETURNING horizon_seq, state = '{TurnState.PENDING}', lead_id IS NULL, id""",
        conversation=conversation_id,
    )
    return [await _load_unfinished(tx, turn_id) for *_, turn_id in sorted(rows)]


async def _load_unfinished(tx: Transaction, turn_id: str) -> TurnRecord:
    [(sent_at, seq, first_id, role, attempt, sends_begun, text, ending, failure, marks, *rest)] = await tx.fetch(
        f"""SELECT horizon_at, horizon_seq, first_id, role, attempts, sends_begun, text, ending, failure, marks,
                   citations, persona_id, round,
                   (SELECT lead_id FROM turns earliest WHERE earliest.id = COALESCE(turns.first_id, turns.id))
            FROM turns WHERE {THIS_TURN}""",
        turn=turn_id,
    )
    citations, persona_id, progress, lead_id = rest
    shown_with_it = tuple(marks.splitlines()), load_citations(citations)
    parts = await tx.fetch(
        "SELECT platform_id FROM reply_parts WHERE group_id = :group AND turn_id = :turn ORDER BY position",
        turn=turn_id,
    )
    first = await _load(tx, lead_id or first_id or turn_id, TimelinePosition(sent_at, seq))
    return replace(
        first,
        id=turn_id,
        role=first.role if role is None else min(first.role, Role(role)),
        attempt=attempt,
        parts=tuple(part for (part,) in parts),
        sends_begun=sends_begun,
        draft=ReplyDraft(text, TurnState(ending), failure, *shown_with_it) if ending else None,
        redo=await _load_redo(tx, turn_id) if first_id else None,
        round=PersonaRound.stored(persona_id, progress),
        follows_on=lead_id is not None,
    )


async def _load_redo(tx: Transaction, turn_id: str) -> SwipeTurnDetails:
    [(reply, asked_at, window_at, window_seq, previous, step, direction, makes_a_version)] = await tx.fetch(
        f"""SELECT message_seq, created_at, window_at, window_seq, previous_swipe, step, direction,
                   EXISTS (SELECT 1 FROM swipes WHERE message_seq = turns.message_seq AND turn_id = :turn)
            FROM turns WHERE {THIS_TURN}""",
        turn=turn_id,
    )
    details = SwipeTurnDetails(
        reply,
        await versions_of(tx, reply),
        asked_at,
        TimelinePosition(window_at, window_seq),
        is_retry=bool(makes_a_version) and step != SwipeAction.EDIT,
        can_be_taken_back=previous is not None,
        is_continuation=step == SwipeAction.CONTINUE,
        direction=direction,
    )
    for text, ending, failure, marks, citations, editor_id, editor in await tx.fetch(
        f"""SELECT text, ending, failure, marks, citations, editor_id,
                   (SELECT {EDITOR_NAME} FROM swipes s WHERE {THIS_REPLY} AND position = {ACTIVE})
            FROM swipes WHERE {THIS_REPLY} AND position = COALESCE(:previous, {ACTIVE})""",
        reply=reply,
        previous=previous,
    ):
        earlier = ReplyDraft(text, TurnState(ending), failure, tuple(marks.splitlines()), load_citations(citations))
        return replace(details, earlier=earlier, was_edited=bool(editor_id), editor=editor)
    return details


async def _expire(tx: Transaction, conversation_id: str, stale_before: int) -> None:
    stale = await tx.fetch(
        f"DELETE FROM triggers WHERE {STALE} RETURNING message_seq",
        conversation=conversation_id,
        before=stale_before,
    )
    for (seq,) in stale:
        await tx.execute(
            f"""UPDATE messages SET disposition = :disposition,
                rule = CASE WHEN {rewound("messages")} THEN 'rewound' ELSE 'too_old' END
                WHERE group_id = :group AND seq = :seq""",
            disposition=Disposition.TOO_OLD,
            seq=seq,
        )


async def _open_turns(tx: Transaction, conversation_id: str, now: int) -> list[TurnRecord]:
    """Open one turn for each lineup. Questions are answered together only if they are for the same personas."""
    lineups = await tx.fetch(
        f"SELECT lineup FROM triggers WHERE {WAITING} GROUP BY lineup ORDER BY MIN(message_seq)",
        conversation=conversation_id,
    )
    return [await _open_turn(tx, conversation_id, lineup, now) for (lineup,) in lineups]


async def _open_turn(tx: Transaction, conversation_id: str, lineup: str, now: int) -> TurnRecord:
    turn_id, opening = secrets.token_hex(8), PersonaRound.of(lineup.split())
    [horizon] = await tx.fetch(
        f"""INSERT INTO turns (id, group_id, conversation_id, state, horizon_at, horizon_seq, window_at, window_seq,
                               persona_id, round, created_at)
            SELECT :turn, :group, :conversation, :pending, (SELECT MAX(sent_at) FROM messages WHERE {HERE}),
                   (SELECT MAX(seq) FROM messages), window_at, window_seq, :persona, :round, :now
            FROM conversations WHERE group_id = :group AND id = :conversation
            RETURNING horizon_at, horizon_seq""",
        turn=turn_id,
        conversation=conversation_id,
        pending=TurnState.PENDING,
        now=now,
        **opening.params,
    )
    roles = await tx.fetch(
        f"UPDATE triggers SET turn_id = :turn WHERE {WAITING} AND lineup = :lineup RETURNING role",
        turn=turn_id,
        conversation=conversation_id,
        lineup=lineup,
    )
    await open_scene(tx, conversation_id, turn_id, now)
    questions = await _load_questions(tx, turn_id)
    return TurnRecord(turn_id, TimelinePosition(*horizon), questions, Role(min(roles)[0]), round=opening)


async def _load(tx: Transaction, turn_id: str, horizon: TimelinePosition) -> TurnRecord:
    [(role,)] = await tx.fetch(
        "SELECT COALESCE(MIN(role), 0) FROM triggers WHERE turn_id = :turn AND group_id = :group", turn=turn_id
    )
    return TurnRecord(turn_id, horizon, await _load_questions(tx, turn_id), Role(role))


async def _load_questions(tx: Transaction, turn_id: str) -> tuple[Message, ...]:
    rows = await tx.fetch(
        f"""{SELECT_MESSAGES}
            WHERE m.seq IN (SELECT message_seq FROM triggers WHERE turn_id = :turn AND group_id = :group)""",
        turn=turn_id,
    )
    return tuple(sorted(map(to_message, rows), key=lambda message: message.position))
