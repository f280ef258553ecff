"""Records a turn's progress step by step, so that a restart can finish it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import orjson

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import insert_message
from repositories.records import Disposition, Message, NewMessage, TurnState
from repositories.spending.booking import ChargeBuffer, book
from repositories.turns.citations import Citation, dump_citations, load_citations
from repositories.turns.rounds import PersonaRound, open_next_turn
from repositories.turns.stats import TurnToolUse
from repositories.turns.swipe_steps import EDITOR_NAME, discard_exchange, enter_version

THIS_TURN = "group_id = :group AND id = :turn"


@dataclass(frozen=True, slots=True)
class ReplyDraft:
    """A reply whose text is final, and the state that its turn will end in."""

    text: str
    ending: TurnState
    failure: str | None = None
    marks: tuple[str, ...] = ()  # lines that stand under it
    citations: tuple[Citation, ...] = ()
    stage_times: Mapping[str, float] = field(default_factory=dict)  # milliseconds; known once it is delivered
    tool_use: TurnToolUse = field(default_factory=TurnToolUse)

    @property
    def is_cut_short(self) -> bool:
        """Whether it has words, and was stopped, broke off or ran out of tokens before its end."""
        return bool(self.text) and (self.ending is not TurnState.DONE or self.failure == "truncated")

    @property
    def params(self) -> dict[str, object]:
        return {
            "text": self.text,
            "ending": self.ending,
            "failure": self.failure,
            "marks": "\n".join(self.marks),
            "citations": dump_citations(self.citations),
        }


@dataclass(frozen=True, slots=True)
class TurnReport:
    """The outcome of a turn, with its prompt's size and its stage timings, as `/why` shows them."""

    id: str
    state: TurnState
    failure: str | None
    prompt_tokens: Mapping[str, int]  # by source
    stage_times: Mapping[str, float]  # milliseconds
    citations: tuple[Citation, ...]


