"""Reads all that a chat window shows, in one snapshot: the messages, how their turns ended, and those under way."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import HERE, SELECT_EVEN_HIDDEN, rewound, to_message
from repositories.records import AuthorKind, Message, TimelinePosition, TurnState
from repositories.turns.citations import Citation, load_citations
from repositories.turns.swipe_requests import SwipeCounter
from repositories.turns.swipe_steps import EDITOR_NAME

IN_CHAT = "m.group_id = :group AND m.conversation_id = :conversation"
IN_WINDOW = f"{IN_CHAT} AND m.sent_at >= :since"
# A note that a schedule left for the model is shown on no platform.
SELECT_SHOWN = f"{SELECT_EVEN_HIDDEN} WHERE {IN_CHAT} AND a.kind <> '{AuthorKind.SYSTEM}'"
NEWEST_FIRST = "ORDER BY m.sent_at DESC, m.seq DESC LIMIT :limit"
ASKER = f"""COALESCE((
    SELECT a.name FROM triggers g JOIN messages q ON q.seq = g.message_seq
    JOIN members a ON a.group_id = q.group_id AND a.id = q.author_id
    WHERE g.turn_id = COALESCE(f.lead_id, f.id) AND a.kind = '{AuthorKind.PERSON}' AND a.opted_out = 0
    ORDER BY q.seq DESC LIMIT 1), '')"""  # of the turn `f`, which is the first to write its reply


@dataclass(frozen=True, slots=True)
class ReplyState:
    """How the active version of a reply ended, and what stands under it."""

    ending: TurnState  # `PENDING` while a retry writes it
    failure: str | None
    retry_failure: str | None  # why the last retry gave way to this version
    marks: tuple[str, ...]
    citations: tuple[Citation, ...]
    versions: SwipeCounter
    asker: str  # the name of one who asked for it, if any is left
    is_queued: bool  # a retry or a swipe waits for its turn
    editor: str | None  # the name of the person who edited it


class UnansweredQuestion(NamedTuple):
    """How the turn of a question without a reply ended. The state is `PENDING` if it has had no turn yet."""

    state: TurnState
    failure: str | None


class UnfinishedTurn(NamedTuple):
    """A turn that is waiting, writing or delivering."""

    id: str
    horizon_at: int
    reply: int | None  # the seq of the reply that it redoes
    persona_id: str | None
    text: str  # once it is final
    asker: str


@dataclass(frozen=True, slots=True)
class ChatState:
    """The latest messages of a conversation, oldest first, with the state of their turns by each message's seq."""

    messages: Sequence[Message]
    replies: Mapping[int, ReplyState]
    unanswered: Mapping[int, UnansweredQuestion]
    with_files: Collection[int]
    rewound: Collection[int]
    unfinished: Sequence[UnfinishedTurn]

    @property
    def is_settled(self) -> bool:
        """Whether nothing is being answered, or waits to be."""
        is_waiting = any(each.state is TurnState.PENDING for each in self.unanswered.values())
        return not (self.unfinished or is_waiting or any(each.is_queued for each in self.replies.values()))


class ChatStateRepository(GroupRepository):
    """Reads a conversation as its own readers see it, with the questions and replies that the model no longer does."""

    async def positions_before(self, conversation_id: str, end: TimelinePosition, limit: int) -> list[TimelinePosition]:
        """Return the positions of the last messages before `end`, newest first."""
        rows = await self._db.fetch(
            f"{SELECT_SHOWN} AND (m.sent_at, m.seq) < (:sent_at, :seq) {NEWEST_FIRST}",
            conversation=conversation_id,
            limit=limit,
            **end._asdict(),
        )
        return [to_message(row).position for row in rows]

    async def since(self, conversation_id: str, start: TimelinePosition, limit: int) -> ChatState:
        """Read from `start` to the end, or the last `limit` messages of that."""

        async def work(tx: Transaction) -> ChatState:
            rows = await tx.fetch(
                f"{SELECT_SHOWN} AND (m.sent_at, m.seq) >= (:sent_at, :seq) {NEWEST_FIRST}",
                conversation=conversation_id,
                limit=limit,
                **start._asdict(),
            )
            messages = [to_message(row) for row in reversed(rows)]
            window = {"conversation": conversation_id, "since": messages[0].sent_at if messages else start.sent_at}
            files = await tx.fetch(
                f"SELECT m.seq FROM messages m JOIN media ON message_seq = m.seq WHERE {IN_WINDOW} AND size > 0",
                **window,
            )
            hidden = await tx.fetch(f"SELECT m.seq FROM messages m WHERE {IN_WINDOW} AND {rewound('m')}", **window)
            replies, unanswered = await _replies(tx, window), await _unanswered(tx, window)
            unfinished = await _unfinished(tx, conversation_id)
            return ChatState(
                messages, replies, unanswered, {seq for (seq,) in files}, {seq for (seq,) in hidden}, unfinished
            )

        return await self._db.read(work)


