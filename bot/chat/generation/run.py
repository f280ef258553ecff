"""Runs one generation, which can be stopped and has a deadline. Unless the database fails, it ends in a draft."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from bot.chat.admission.budget import failure_at_limit
from bot.chat.delivery.hooks import HookRunner
from bot.chat.delivery.reply_filters import ReplyFilters
from bot.chat.delivery.reply_sender import ReplySender
from bot.chat.delivery.sink import ReplySink
from bot.chat.generation.stage import GenerationResult
from bot.chat.planning import Turn
from bot.config.chat import FAILURE_STRATEGY, FailureStrategy
from bot.core.log import Log
from bot.providers.errors import ModelError, ModelErrorKind, OverBudget
from bot.providers.model import FinishReason, TokenUsage
from repositories.db.database import StorageError
from repositories.records import TurnState
from repositories.turns.turns import ReplyDraft

log = Log(__name__)
Compose = Callable[[Turn, ReplySink], Awaitable[GenerationResult]]
WHY_EMPTY = {FinishReason.COMPLETE: "empty", FinishReason.LENGTH: "out_of_room", FinishReason.FILTERED: "filtered"}
WHY_SHORT = {FinishReason.LENGTH: "truncated", FinishReason.FILTERED: "filtered"}


@dataclass(frozen=True)
class Outcome:
    """Holds the result of a turn: its reply, the tokens that it used, and the model's error if there was one."""

    turn: Turn
    draft: ReplyDraft
    usage: TokenUsage = field(default_factory=TokenUsage)
    error: ModelError | None = None

    @property
    def text(self) -> str:
        """The reply's words, after any filters. It is empty if there are none."""
        return self.draft.text

    @property
    def starts_over(self) -> bool:
        """Whether its question grew before anything was shown, so that the turn is to be planned again."""
        return self.draft.ending is TurnState.PENDING


def is_discarded(turn: Turn, draft: ReplyDraft) -> bool:
    if turn.record.is_unasked and not turn.record.is_scheduled:  # people's talk stays, whatever became of the turn
        return False
    return draft.ending is TurnState.FAILED and turn.room.settings[FAILURE_STRATEGY] != FailureStrategy.KEEP_FAILED


def _to_keep(turn: Turn, draft: ReplyDraft) -> ReplyDraft:
    """Return what to keep of the draft. Nothing is kept of a retry that broke off, so the version before it returns."""
    if draft.ending is TurnState.SILENT:
        return ReplyDraft("", TurnState.SILENT)
    has_failed, redo = draft.ending is TurnState.FAILED, turn.record.redo
    is_broken_retry = (
        redo and redo.can_be_taken_back and (has_failed or draft.failure == WHY_SHORT[FinishReason.FILTERED])
    )
    if is_broken_retry or (has_failed and turn.record.is_unasked) or is_discarded(turn, draft):
        return ReplyDraft("", TurnState.FAILED, draft.failure)
    return draft


class GenerationRun:
    """Streams one turn's reply into its sink, and makes a draft of it, even after a stop, timeout or error."""

    def __init__(
        self, turn: Turn, sender: ReplySender, hook_runner: HookRunner, filters: ReplyFilters, seconds: float
    ) -> None:
        self.turn, self._filters = turn, filters
        self.sink = ReplySink(turn, sender, hook_runner, self.stop, self._interrupt, filters.holds_back(turn))
        self.is_running, self._was_stopped = True, False
        self._hook_runner, self._seconds, self._deadline = hook_runner, seconds, asyncio.timeout(seconds)

    def stop(self) -> None:
        """Close the request to the model, and keep what it has written."""
        self._was_stopped = True
        self._interrupt()

    def _interrupt(self) -> None:
        if self.is_running and not self._deadline.expired():
            self._deadline.reschedule(0)

    async def run(self, compose: Compose) -> Outcome:
        """Generate the reply and store its draft. Raises whatever kept the sink from showing its progress."""
        turn, sink = self.turn, self.sink
        progress = asyncio.create_task(sink.show_progress())
        try:
            outcome = await self._compose(compose)
            citations = sink.reply.citations if turn.references.has_any or turn.continues else ()
            marks = turn.continues.marks if turn.continues else tuple(dict.fromkeys(sink.marks))
            draft = replace(outcome.draft, marks=marks, citations=citations)
            if not sink.is_outdated or self._was_stopped:
                draft = _to_keep(turn, await self._filters.apply(turn, draft))
            if sink.is_outdated and not self._was_stopped:  # also if the question grew while the filters ran
                return Outcome(turn, ReplyDraft("", TurnState.PENDING))
            sink.close()
            await turn.room.store.turns.settle(turn.id, draft)
            await progress
        finally:
            progress.cancel()
        return replace(outcome, draft=draft)

    async def _compose(self, compose: Compose) -> Outcome:
        turn, sink = self.turn, self.sink
        try:
            async with self._deadline:
                self._hook_runner.emit("before")
                await self._hook_runner.wait_until_done()
                generated = await compose(turn, sink)
        except TimeoutError:
            if sink.has_looped:
                return self._looped()
            if self._was_stopped:
                return Outcome(turn, ReplyDraft(sink.text, TurnState.STOPPED))
            return self._failed(ModelError(ModelErrorKind.STALLED, f"no end after {self._seconds:g} s"))
        except OverBudget as over:
            self.is_running = False  # the deadline has ended, so `stop` must not move it during the write below
            failure = await failure_at_limit(turn.room, turn.record, over, has_text=bool(sink.text))
            return Outcome(turn, ReplyDraft(sink.text, TurnState.FAILED, failure))
        except ModelError as error:
            return self._failed(error)
        except StorageError:
            raise
        except Exception:
            log.exception("turn_crashed", conversation=turn.room.id, turn=turn.id)
            return Outcome(turn, ReplyDraft(sink.text, TurnState.FAILED, "internal"))
        finally:
            self.is_running = False
        return self._ended(generated)

    def _ended(self, generated: GenerationResult) -> Outcome:
        turn, sink = self.turn, self.sink
        if generated.finish is FinishReason.LENGTH:
            sink.note_cut_off()
        if sink.has_looped:
            return self._looped()
        if self._is_silent(generated):
            return Outcome(turn, ReplyDraft("", TurnState.SILENT), generated.usage)
        if sink.text or sink.marks or sink.has_acted:
            return Outcome(
                turn, ReplyDraft(sink.text, TurnState.DONE, WHY_SHORT.get(generated.finish)), generated.usage
            )
        return Outcome(turn, ReplyDraft("", TurnState.FAILED, WHY_EMPTY[generated.finish]), generated.usage)

    def _is_silent(self, generated: GenerationResult) -> bool:
        """Whether the model chose to say nothing. Words that people have seen already are not taken back."""
        sink = self.sink
        if not self.turn.record.may_stay_silent:
            return False
        if generated.stays_silent or sink.has_written_silence:
            return not (sink.has_shown and sink.text)
        return generated.finish is FinishReason.COMPLETE and not (sink.text or sink.marks)

    def _looped(self) -> Outcome:
        text = self.sink.text
        return Outcome(self.turn, ReplyDraft(text, TurnState.DONE if text else TurnState.FAILED, "looped"))

    def _failed(self, error: ModelError) -> Outcome:
        return Outcome(self.turn, ReplyDraft(self.sink.text, TurnState.FAILED, error.kind), error=error)