@dataclass(frozen=True, slots=True)
class TurnRepository(GroupRepository):
    """Writes each step of a running turn: its state, the messages that it sent, its tool results and its reply."""

    _charge_buffer: ChargeBuffer

    async def begin(self, turn_id: str, prompt_tokens: Mapping[str, int]) -> None:
        await self._db.execute(
            f"UPDATE turns SET state = :state, prompt_report = :report WHERE {THIS_TURN}",
            turn=turn_id,
            state=TurnState.GENERATING,
            report=orjson.dumps(prompt_tokens).decode(),
        )

    async def settle(self, turn_id: str, draft: ReplyDraft) -> None:
        """Store the final text and book its cost. Recovery then delivers it without asking the model again."""

        async def work(tx: Transaction) -> None:
            await book(tx, charges)
            await tx.execute(
                f"""UPDATE turns SET state = :state, text = CASE WHEN is_withdrawn = 0 THEN :text ELSE '' END,
                    ending = :ending, failure = :failure, marks = :marks, citations = :citations WHERE {THIS_TURN}""",
                turn=turn_id,
                state=TurnState.DELIVERING,
                **draft.params,
            )

        with self._charge_buffer.taking(self._db) as charges:
            await self._db.write(work)

    async def note_sends_begun(self, turn_id: str, count: int) -> None:
        await self._db.execute(f"UPDATE turns SET sends_begun = :count WHERE {THIS_TURN}", turn=turn_id, count=count)

    async def add_part(self, turn_id: str, platform_id: str) -> None:
        await self._db.execute(
            f"""INSERT INTO reply_parts (group_id, conversation_id, platform_id, turn_id, position)
                SELECT group_id, conversation_id, :id, id,
                       (SELECT COUNT(*) FROM reply_parts WHERE turn_id = :turn)
                FROM turns WHERE {THIS_TURN}
                ON CONFLICT DO NOTHING""",
            turn=turn_id,
            id=platform_id,
        )

    async def drop_part(self, turn_id: str, platform_id: str) -> None:
        await self._db.execute(
            "DELETE FROM reply_parts WHERE group_id = :group AND turn_id = :turn AND platform_id = :id",
            turn=turn_id,
            id=platform_id,
        )

    async def note_failed_send(self, platform_id: str, failure: str) -> None:
        """Record that the platform accepted this message and then could not deliver it."""
        await self._db.execute(
            """INSERT INTO failed_sends (group_id, platform_id, failure) VALUES (:group, :id, :failure)
               ON CONFLICT DO NOTHING""",
            id=platform_id,
            failure=failure,
        )

    async def finish(
        self,
        turn_id: str,
        draft: ReplyDraft,
        reply: NewMessage | None,
        now: int,
        *,
        discards: bool,
        then: PersonaRound | None = None,
    ) -> None:
        """End a first turn. The same transaction adds its reply to the timeline, and opens the next of its round."""

        async def work(tx: Transaction) -> None:
            stored = await insert_message(tx, reply) if reply and await _is_intact(tx, turn_id) else None
            await end_turn(tx, turn_id, draft, now, None if isinstance(stored, Disposition) else stored)
            if isinstance(stored, int):  # a scheduled note has addressees, and its answer is for them
                await tx.execute(
                    """INSERT INTO addressees (group_id, message_seq, member_id)
                       SELECT group_id, :reply, member_id FROM addressees WHERE group_id = :group AND message_seq IN (
                           SELECT message_seq FROM triggers
                           WHERE turn_id = (SELECT COALESCE(lead_id, id) FROM turns WHERE id = :turn))
                       ON CONFLICT DO NOTHING""",
                    reply=stored,
                    turn=turn_id,
                )
            if discards:
                await discard_exchange(tx, turn_id)
            if then:
                await open_next_turn(tx, turn_id, then, now)

        await (self._db.write_cached if discards else self._db.write)(work)

    async def finish_redo(self, turn_id: str, draft: ReplyDraft, now: int, *, discards: bool) -> None:
        """End a turn that has redone a reply. If it wrote a version, that gets its text."""

        async def work(tx: Transaction) -> None:
            await end_turn(tx, turn_id, draft, now)
            for reply, position in await tx.fetch(
                f"""UPDATE swipes SET text = :text, ending = :ending, failure = :failure, marks = :marks,
                                      citations = :citations, is_discarded = :discards
                    WHERE message_seq = (SELECT message_seq FROM turns WHERE {THIS_TURN}) AND turn_id = :turn
                    RETURNING message_seq, position""",
                turn=turn_id,
                discards=int(discards),
                **draft.params,
            ):
                await enter_version(tx, reply, position)

        await self._db.write_cached(work, retracts=discards)

    async def effect(self, turn_id: str, call_key: str) -> str | None:
        """The result of a tool call that this turn has already made."""
        rows = await self._db.fetch(
            "SELECT result FROM tool_effects WHERE group_id = :group AND turn_id = :turn AND call_key = :key",
            turn=turn_id,
            key=call_key,
        )
        return rows[0][0] if rows else None

    async def effects(self, turn_id: str) -> list[tuple[str, str]]:
        """Return the key and the result of each tool call that this turn has made."""
        sql = "SELECT call_key, result FROM tool_effects WHERE group_id = :group AND turn_id = :turn ORDER BY call_key"
        return [(key, result) for key, result in await self._db.fetch(sql, turn=turn_id)]

    async def record_effect(self, turn_id: str, call_key: str, result: str) -> None:
        await self._db.execute(
            f"""INSERT INTO tool_effects (group_id, turn_id, call_key, result)
               SELECT group_id, id, :key, :result FROM turns WHERE {THIS_TURN} AND is_withdrawn = 0
               ON CONFLICT (turn_id, call_key) DO UPDATE SET result = :result""",
            turn=turn_id,
            key=call_key,
            result=result,
        )

    async def editor_of(self, turn_id: str) -> str | None:
        """The name of the person who edited the version that this turn made, if anyone did."""
        rows = await self._db.fetch(
            f"""SELECT {EDITOR_NAME} FROM swipes s WHERE s.turn_id = :turn
                AND s.message_seq = (SELECT message_seq FROM turns WHERE {THIS_TURN})""",
            turn=turn_id,
        )
        return rows[0][0] if rows else None

    async def report(self, message: Message) -> TurnReport | None:
        """Report on the turn that answered or wrote this message. Of several, the one whose version is active."""
        for turn_id, state, failure, prompt_report, stage_times, citations, late_failure in await self._db.fetch(
            """SELECT id, state, failure, prompt_report, stage_times, citations, (
                   SELECT MAX(f.failure) FROM reply_parts p JOIN failed_sends f USING (group_id, platform_id)
                   WHERE p.turn_id = turns.id)
               FROM turns WHERE group_id = :group AND id IN (
                   SELECT COALESCE(s.turn_id, t.id) FROM turns t
                   LEFT JOIN messages m ON m.seq = t.message_seq
                   LEFT JOIN swipes s ON s.message_seq = m.seq AND s.position = m.swipe
                   WHERE t.id IN (SELECT turn_id FROM triggers WHERE message_seq = :seq
                                  UNION SELECT id FROM turns WHERE message_seq = :seq AND first_id IS NULL))""",
            seq=message.seq,
        ):
            ending = TurnState.FAILED if late_failure else TurnState(state)
            measured = orjson.loads(prompt_report), orjson.loads(stage_times)
            return TurnReport(turn_id, ending, late_failure or failure, *measured, load_citations(citations))
        return None


async def end_turn(tx: Transaction, turn_id: str, draft: ReplyDraft, now: int, reply: int | None = None) -> None:
    ended = await tx.fetch(
        f"""UPDATE turns SET state = :state, failure = :failure, text = '', message_seq = COALESCE(:reply, message_seq),
            finished_at = :now, stage_times = :stage_times, tool_use = :tool_use, direction = '', director_id = NULL
            WHERE {THIS_TURN}
            RETURNING EXISTS (SELECT 1 FROM tool_effects WHERE turn_id = :turn)""",
        tool_use=orjson.dumps(draft.tool_use._asdict()).decode(),
        stage_times=orjson.dumps(draft.stage_times).decode(),
        turn=turn_id,
        state=draft.ending,
        failure=draft.failure,
        reply=reply,
        now=now,
    )
    if any(has_effects for (has_effects,) in ended):
        await tx.execute("DELETE FROM tool_effects WHERE group_id = :group AND turn_id = :turn", turn=turn_id)


async def _is_intact(tx: Transaction, turn_id: str) -> bool:
    """False if the group was purged, an asker erased, or a part of the reply deleted, while it was being written."""
    return bool(
        await tx.fetch(
            f"""SELECT 1 FROM turns WHERE {THIS_TURN} AND is_withdrawn = 0 AND NOT EXISTS (
                    SELECT 1 FROM reply_parts JOIN tombstones USING (group_id, conversation_id, platform_id)
                    WHERE turn_id = :turn)""",
            turn=turn_id,
        )
    )
