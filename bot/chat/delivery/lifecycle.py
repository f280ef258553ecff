"""Takes a turn from generation to its stored end, so that the chat shows what the timeline holds."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.chat.delivery.footer import final_text
from bot.chat.delivery.hooks import HookRunner, ReplyHook, ReplyStage
from bot.chat.delivery.reply_filters import ReplyFilters
from bot.chat.delivery.reply_sender import ReplySender
from bot.chat.generation.run import Compose, GenerationRun, Outcome, is_discarded
from bot.chat.personas.speaker_selection import SpeakerSelector
from bot.chat.planning import Turn
from bot.core.clock import Clock
from bot.core.log import Log
from bot.core.platform.errors import MessageGone, MessageNotSent, PlatformError, PlatformUnavailable
from repositories.db.database import StorageError
from repositories.records import AdmissionVerdict, Disposition, NewMessage, TurnState
from repositories.turns.swipe_steps import rule_for
from repositories.turns.turns import ReplyDraft

log = Log(__name__)
MOST_DELIVERY_ATTEMPTS = 60  # about an hour of trying
ENDINGS: Mapping[TurnState, ReplyStage] = {
    TurnState.DONE: "success",
    TurnState.SILENT: "success",
    TurnState.FAILED: "error",
    TurnState.STOPPED: "stopped",
}


@dataclass(frozen=True)
class ReplyTimeouts:
    """Says how long a generation may take, and how long to wait between attempts to post its reply."""

    turn_seconds: float = 300
    redelivery_seconds: tuple[float, ...] = (1, 3, 9, 27)


class ReplyService:
    """Generates, posts and records each turn's reply, and keeps track of the generations in progress."""

    def __init__(
        self,
        timeouts: ReplyTimeouts,
        hooks: Sequence[ReplyHook],
        filters: ReplyFilters,
        speaker_selector: SpeakerSelector,
        clock: Clock,
    ) -> None:
        self._timeouts, self._hooks, self._speaker_selector, self._clock = timeouts, hooks, speaker_selector, clock
        self._filters = filters
        self._runs: dict[str, GenerationRun] = {}
        self._turns: dict[str, Turn] = {}

    def current_turn(self, conversation_id: str) -> Turn | None:
        """The turn that is being written or posted there."""
        return self._turns.get(conversation_id)

    def text_so_far(self, conversation_id: str) -> tuple[str, str] | None:
        """The id of the turn that is being written there, and the text that it has streamed."""
        run = self._runs.get(conversation_id)
        return (run.turn.id, run.sink.streamed) if run else None

    def in_progress(self, conversation_id: str) -> GenerationRun | None:
        run = self._runs.get(conversation_id)
        return run if run and run.is_running else None

    async def deliver(self, turn: Turn, compose: Compose) -> Outcome:
        """Have `compose` write into a sink, unless the text is there already, and see the turn through.

        If this is cancelled or the database fails, the turn stays unfinished on disk, and recovery takes it up.
        """
        hook_runner = HookRunner(turn, () if turn.is_swipe else self._hooks)
        self._turns[turn.room.id] = turn
        try:
            sender = ReplySender(turn)
            outcome = await self._write_and_show(turn, sender, hook_runner, compose)
            if stage := ENDINGS.get((draft := outcome.draft).ending):
                measured = replace(draft, stage_times=turn.stopwatch.stop(), tool_use=turn.trace.tool_use)
                await self._finish(turn, measured, sender, compose)
                hook_runner.emit(stage, draft.text, draft.failure)
            return outcome
        finally:
            self._turns.pop(turn.room.id, None)
            hook_runner.emit("cleanup")
            await hook_runner.wait_until_done()

    async def _write_and_show(
        self, turn: Turn, sender: ReplySender, hook_runner: HookRunner, compose: Compose
    ) -> Outcome:
        outcome = Outcome(turn, turn.record.draft or ReplyDraft("", TurnState.STOPPED))
        try:
            if not turn.record.draft:
                outcome = await self._write(turn, sender, hook_runner, compose)
            elif turn.record.redo and turn.record.redo.is_edit:  # or an edit would be a way round the filters
                outcome = Outcome(turn, await self._filters.apply(turn, outcome.draft))
            turn.stopwatch.begin("deliver")
            if not (outcome.starts_over or _is_failed_retry(turn, outcome.draft)):
                sender.choose_buttons(outcome.draft)
                await self._show_final(sender, await final_text(turn, outcome.draft))
            if sender.is_in_doubt:
                draft = replace(outcome.draft, ending=TurnState.FAILED, failure="unconfirmed", marks=())
                return replace(outcome, draft=draft)
        except StorageError:
            raise
        except Exception as error:
            return replace(outcome, draft=await _draft_after_send_error(turn, sender, error))
        return outcome

    async def _write(self, turn: Turn, sender: ReplySender, hook_runner: HookRunner, compose: Compose) -> Outcome:
        run = GenerationRun(turn, sender, hook_runner, self._filters, self._timeouts.turn_seconds)
        self._runs[turn.room.id] = run
        try:
            return await run.run(compose)
        finally:
            del self._runs[turn.room.id]

    async def _show_final(self, sender: ReplySender, text: str) -> None:
        for pause in self._timeouts.redelivery_seconds:
            try:
                return await sender.show(text, is_final=True)
            except PlatformUnavailable:
                await asyncio.sleep(pause)
        return await sender.show(text, is_final=True)

    async def _finish(self, turn: Turn, draft: ReplyDraft, sender: ReplySender, compose: Compose) -> None:
        turns, now = turn.room.store.turns, self._clock()
        discards = is_discarded(turn, draft) and not draft.text  # words that may have gone out are kept
        if _is_failed_retry(turn, draft):
            await self._undo_retry(turn, draft, compose)
        elif turn.record.redo:
            await turns.finish_redo(turn.id, draft, now, discards=discards)
        else:
            # A stop is meant for the whole round, and one apology is enough.
            goes_on = draft.ending in (TurnState.DONE, TurnState.SILENT)
            then = await self._speaker_selector.next_round(turn.room, turn.record, draft.text) if goes_on else None
            entry = _timeline_entry(turn, draft, sender.first_id)
            await turns.finish(turn.id, draft, entry, now, discards=discards, then=then)

    async def _undo_retry(self, turn: Turn, failed: ReplyDraft, compose: Compose) -> None:
        """Return to the version before the retry, and say under it what went wrong."""
        in_place = turn.platform.traits.redoes_in_place
        showing = await turn.room.store.queue.take_back(turn.room.id, turn.id, failed, self._clock(), in_place)
        if showing and (earlier := showing.draft):
            draft = replace(earlier, text=earlier.text if in_place else "", failure=failed.failure or earlier.failure)
            await self.deliver(replace(turn, record=replace(showing, draft=draft)), compose)


