"""Decides when a conversation's scenes need a recap, and has it written, in the background or at once."""

import contextlib
import itertools
from collections import Counter
from collections.abc import AsyncIterator, Sequence

from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import Room
from bot.chat.spending import as_refusal
from bot.config.chat import HISTORY_MESSAGES
from bot.config.scenes import RUNNING_RECAP, SCENE_BREAKS
from bot.core.clock import HOUR, Clock
from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.core.rate_limiter import RateLimiter
from bot.memory.story.breaks import SceneBreakFinder, is_long_silence
from bot.memory.story.recapper import StoryRecapper
from bot.memory.story.writer import StoryRecapWriter
from bot.memory.summaries import NoUsableSummary
from bot.providers.errors import ModelError, OverBudget
from locales import Refusal
from repositories.audience.predicate import NO_HORIZON
from repositories.memory.scene_recaps import RECAP_JOB
from repositories.memory.scenes import NewSceneName
from repositories.memory.story import BEGINNING, RecapSpan, Scene, TimelineStretch
from repositories.records import PAST_RULES, AuthorKind, Member, Message, Role, TimelinePosition
from repositories.turns.turn_records import TurnRecord

log = Log(__name__)
MOST_MESSAGES = 1000  # that one turn or command can add to what is recapped
FEWEST_REPLIES = 3  # in a window, before a conversation counts as a story
STILL_CHANGING = 4  # the newest messages, which are the ones that get swiped and edited
KEPT_BY_COMPACTING = 2
REDOS_AN_HOUR, ALL_REDOS_AN_HOUR = 20, 2000
MOST_REFUSAL_COUNTS = 10_000  # passages


