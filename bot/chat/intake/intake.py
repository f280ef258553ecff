"""Where a platform hands in its events. Those of one conversation take effect in the order in which they came."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

from bot.chat.admission.stage import Admitted
from bot.chat.history.missed import MissedMessageReader
from bot.chat.history.reader import HistoryReader
from bot.chat.history.titles import ThreadTitleRecorder
from bot.chat.intake.deferred_events import DeferredEvents
from bot.chat.pipeline import Pipeline
from bot.chat.rooms import Room, RoomService
from bot.chat.triggers import RecoveryTrigger, ScheduledTrigger, SwipeTrigger, Trigger
from bot.core.clock import Clock
from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.core.messages import ChannelInfo, IncomingMessage, platform_of
from bot.core.platform.errors import PlatformError, PlatformUnavailable
from bot.core.platform.protocol import Platform
from bot.core.tasks import BackgroundTasks
from repositories.db.database import StorageError
from repositories.installation.state import InstallationBacklogRepository
from repositories.messages.gaps import HistoryGap
from repositories.records import TurnState

log = Log(__name__)
CATCH_UPS_AT_ONCE = 4
RETRY_SECONDS = 30.0  # after the platform or the database was out of order
DIRECT_CHATS_CHECKED = 200  # nothing tells which of them have news, so each costs a request


@dataclass(frozen=True)
class Intake:
    pipeline: Pipeline
    rooms: RoomService
    missed: MissedMessageReader
    titles: ThreadTitleRecorder
    backlog: InstallationBacklogRepository
    platforms: Mapping[str, Platform]
    tasks: BackgroundTasks
    clock: Clock
    _gates: KeyedLocks = field(default_factory=KeyedLocks)
    _level: set[str] = field(default_factory=set)  # conversations of which we have missed nothing
    _unstored: dict[str, int] = field(default_factory=dict)  # by conversation: when the database first failed one
    _homes: set[str] = field(default_factory=set)  # whose events come to this process
    _connected: set[tuple[str, bool]] = field(default_factory=set)  # and (platform, is direct), where all of those do
    _sweeping: asyncio.Semaphore = field(default_factory=partial(asyncio.Semaphore, CATCH_UPS_AT_ONCE))

    @cached_property
    def _errands(self) -> DeferredEvents:
        return DeferredEvents(self.tasks)

    @property
    def reader(self) -> HistoryReader:
        return self.missed.reader

    def message(self, message: IncomingMessage) -> None:
        self.tasks.spawn(self._receive(message))

    def request_turn(self, conversation_id: str) -> None:
        """A trigger that the caller has stored awaits its turn."""
        self.tasks.spawn(self._recover(conversation_id))

    async def submit(self, trigger: ScheduledTrigger | SwipeTrigger) -> Admitted:
        """Returns once it is on disk."""
        admitted = await self.pipeline.admission.admit(trigger)
        self.request_turn(admitted.conversation_id)
        return admitted

    def serve_home(self, home_id: str) -> None:
        self._homes.add(home_id)

    def serves_home(self, home_id: str) -> bool:
        return home_id in self._homes

    def serves(self, conversation_id: str, home_id: str, is_direct: bool) -> bool:
        """Whether it is for this process to speak there, and not for another shard or terminal."""
        platform = platform_of(conversation_id)
        return platform in self.platforms and (home_id in self._homes or (platform, is_direct) in self._connected)

    def edited(self, message: IncomingMessage) -> None:
        self._in_order(message.channel.id, lambda: self.pipeline.admission.edit(message))

    def deleted(self, conversation_id: str, message_ids: list[str]) -> None:
        self._in_order(conversation_id, lambda: self.pipeline.admission.delete(conversation_id, message_ids))

    def places_changed(self, places: Iterable[ChannelInfo]) -> None:
        for place in places:
            self._errands.run(partial(self.rooms.update_channel, place))

    def permissions_changed(self, home_id: str) -> None:
        """Turns notice that by themselves. This is for the API, the dashboard and other processes."""
        self._errands.run(partial(self.rooms.sync_access, home_id))

    def places_unmasked(self, places: Iterable[ChannelInfo]) -> None:
        """The bot can view these again, and has heard nothing of what happened there meanwhile."""
        for place in places:
            self._level.discard(place.id)
            self.reader.checked.reset(place.id, self.clock())
            self._errands.run(partial(self._resume, place))

    def thread_renamed(self, place: ChannelInfo) -> None:
        self._errands.run(partial(self._take_in, place))

    def place_gone(self, conversation_id: str) -> None:
        self._errands.run(partial(self.reader.forget_deleted, conversation_id))

    def homes_left(self, is_left: Callable[[str], bool]) -> None:
        """The bot is no longer in the homes whose ids pass this test."""
        self._homes.difference_update([each for each in self._homes if is_left(each)])
        self._errands.run(partial(self.rooms.leave_homes, is_left))

    def connected(self, platform: str, *, direct: bool = True, shared: bool = True) -> None:
        """A connection has begun that does not replay what we missed.

        The flags say which of its conversations to take up now. Shared ones can be left to `home_found`.
        """
        self._level.difference_update([each for each in self._level if platform_of(each) == platform])
        self.missed.connected(platform)
        self._connected.update((platform, kind) for kind, is_ours in ((True, direct), (False, shared)) if is_ours)
        self._errands.run(partial(self._sweep_backlog, platform, direct, shared))

    def home_found(self, home_id: str, places: Iterable[ChannelInfo]) -> None:
        """It has come into view, and things may have happened in its places."""
        self.serve_home(home_id)
        self._errands.run(partial(self._sweep_home, home_id, list(places)))

    async def _receive(self, message: IncomingMessage) -> None:
        with self._outlasting_storage(message.channel.id, message):
            await self.catch_up(message.channel.id, message)
            await self._handle(message)  # queues at admission before it first suspends, which keeps the gate's order

    async def _recover(self, conversation_id: str) -> None:
        with self._outlasting_storage(conversation_id):
            await self._handle(RecoveryTrigger(conversation_id))

    @contextlib.contextmanager
    def _outlasting_storage(self, conversation_id: str, live: IncomingMessage | None = None) -> Iterator[None]:
        """A failure of the database is mended like a crash: from the platform's history, and the turns on disk."""
        try:
            yield
        except StorageError as error:
            log.error("conversation_put_off", conversation=conversation_id, cause=error)
            self._level.discard(conversation_id)
            if live and conversation_id not in self._unstored:
                self._unstored[conversation_id] = live.sent_at
                self._errands.run(partial(self._enter, live.channel))  # it may be new, and no history would lead to it
            self._retry_later(conversation_id)

    async def _handle(self, trigger: Trigger) -> None:
        for outcome in (await self.pipeline.handle(trigger)).outcomes:
            if outcome.draft.ending is TurnState.DELIVERING:
                self._level.discard(outcome.turn.room.id)  # the history will tell whether it went out after all
                self._retry_later(outcome.turn.room.id)

    def _retry_later(self, conversation_id: str) -> None:
        async def retry() -> None:
            self._level.discard(conversation_id)
            await self._sweep(conversation_id)

        self.tasks.spawn_later(conversation_id, RETRY_SECONDS, retry)

    def _in_order(self, conversation_id: str, then: Callable[[], Awaitable[object]]) -> None:
        async def run() -> None:
            with self._outlasting_storage(conversation_id):
                await self.catch_up(conversation_id)
            await then()

        self._errands.run(run)

    async def catch_up(self, conversation_id: str, live: IncomingMessage | None = None) -> None:
        """Read what we have missed there, unless that has been done."""
        if conversation_id in self._level and conversation_id not in self._gates:
            return
        async with self._gates.hold(conversation_id):
            if conversation_id in self._level:
                return
            room = await (self.rooms.resolve_or_map(live.channel) if live else self.rooms.find(conversation_id))
            if not room:
                return
            self._level.add(conversation_id)
            try:
                await self._read_missed(room, live)
            except StorageError:
                self._level.discard(conversation_id)
                raise

    async def catch_up_place(self, place: ChannelInfo) -> None:
        """Like `catch_up`, for a place that may be new."""
        if room := await self.rooms.resolve_or_map(place):
            await self._sweep(place.id)
            await self.titles.record(room, place)

    async def read_gap(self, room: Room, gap: HistoryGap) -> None:
        """Store its next page, and answer the questions on it that are still recent. Raises `PlatformError`."""
        await self.missed.read_gap(room, gap)
        await self._answer_if_owed(room)

    async def _read_missed(self, room: Room, live: IncomingMessage | None) -> None:
        try:
            await self.missed.run(room, live, self._unstored.get(room.id))
        except (PlatformError, TimeoutError) as error:
            log.warning("history_not_read", conversation=room.id, cause=repr(error))
            is_retried = isinstance(error, PlatformUnavailable | TimeoutError)
        else:
            is_retried = False
        self._unstored.pop(room.id, None)  # it has been read, or is stored as a gap
        if live:
            await self.titles.record(room, live.channel)
        if is_retried:
            self._retry_later(room.id)
        else:
            await self._answer_if_owed(room)

    async def _answer_if_owed(self, room: Room) -> None:
        if await room.store.queue.is_owed_a_turn(room.id):
            self.request_turn(room.id)

    async def _sweep(self, conversation_id: str) -> None:
        async with self._sweeping:
            with self._outlasting_storage(conversation_id):
                await self.catch_up(conversation_id)

    async def _resume(self, place: ChannelInfo) -> None:
        await self._take_in(place)
        await self._sweep(place.id)

    async def _take_in(self, place: ChannelInfo) -> None:
        await self.rooms.update_channel(place)
        if room := await self.rooms.find(place.id):
            await self.titles.record(room, place)

    async def _enter(self, place: ChannelInfo) -> None:
        if not await self.rooms.find(place.id):
            await self.catch_up_place(place)

    async def _sweep_backlog(self, platform: str, direct: bool, shared: bool) -> None:
        owed = [each.id for each in await self.backlog.unanswered() if (direct if each.is_direct else shared)]
        recent = await self.backlog.recent_direct_chats(platform, DIRECT_CHATS_CHECKED) if direct else []
        for conversation_id in owed + recent:
            if platform_of(conversation_id) == platform:
                self.tasks.spawn(self._sweep(conversation_id))

    async def _sweep_home(self, home_id: str, places: list[ChannelInfo]) -> None:
        await self.rooms.sync_channels(home_id, places)
        await self.missed.note_absence(home_id)
        for owed in await self.backlog.unanswered():
            if owed.home_id == home_id:
                self.tasks.spawn(self._sweep(owed.id))
        for place in places:
            if await self.missed.has_news(place):
                self._errands.run(partial(self.catch_up_place, place))
