"""The one entry to the pipeline, which keeps each conversation's messages, edits and deletions in order."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from bot.chat.admission.other_triggers import ScheduleAdmission, SwipeAdmission, SwipeResult
from bot.chat.admission.updates import MessageUpdater
from bot.chat.attachments.voice_notes import VoiceNoteListener
from bot.chat.history.missed import MissedMessageReader
from bot.chat.history.reader import HistoryReader
from bot.chat.history.titles import ThreadTitleRecorder
from bot.chat.intake.deferred_events import DeferredEvents
from bot.chat.pipeline import Pipeline, PipelineResult
from bot.chat.rooms import Room, RoomService
from bot.chat.triggers import RecoveryTrigger, ScheduledTrigger, SwipeTrigger, normalise
from bot.chat.volunteering.rules import Volunteer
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
from repositories.records import AdmissionVerdict, Disposition, TurnState

log = Log(__name__)
CATCH_UPS_AT_ONCE = 4
RETRY_SECONDS = 30.0  # after the platform or the database failed
DIRECT_CHATS_CHECKED = 200  # nothing tells which of them have news, so each costs a request


@dataclass(frozen=True, kw_only=True)
class Intake:
    """Takes in every trigger, one at a time for each conversation, and starts the turns that they ask for.

    Before a conversation's first event, it stores what was said there while the bot was away.
    """

    pipeline: Pipeline
    updater: MessageUpdater
    swipes: SwipeAdmission
    schedules: ScheduleAdmission
    missed: MissedMessageReader
    titles: ThreadTitleRecorder
    voice_notes: VoiceNoteListener
    volunteer: Volunteer
    deferred: DeferredEvents
    backlog: InstallationBacklogRepository
    rooms: RoomService
    platforms: Mapping[str, Platform]
    tasks: BackgroundTasks
    clock: Clock
    _locks: KeyedLocks = field(default_factory=KeyedLocks)
    _caught_up: set[str] = field(default_factory=set)  # conversations of which we have missed nothing
    _unstored: dict[str, int] = field(default_factory=dict)  # by conversation: its first message that was not stored
    _workspaces: set[str] = field(default_factory=set)  # whose events come to this process
    _connected: set[tuple[str, bool]] = field(default_factory=set)  # and (platform, is direct), where all of those do
    _catch_up_slots: asyncio.Semaphore = field(default_factory=partial(asyncio.Semaphore, CATCH_UPS_AT_ONCE))

    @property
    def reader(self) -> HistoryReader:
        return self.missed.reader

    # Triggers

    @contextlib.asynccontextmanager
    async def in_order(self, conversation_id: str, live: IncomingMessage | None = None) -> AsyncIterator[None]:
        """Run the block after all that came earlier in the conversation, including what the bot has missed there.

        `live` is the message that has just arrived. The lock is not reentrant, and is never held during a turn.
        """
        async with self._locks.hold(conversation_id):
            if conversation_id not in self._caught_up:
                await self._read_missed(conversation_id, live)
            yield

    async def apply_in_order(self, conversation_id: str, change: Callable[[], Awaitable[object]]) -> None:
        """Apply an edit or a deletion as `in_order` would, but also if what was missed cannot be stored just now."""
        async with self._locks.hold(conversation_id):
            if conversation_id not in self._caught_up:
                with self.retry_on_storage_error(conversation_id):
                    await self._read_missed(conversation_id, None)
            await change()

    async def apply_after_earlier(self, conversation_id: str, change: Callable[[], Awaitable[object]]) -> None:
        """Apply a reaction after the events before it. It fetches no history, whose counts would include it."""
        async with self._locks.hold(conversation_id):
            await change()

    async def handle(self, trigger: IncomingMessage | RecoveryTrigger) -> PipelineResult:
        """Run the whole pipeline, and return when its turns have ended."""
        if isinstance(trigger, RecoveryTrigger):
            return await self.pipeline.handle(trigger, contextlib.nullcontext())
        result = await self.pipeline.handle(trigger, self.in_order(trigger.channel.id, trigger))
        await self._look_again(trigger, result.disposition)
        return result

    def receive(self, message: IncomingMessage) -> None:
        """Handle a message in the background, for a platform that does not wait until it is stored."""
        self.tasks.spawn(self._handle_with_retries(message.channel.id, message))

    async def admit(self, message: IncomingMessage) -> Disposition:
        """Store a message, inside `in_order`. If the result is `RUN`, the caller goes on to `request_turn`."""
        disposition = await self.pipeline.admission.admit(normalise(message))
        await self._look_again(message, disposition)
        return disposition

    def request_turn(self, conversation_id: str) -> None:
        """Answer the conversation's stored triggers in the background."""
        self.tasks.spawn(self._handle_with_retries(conversation_id))

    async def submit_swipe(self, swipe: SwipeTrigger) -> SwipeResult:
        """Store the request and start its turn. It adds nothing to the timeline, so it needs no place in the order."""
        result = await self.swipes.admit(swipe)
        self.request_turn(swipe.conversation_id)
        return result

    async def submit_scheduled(self, trigger: ScheduledTrigger) -> None:
        """Store the trigger and start its turn."""
        async with self.in_order(trigger.conversation_id):
            await self.schedules.admit(trigger)
        self.request_turn(trigger.conversation_id)

    async def _handle_with_retries(self, conversation_id: str, message: IncomingMessage | None = None) -> None:
        with self.retry_on_storage_error(conversation_id, message):
            for outcome in (await self.handle(message or RecoveryTrigger(conversation_id))).outcomes:
                if outcome.draft.ending is TurnState.DELIVERING:  # the history will tell whether it went out after all
                    self._caught_up.discard(outcome.turn.room.id)
                    self._retry_later(outcome.turn.room.id)

    async def _look_again(self, message: IncomingMessage, disposition: Disposition) -> None:
        """Have a message that seemed unaddressed judged again in the background, if that could change anything."""

        async def listen() -> None:
            if transcript := await self.voice_notes.transcribe(message):
                async with self.in_order(message.channel.id):
                    spoken = replace(message, text=transcript.text)
                    if await self.pipeline.admission.reconsider(spoken, transcript.seq) is Disposition.RUN:
                        self.request_turn(message.channel.id)
                    else:
                        await self._volunteer_later(spoken)

        if disposition is not Disposition.NOT_ADDRESSED:
            return
        if self.voice_notes.is_voice_note(message):
            self.tasks.spawn(listen())
        else:
            await self._volunteer_later(message)

    async def _volunteer_later(self, message: IncomingMessage) -> None:
        conversation_id = message.channel.id

        async def consider() -> None:
            with self.retry_on_storage_error(conversation_id):
                if await self.volunteer.consider(message, partial(self.in_order, conversation_id)):
                    self.request_turn(conversation_id)

        if seconds := await self.volunteer.seconds_to_wait(message):
            self.tasks.spawn_later(f"{conversation_id} {message.id}", seconds, consider)
        elif seconds is not None:
            self.tasks.spawn(consider())

    # Which conversations this process serves

    def connected(self, platform: str, *, direct: bool = True, shared: bool = True) -> None:
        """Catch up after a new connection, which does not replay what we missed.

        The flags say which kinds of conversation to take up now. Shared ones can wait for their workspace.
        """
        self._caught_up.difference_update([each for each in self._caught_up if platform_of(each) == platform])
        self.missed.connected(platform)
        self._connected.update((platform, kind) for kind, is_ours in ((True, direct), (False, shared)) if is_ours)
        self.deferred.run(partial(self._catch_up_backlog, platform, direct, shared))

    def serve_workspace(self, workspace_id: str) -> None:
        self._workspaces.add(workspace_id)

    def stop_serving(self, is_left: Callable[[str], bool]) -> None:
        """Drop the workspaces whose ids pass this test."""
        self._workspaces.difference_update([each for each in self._workspaces if is_left(each)])

    def serves_workspace(self, workspace_id: str) -> bool:
        return workspace_id in self._workspaces

    def serves(self, conversation_id: str, workspace_id: str, is_direct: bool) -> bool:
        """Whether it is for this process to speak there, and not for another shard or terminal."""
        platform = platform_of(conversation_id)
        is_connected = workspace_id in self._workspaces or (platform, is_direct) in self._connected
        return is_connected and platform in self.platforms

    # Catching up

    async def catch_up(self, conversation_id: str) -> None:
        """Store what the bot has missed in a conversation, unless that has been done."""
        async with self.in_order(conversation_id):
            pass

    async def catch_up_when_free(self, conversation_id: str) -> None:
        """Catch up on a few conversations at a time, since a start asks for many at once."""
        async with self._catch_up_slots:
            with self.retry_on_storage_error(conversation_id):
                await self.catch_up(conversation_id)

    async def catch_up_channel(self, channel: ChannelInfo) -> None:
        """Catch up on a channel that may have no conversation yet."""
        if room := await self.rooms.resolve_or_map(channel):
            await self.catch_up_when_free(channel.id)
            await self.titles.record(room, channel)

    def mark_out_of_date(self, conversation_id: str) -> None:
        """Note that the bot has not seen the conversation's events for a while."""
        self._caught_up.discard(conversation_id)
        self.reader.checked.reset(conversation_id, self.clock())

    async def read_gap(self, room: Room, gap: HistoryGap) -> None:
        """Store a gap's next page, and answer the questions on it that are still recent. Raises `PlatformError`."""

        async def admit(message: IncomingMessage, verdict: AdmissionVerdict | None) -> None:
            async with self.in_order(room.id):  # for each one, so that live messages do not wait for the page
                await self._admit_missed(message, verdict)

        await self.missed.read_gap(room, gap, admit)
        await self._answer_if_owed(room)

    @contextlib.contextmanager
    def retry_on_storage_error(self, conversation_id: str, live: IncomingMessage | None = None) -> Iterator[None]:
        """Recover from a database failure as from a crash: later, from the platform's history and the stored turns."""
        try:
            yield
        except StorageError as error:
            log.error("conversation_put_off", conversation=conversation_id, cause=error)
            self._caught_up.discard(conversation_id)
            if live and conversation_id not in self._unstored:
                self._unstored[conversation_id] = live.sent_at
                self.deferred.run(partial(self._map_if_new, live.channel))  # no history would lead to a new one
            self._retry_later(conversation_id)

    async def _read_missed(self, conversation_id: str, live: IncomingMessage | None) -> None:
        room = await (self.rooms.resolve_or_map(live.channel) if live else self.rooms.find(conversation_id))
        if not room:
            return
        self._caught_up.add(room.id)  # first, so that a reconnection during the reading takes it out again
        try:
            must_retry = await self._try_reading(room, live)
            self._unstored.pop(room.id, None)  # it has been read, or is stored as a gap
            if live:
                await self.titles.record(room, live.channel)
            if must_retry:
                self._retry_later(room.id)
            else:
                await self._answer_if_owed(room)
        except StorageError:
            self._caught_up.discard(room.id)
            raise

    async def _try_reading(self, room: Room, live: IncomingMessage | None) -> bool:
        """Return whether it failed in a way that may pass."""
        try:
            await self.missed.read(room, live, self._unstored.get(room.id), self._admit_missed)
        except (PlatformError, TimeoutError) as error:
            log.warning("history_not_read", conversation=room.id, cause=repr(error))
            return isinstance(error, PlatformUnavailable | TimeoutError)
        return False

    async def _admit_missed(self, message: IncomingMessage, verdict: AdmissionVerdict | None) -> None:
        await self._look_again(message, await self.pipeline.admission.admit_missed(normalise(message), verdict))

    async def _answer_if_owed(self, room: Room) -> None:
        if await room.store.queue.is_owed_a_turn(room.id):
            self.request_turn(room.id)

    def _retry_later(self, conversation_id: str) -> None:
        async def retry() -> None:
            self._caught_up.discard(conversation_id)
            await self.catch_up_when_free(conversation_id)

        self.tasks.spawn_later(conversation_id, RETRY_SECONDS, retry)

    async def _map_if_new(self, channel: ChannelInfo) -> None:
        if not await self.rooms.find(channel.id):
            await self.catch_up_channel(channel)

    async def _catch_up_backlog(self, platform: str, direct: bool, shared: bool) -> None:
        owed = [each.id for each in await self.backlog.unanswered() if (direct if each.is_direct else shared)]
        recent = await self.backlog.recent_direct_chats(platform, DIRECT_CHATS_CHECKED) if direct else []
        for conversation_id in owed + recent:
            if platform_of(conversation_id) == platform:
                self.tasks.spawn(self.catch_up_when_free(conversation_id))
