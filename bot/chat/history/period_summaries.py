"""Sums up a period for a turn, a command or a page: from kept summaries, and as many new ones as one run may cost."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from cachetools import LRUCache

from bot.chat.history.ranges import HistoryRangeLoader, LoadedRange
from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import Room
from bot.core.clock import HOUR, Clock
from bot.core.log import Log
from bot.core.rate_limiter import RateLimiter
from bot.core.tasks import BackgroundTasks
from bot.core.transcript import TranscriptRenderer
from bot.memory.message_recaps import summary_budget
from bot.memory.periods.outline import KeptSummaries, PeriodOutline, PeriodSection, interleaved, outline
from bot.memory.periods.writer import (
    DEADLINE_SECONDS,
    SummaryPrompt,
    prompt_for_messages,
    prompt_for_parts,
    write_summary,
)
from bot.memory.summaries import NoUsableSummary
from bot.providers.errors import TRANSIENT_ERRORS, ModelError, ModelErrorKind
from repositories.messages.audience_filtered import HistoryRange
from repositories.records import Member, Message

log = Log(__name__)
MOST_MESSAGES = 20_000  # of one period, the latest
# What one run may take. All that a turn asks for counts as one.
MOST_REQUESTS, MOST_TOKENS, MOST_FAILURES, WAITING_SECONDS = 16, 60_000, 3, 30
REQUESTS_AT_ONCE = 4
LARGEST_REQUEST = 8000  # tokens of material, however large the context: more would only make the summary thinner
REQUESTS_OF_A_GROUP, OF_EVERYONE = 60, 1000  # in an hour
REMEMBERED_TURNS = 256
BACKGROUND_SECONDS = MOST_REQUESTS * DEADLINE_SECONDS  # for a run that nobody is waiting for


class SummaryFailure(StrEnum):
    """Why a run left messages without a summary, other than that they were too many for one."""

    BUDGET = "budget"
    ACCOUNT = "account"
    UNAVAILABLE = "unavailable"
    REFUSED = "refused"
    UNUSABLE = "unusable"
    TINY_MODEL = "tiny_model"
    TOO_OFTEN = "too_often"
    UNCHECKED = "unchecked"
    UNEXPECTED = "unexpected"

    @classmethod
    def of(cls, error: ModelError | NoUsableSummary) -> "SummaryFailure":
        if isinstance(error, NoUsableSummary):
            return cls.UNUSABLE
        if error.kind is ModelErrorKind.OVER_BUDGET:
            return cls.BUDGET
        if error.kind in (ModelErrorKind.UNAUTHORISED, ModelErrorKind.NO_CREDIT):
            return cls.ACCOUNT
        return cls.UNAVAILABLE if error.kind in (*TRANSIENT_ERRORS, ModelErrorKind.STALLED) else cls.REFUSED


@dataclass(frozen=True)
class PeriodSummary:
    """What is known of a period. Every loaded message is in one section, with or without a summary."""

    sections: Mapping[str, Sequence[PeriodSection]]  # by conversation, the busiest first, and each in order
    loaded: LoadedRange
    missing: int  # how many messages another run could sum up
    failure: SummaryFailure | None = None

    def quotable(self, section: PeriodSection) -> list[Message]:
        return [each for each in section.messages if each.seq not in self.loaded.unchecked]


@dataclass
class _SummaryRun:
    """Whom one run is charged to, and what it has left to spend."""

    member: Member | None
    turn_id: str
    seconds: float  # how long it may wait
    requests: int = MOST_REQUESTS
    tokens: int = MOST_TOKENS
    failures: int = 0
    failure: SummaryFailure | None = None  # the last
    waited: float = 0  # seconds
    tried: set[str] = field(default_factory=set)  # fingerprints

    def affords(self, tokens: int) -> bool:
        has_given_up = self.failures >= MOST_FAILURES or self.waited >= self.seconds
        return self.requests > 0 and self.tokens >= tokens and not has_given_up


class PeriodSummaryService:
    """Summarises a range of history, each conversation by itself. What one run leaves undone, the next goes on with."""

    def __init__(
        self, loader: HistoryRangeLoader, models: ModelSelector, tasks: BackgroundTasks, bot_name: str, clock: Clock
    ) -> None:
        self.loader, self._models, self._tasks, self._bot_name, self._clock = loader, models, tasks, bot_name, clock
        self._requests = RateLimiter(REQUESTS_OF_A_GROUP, OF_EVERYONE, HOUR)
        self._runs: LRUCache[str, _SummaryRun] = LRUCache(REMEMBERED_TURNS)  # by turn
        self._writing: dict[str, asyncio.Task[object]] = {}  # by fingerprint

    async def summarise(
        self,
        room: Room,
        wanted: HistoryRange,
        member: Member | None = None,
        turn_id: str = "",
        *,
        waits_for_all: bool = False,
    ) -> PeriodSummary:
        """Sum up what the range's audience may see, at the cost of the room's group and of `member`.

        A model that fails, is tiny or is over budget raises nothing: its sections have no points. With
        `waits_for_all` it waits for every request that it makes, however slow the model.
        """
        run = _SummaryRun(member, turn_id, BACKGROUND_SECONDS if waits_for_all else WAITING_SECONDS)
        if turn_id:
            run = self._runs.setdefault(turn_id, run)
        tokens, is_tiny = await self._model_size(room, member)
        loaded = await self.loader.load(room, wanted, MOST_MESSAGES, latest=True)
        outlines = await asyncio.to_thread(_outlines, loaded, room, tokens)
        # A tiny model copies or invents, where the messages themselves would be true.
        if is_tiny:
            run.failure = SummaryFailure.TINY_MODEL
        elif await self._write_due(room, run, outlines, loaded, tokens):
            loaded = await self.loader.load_stored(room, wanted, MOST_MESSAGES, latest=True)  # it may have changed
            outlines = await asyncio.to_thread(_outlines, loaded, room, tokens)
        return await _summary(
            room, outlines, loaded, run.failure or (SummaryFailure.UNCHECKED if loaded.unchecked else None)
        )

    async def kept(self, room: Room, wanted: HistoryRange) -> PeriodSummary:
        """Return the summaries that there are already. It costs nothing."""
        tokens, _ = await self._model_size(room, None)
        loaded = await self.loader.load(room, wanted, MOST_MESSAGES, latest=True)
        return await _summary(room, await asyncio.to_thread(_outlines, loaded, room, tokens), loaded)

    async def _model_size(self, room: Room, member: Member | None) -> tuple[int, bool]:
        """How many tokens of material one request takes, and whether the model is tiny."""
        model = self._models.chain(room, ModelPurpose.CATCHUP, member)
        await model.refresh()
        return min(summary_budget(room.settings, model)[0], LARGEST_REQUEST), model.is_tiny

    async def _write_due(
        self, room: Room, run: _SummaryRun, outlines: Sequence[PeriodOutline], loaded: LoadedRange, tokens: int
    ) -> bool:
        """Write the missing summaries until the run is spent, and return whether any was missing."""
        slots, loop, was_due = asyncio.Semaphore(REQUESTS_AT_ONCE), asyncio.get_running_loop(), False

        async def write(part: PeriodOutline, kept: KeptSummaries) -> None:
            async with slots:
                if task := self._writing.get(part.fingerprint) or self._start(room, run, part, kept, tokens):
                    await asyncio.wait([task])  # what is paid for is finished and kept, even if nobody waits any more

        began = loop.time()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(run.seconds - run.waited):
                while run.affords(0):
                    kept = await _kept(room, outlines, loaded)
                    due = interleaved([each.due(kept) for each in outlines])
                    due = [each for each in due if each.fingerprint not in run.tried and _is_checked(each, loaded)]
                    if not due:
                        break
                    was_due = True
                    run.tried.update(each.fingerprint for each in due)
                    # Merging is cheap, so it does not wait behind a year of days.
                    await asyncio.gather(*(write(each, kept) for each in sorted(due, key=lambda each: not each.parts)))
        run.waited += loop.time() - began
        return was_due

    def _start(
        self, room: Room, run: _SummaryRun, part: PeriodOutline, kept: KeptSummaries, tokens: int
    ) -> asyncio.Task[object] | None:
        if not run.affords(0):
            return None
        transcript = TranscriptRenderer(self._bot_name, room.zone, room.texts)
        if part.parts:
            prompt = prompt_for_parts(part.sections(kept), transcript, room.texts, tokens)
        else:
            prompt = prompt_for_messages(part.messages, transcript, room.texts)
        if not run.affords(prompt.tokens):
            run.requests = 0
            return None
        if not self._requests.take(room.group.id, self._clock()):
            run.requests, run.failure = 0, SummaryFailure.TOO_OFTEN
            return None
        run.requests, run.tokens = run.requests - 1, run.tokens - prompt.tokens
        task = self._writing[part.fingerprint] = self._tasks.spawn(self._write(room, run, part, prompt))
        task.add_done_callback(lambda _: self._writing.pop(part.fingerprint))
        return task

    async def _write(self, room: Room, run: _SummaryRun, part: PeriodOutline, prompt: SummaryPrompt) -> None:
        if await room.store.period_summaries.find([part.fingerprint]):  # another run wrote it while this one queued
            return
        model = self._models.chain(room, ModelPurpose.CATCHUP, run.member, turn_id=run.turn_id)
        try:
            points = await write_summary(model, prompt, summary_budget(room.settings, model)[1])
        except (ModelError, NoUsableSummary) as error:
            run.failures, run.failure = run.failures + 1, SummaryFailure.of(error)
            log.warning("period_summary_failed", conversation=part.messages[0].conversation_id, cause=repr(error))
        else:
            if model.is_tiny:  # the chain has fallen back on one
                run.failures, run.failure = run.failures + 1, SummaryFailure.TINY_MODEL
            else:
                await room.store.period_summaries.keep(part.messages, points)


def _outlines(loaded: LoadedRange, room: Room, tokens: int) -> list[PeriodOutline]:
    by_conversation = defaultdict(list)
    for message in loaded.messages:
        by_conversation[message.conversation_id].append(message)
    return [outline(each, room.zone, tokens) for each in sorted(by_conversation.values(), key=len, reverse=True)]


async def _summary(
    room: Room, outlines: Sequence[PeriodOutline], loaded: LoadedRange, failure: SummaryFailure | None = None
) -> PeriodSummary:
    kept = await _kept(room, outlines, loaded)
    sections = {each.messages[0].conversation_id: each.sections(kept) for each in outlines}
    missing = sum(len(part.messages) for each in outlines for part in each.due(kept) if not part.parts)
    return PeriodSummary(sections, loaded, missing, failure)


def _is_checked(part: PeriodOutline, loaded: LoadedRange) -> bool:
    return not loaded.unchecked or loaded.unchecked.isdisjoint(each.seq for each in part.messages)


async def _kept(room: Room, outlines: Sequence[PeriodOutline], loaded: LoadedRange) -> KeptSummaries:
    parts = [part for each in outlines for part in each.walk() if _is_checked(part, loaded)]
    return await room.store.period_summaries.find([part.fingerprint for part in parts])