def _is_failed_retry(turn: Turn, draft: ReplyDraft) -> bool:
    redo = turn.record.redo
    return bool(redo and redo.can_be_taken_back and not draft.text and draft.ending is not TurnState.DONE)


async def _draft_after_send_error(turn: Turn, sender: ReplySender, error: Exception) -> ReplyDraft:
    """Decide how a turn ends whose reply could not be shown. `DELIVERING` means that it is tried again later."""
    if isinstance(error, MessageGone):
        return ReplyDraft("", TurnState.STOPPED)
    if isinstance(error, PlatformError):
        log.warning("reply_not_delivered", conversation=turn.room.id, turn=turn.id, cause=error)
    else:
        log.exception("delivery_crashed", conversation=turn.room.id, turn=turn.id)
    may_try_again = isinstance(error, MessageNotSent) or turn.record.attempt < MOST_DELIVERY_ATTEMPTS
    if isinstance(error, PlatformUnavailable) and may_try_again:
        return ReplyDraft("", TurnState.DELIVERING)
    draft = ReplyDraft("", TurnState.FAILED, "undeliverable" if isinstance(error, PlatformError) else "internal")
    if not (turn.record.is_unasked or _is_failed_retry(turn, draft)):
        with contextlib.suppress(PlatformError):  # it may have been the words that were refused, and not the bot
            await sender.add_notice(turn.notice_texts(f"chat.failed.{draft.failure}"))
    return draft


def _timeline_entry(turn: Turn, draft: ReplyDraft, platform_id: str | None) -> NewMessage | None:
    """Make the reply's timeline row.

    It follows the last message that the model saw, ahead of what arrived meanwhile.
    """
    if not platform_id:
        return None
    return NewMessage(
        turn.room.id,
        platform_id,
        turn.author,
        draft.text,
        turn.record.horizon.sent_at,
        AdmissionVerdict(Disposition.NOT_ADDRESSED, rule_for(draft.ending)),
        addressee_ids=turn.record.asker_ids,
    )