class SceneRecapService:
    """Ends scenes, compacts the history, and queues or runs the writing of their recaps."""

    def __init__(self, models: ModelSelector, bot_name: str, clock: Clock) -> None:
        self._models, self._bot_name, self._clock = models, bot_name, clock
        self._locks = KeyedLocks()  # so that the job and a command do not pay for the same recap
        self._redo_limiter = RateLimiter(REDOS_AN_HOUR, ALL_REDOS_AN_HOUR, HOUR)
        self._refusal_counts: Counter[str] = Counter()

    def recaps_automatically(self, room: Room) -> bool:
        """Whether recaps are written unasked. A tiny model's are mostly invention, and would stay in every prompt."""
        return room.settings[RUNNING_RECAP] and not self._writer(room).model.is_tiny

    async def request_if_needed(self, room: Room, window: Sequence[Message], dropped: int, leaving_soon: int) -> None:
        """Ask for the job if there may be a new break, or if the window has left messages behind or is about to."""
        needs_recaps = (
            self.recaps_automatically(room)
            and (leaving := dropped or leaving_soon)
            and await _is_unrecapped(room, window[leaving - 1])
            and await _is_a_story(room, window)
        )
        if needs_recaps:  # also recap what is still in the window, to be ready for its next step
            last = window[max(len(window) - STILL_CHANGING, dropped, leaving_soon) - 1]
            await self._mark_for_recap(room, TimelineStretch(BEGINNING, last.position), with_imported=False)
        if needs_recaps or _may_hold_a_break(room, window):
            await self.request(room)

    async def end_scene(self, room: Room, naming: NewSceneName | None) -> Scene:
        latest = await room.store.timeline.latest(room.id)
        if not latest or not await room.store.scenes.end(room.id, latest[0].position, naming):
            raise Refusal("story.empty_scene")
        scenes = (await room.store.scene_recaps.story(room.audience)).scenes
        ended = next(scene for scene in scenes if scene.stretch.through == latest[0].position)
        if self.recaps_automatically(room):
            await self._mark_for_recap(room, ended.stretch, with_imported=True)
            await self.request(room)
        return ended

    async def request(self, room: Room) -> None:
        await room.store.jobs.request(RECAP_JOB, room.id)

    async def catch_up(self, room: Room) -> bool:
        """Find new scene breaks and write the recaps that are due. Returns and raises what `StoryRecapper` does."""
        async with self._locks.hold(room.id):
            writer = self._writer(room)
            await writer.model.refresh()
            await SceneBreakFinder(room.store, room.id, writer).run()
            if len(self._refusal_counts) > MOST_REFUSAL_COUNTS:
                self._refusal_counts.clear()
            return not self.recaps_automatically(room) or await self._recapper(room, self._refusal_counts).catch_up()

    async def redo(self, room: Room, scene: Scene, member: Member) -> None:
        if not self._redo_limiter.take(room.group.id, self._clock()):
            raise Refusal("story.too_many_redos", limit=REDOS_AN_HOUR)
        async with self._interactive_recapper(room, member) as recapper:
            await self._mark_for_recap(room, scene.stretch, with_imported=True)
            await recapper.redo(scene)

    async def compact(self, room: Room, member: Member) -> int:
        """Recap the window, and only then empty it. Call it under the channel lock. Returns how many messages left."""
        if not room.settings[RUNNING_RECAP]:
            raise Refusal("story.off")
        next_turn = TurnRecord("", TimelinePosition(self._clock(), NO_HORIZON), (), Role.MEMBER)
        window = await room.store.timeline.window(room.id, next_turn, room.settings[HISTORY_MESSAGES])
        if not (leaving := window.messages[:-KEPT_BY_COMPACTING]):
            raise Refusal("story.nothing_to_compact")
        first, last = leaving[0], leaving[-1].position
        async with self._interactive_recapper(room, member) as recapper:
            await self._mark_for_recap(room, TimelineStretch(BEGINNING, last), with_imported=False)
            if any(message.rule in PAST_RULES for message in leaving):
                await self._mark_for_recap(
                    room, TimelineStretch(TimelinePosition(first.sent_at, first.seq - 1), last), with_imported=True
                )
            await recapper.catch_up()
        await room.store.conversations.move_window(room.id, last)
        return len(leaving)

    @contextlib.asynccontextmanager
    async def _interactive_recapper(self, room: Room, member: Member) -> AsyncIterator[StoryRecapper]:
        """Yield a recapper for work that someone waits for. Whatever it leaves undone is left to the job."""
        model = self._writer(room).model
        if model.is_tiny:
            raise Refusal("story.tiny_model")
        await model.refresh()
        try:
            async with self._locks.hold(room.id):
                yield self._recapper(room, Counter(), member)  # a member's request retries refused passages
        except OverBudget as over:
            raise as_refusal(over) from None
        except (ModelError, NoUsableSummary) as error:
            log.warning("recap_failed", conversation=room.id, cause=repr(error))
            raise Refusal("story.failed") from error
        finally:
            await self.request(room)

    async def _mark_for_recap(self, room: Room, stretch: TimelineStretch, *, with_imported: bool) -> None:
        await room.store.scene_recaps.mark_for_recap(room.id, RecapSpan(stretch, with_imported), MOST_MESSAGES)

    def _writer(self, room: Room, member: Member | None = None) -> StoryRecapWriter:
        return StoryRecapWriter(
            self._models.chain(room, ModelPurpose.RECAP, member), room.settings, room.texts, self._bot_name, room.cast
        )

    def _recapper(self, room: Room, refusal_counts: Counter[str], member: Member | None = None) -> StoryRecapper:
        return StoryRecapper(room.store, room.id, self._writer(room, member), self._clock, refusal_counts)


async def _is_unrecapped(room: Room, message: Message) -> bool:
    return (await room.store.scene_recaps.story(room.audience)).reach < message.position


async def _is_a_story(room: Room, window: Sequence[Message]) -> bool:
    replies = sum(each.author.kind is AuthorKind.SELF and each.rule not in PAST_RULES for each in window)
    return replies >= FEWEST_REPLIES or bool((await room.store.scene_recaps.story(room.audience)).spans)


def _may_hold_a_break(room: Room, window: Sequence[Message]) -> bool:
    """Whether a scene may have ended since the bot last spoke."""
    if (method := room.settings[SCENE_BREAKS]) != "silence":
        return method == "model"
    for later, earlier in itertools.pairwise(reversed(window)):
        if is_long_silence(room.settings, earlier, later):
            return True
        if earlier.author.kind is AuthorKind.SELF:
            break
    return False
