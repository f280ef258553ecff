"""The life of a reply: it can be stopped, it has a deadline, and whatever happens, its turn comes to an end."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from bot.chat.delivery import Delivery
from bot.chat.generation import Generated
from bot.chat.planning import Turn
from bot.chat.sink import ReplySink
from bot.core.clock import Clock
from bot.core.fences import close_fence
from bot.core.log import Log
from bot.core.platform import MessageGone, NotSent, PlatformError, PlatformUnavailable
from bot.providers.errors import Fault, ModelError
from bot.providers.model import Finish, Usage
from repositories.records import SELF_ID, AuthorKind, Disposition, Member, NewMessage, Verdict
from repositories.turns import Draft, TurnState

log = Log(__name__)
Compose = Callable[[Turn, ReplySink], Awaitable[Generated]]
MOST_DELIVERY_ATTEMPTS = 60  # about an hour of trying
WHY_EMPTY = {Finish.COMPLETE: "empty", Finish.LENGTH: "out_of_room", Finish.FILTERED: "filtered"}
WHY_SHORT = {Finish.LENGTH: "truncated", Finish.FILTERED: "filtered"}


@dataclass(frozen=True)
class Deadlines:
    turn_seconds: float = 300
    redelivery_seconds: tuple[float, ...] = (1, 3, 9, 27)


@dataclass(frozen=True)
class Outcome:
    turn: Turn
    draft: Draft
    usage: Usage = field(default_factory=Usage)
    error: ModelError | None = None


class Writing:
    """A generation in progress."""

    def __init__(self, turn: Turn, seconds: float) -> None:
        self.turn, self.was_stopped = turn, False
        self.deadline: asyncio.Timeout | None = asyncio.timeout(seconds)

    def stop(self) -> None:
        self.was_stopped = True
        if self.deadline and not self.deadline.expired():
            self.deadline.reschedule(0)


class Replies:
    def __init__(self, deadlines: Deadlines, clock: Clock) -> None:
        self._deadlines, self._clock = deadlines, clock
        self._writing: dict[str, Writing] = {}

    def in_progress(self, conversation_id: str) -> Writing | None:
        return self._writing.get(conversation_id)

    async def deliver(self, turn: Turn, compose: Compose) -> Outcome:
        """Have `compose` write into a sink, unless the text is there already, and see the turn through.

        If this is cancelled, the turn stays unfinished on disk, and recovery takes it up.
        """
        delivery, outcome = Delivery(turn), Outcome(turn, turn.record.draft or Draft("", TurnState.STOPPED))
        try:
            if not turn.record.draft:
                outcome = await self._write(turn, delivery, compose)
            await self._show_final(turn, delivery, outcome.draft)
            if delivery.is_in_doubt:
                outcome = replace(outcome, draft=Draft(outcome.draft.text, TurnState.FAILED, "unconfirmed"))
        except Exception as error:
            outcome = replace(outcome, draft=await _after_mishap(turn, delivery, error))
        if outcome.draft.ending is not TurnState.DELIVERING:
            message = _timeline_entry(turn, outcome.draft, delivery.first_id)
            await turn.room.store.turns.finish(turn.id, outcome.draft, message, self._clock())
        return outcome

    async def _write(self, turn: Turn, delivery: Delivery, compose: Compose) -> Outcome:
        writing = self._writing[turn.room.id] = Writing(turn, self._deadlines.turn_seconds)
        sink = ReplySink(turn, delivery, on_lost=writing.stop)
        progress = asyncio.create_task(sink.show_progress())
        try:
            outcome = await self._compose(writing, sink, compose)
            outcome = replace(outcome, draft=replace(outcome.draft, marks=tuple(sorted(sink.marks))))
            sink.close()
            await turn.room.store.turns.settle(turn.id, outcome.draft)
            await progress  # raises what kept it from showing the text
        finally:
            progress.cancel()
        return outcome

    async def _compose(self, writing: Writing, sink: ReplySink, compose: Compose) -> Outcome:
        turn = writing.turn
        assert writing.deadline is not None
        try:
            async with writing.deadline:
                generated = await compose(turn, sink)
        except TimeoutError:
            if writing.was_stopped:
                return Outcome(turn, Draft(sink.text, TurnState.STOPPED))
            return _failed(turn, sink, ModelError(Fault.STALLED, f"no end after {self._deadlines.turn_seconds:g} s"))
        except ModelError as error:
            return _failed(turn, sink, error)
        except Exception:
            log.exception("turn_crashed", conversation=turn.room.id, turn=turn.id)
            return Outcome(turn, Draft(sink.text, TurnState.FAILED, "internal"))
        finally:
            writing.deadline = None
            del self._writing[turn.room.id]
        if sink.text or sink.marks or sink.has_acted:
            return Outcome(turn, Draft(sink.text, TurnState.DONE, WHY_SHORT.get(generated.finish)), generated.usage)
        return Outcome(turn, Draft("", TurnState.FAILED, WHY_EMPTY[generated.finish]), generated.usage)

    async def _show_final(self, turn: Turn, delivery: Delivery, draft: Draft) -> None:
        notes = [f"chat.marks.{mark}" for mark in draft.marks] + [f"chat.failed.{draft.failure}"] * bool(draft.failure)
        text = "\n\n".join([close_fence(draft.text), *map(turn.room.texts, notes)]) if notes else draft.text
        for pause in self._deadlines.redelivery_seconds:
            try:
                return await delivery.show(text, is_final=True)
            except PlatformUnavailable:
                await asyncio.sleep(pause)
        return await delivery.show(text, is_final=True)


async def _after_mishap(turn: Turn, delivery: Delivery, error: Exception) -> Draft:
    """How a turn ends whose reply could not be shown. `DELIVERING` means that it is to be tried again later."""
    if isinstance(error, MessageGone):
        return Draft("", TurnState.STOPPED)
    if isinstance(error, PlatformError):
        log.warning("reply_not_delivered", conversation=turn.room.id, turn=turn.id, cause=error)
    else:
        log.exception("delivery_crashed", conversation=turn.room.id, turn=turn.id)
    may_try_again = isinstance(error, NotSent) or turn.record.attempt < MOST_DELIVERY_ATTEMPTS
    if isinstance(error, PlatformUnavailable) and may_try_again:
        return Draft("", TurnState.DELIVERING)
    failure = "undeliverable" if isinstance(error, PlatformError) else "internal"
    with contextlib.suppress(PlatformError):  # it may have been the words that were refused, and not the bot
        await delivery.add_notice(turn.room.texts(f"chat.failed.{failure}"))
    return Draft("", TurnState.FAILED, failure)


def _failed(turn: Turn, sink: ReplySink, error: ModelError) -> Outcome:
    return Outcome(turn, Draft(sink.text, TurnState.FAILED, error.fault), error=error)


def _timeline_entry(turn: Turn, draft: Draft, platform_id: str | None) -> NewMessage | None:
    """It stands right after the last message that it saw, ahead of what arrived while it was being written."""
    if not draft.text or not platform_id:
        return None
    return NewMessage(
        turn.room.id,
        platform_id,
        Member(SELF_ID, turn.persona.name, AuthorKind.SELF),
        draft.text,
        turn.record.horizon.sent_at,
        Verdict(Disposition.NOT_ADDRESSED, "own_message"),
    )