async def _replies(tx: Transaction, window: Mapping[str, object]) -> dict[int, ReplyState]:
    # A reply's parts belong to the turn that showed it last. After a failed retry, that one carries the failure.
    rows = await tx.fetch(
        f"""SELECT m.seq, COALESCE(s.ending, f.state), CASE WHEN s.position IS NULL THEN f.failure ELSE s.failure END,
                   (SELECT t.failure FROM reply_parts p JOIN turns t ON t.id = p.turn_id WHERE p.group_id = :group
                    AND p.conversation_id = :conversation AND p.platform_id = m.platform_id),
                   COALESCE(s.marks, f.marks), COALESCE(s.citations, f.citations),
                   (SELECT COUNT(*) FROM swipes WHERE message_seq = m.seq AND position <= m.swipe),
                   (SELECT COUNT(*) FROM swipes WHERE message_seq = m.seq),
                   {ASKER}, EXISTS (SELECT 1 FROM redos WHERE message_seq = m.seq), {EDITOR_NAME}
            FROM messages m LEFT JOIN turns f ON f.message_seq = m.seq AND f.first_id IS NULL
            LEFT JOIN swipes s ON s.message_seq = m.seq AND s.position = m.swipe
            WHERE {IN_WINDOW} AND (f.id IS NOT NULL OR s.position IS NOT NULL)""",
        **window,
    )
    return {
        seq: ReplyState(
            TurnState(ending),
            failure,
            last_failure if last_failure != failure else None,
            tuple(marks.splitlines()),
            load_citations(citations),
            SwipeCounter(number, count) if count else SwipeCounter(),
            asker,
            bool(is_queued),
            editor,
        )
        for seq, ending, failure, last_failure, marks, citations, number, count, asker, is_queued, editor in rows
    }


async def _unanswered(tx: Transaction, window: Mapping[str, object]) -> dict[int, UnansweredQuestion]:
    rows = await tx.fetch(
        f"""SELECT m.seq, COALESCE(t.state, '{TurnState.PENDING}'), t.failure
            FROM messages m JOIN triggers g ON g.message_seq = m.seq LEFT JOIN turns t ON t.id = g.turn_id
            WHERE {IN_WINDOW} AND (t.id IS NULL OR t.finished_at IS NOT NULL AND t.message_seq IS NULL)""",
        **window,
    )
    return {seq: UnansweredQuestion(TurnState(state), failure) for seq, state, failure in rows}


async def _unfinished(tx: Transaction, conversation_id: str) -> list[UnfinishedTurn]:
    rows = await tx.fetch(
        f"""SELECT t.id, t.horizon_at, t.message_seq, t.persona_id, t.text, {ASKER}
            FROM (SELECT * FROM turns WHERE {HERE} AND finished_at IS NULL AND is_withdrawn = 0) t
            JOIN turns f ON f.id = COALESCE(t.first_id, t.id) WHERE t.first_id IS NULL OR t.message_seq IS NOT NULL
            ORDER BY t.created_at, t.id""",
        conversation=conversation_id,
    )
    return [UnfinishedTurn(*row) for row in rows]
