"""Reads history in the background: the rest of each gap, the check after an absence, and backfills."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

from bot.chat.admission.stage import kept_from
from bot.chat.history.reader import HistoryReader
from bot.chat.intake.intake import Intake
from bot.chat.rooms import Room
from bot.core.clock import HOUR, MINUTE, Clock
from bot.core.log import Log
from bot.core.messages import ChannelInfo
from bot.core.platform.errors import ConversationGone, PlatformError, PlatformRefused
from bot.core.platform.history import PlatformHistory
from repositories.messages.backfills import BackfillRun, BackfillStage, BackfillTarget
from repositories.messages.gaps import BotAbsence, DueHistoryGap
from repositories.records import BACKFILLED
from repositories.storage import Storage

log = Log(__name__)
REQUESTS_A_SECOND = 20  # Discord allows a bot 50, and the rest is left for replies
LONGEST_YIELD_SECONDS = 2.0  # or a bot that is never idle would never read history
POLL_SECONDS = 0.05
RETRY_AFTER_FAULT, RETRY_AFTER_REFUSAL = MINUTE, HOUR


class HistoryThrottle:
    """Spaces out the requests of all background reading, and holds them back while turns are running."""

    def __init__(self, is_busy: Callable[[], bool]) -> None:
        self._is_busy, self._queue = is_busy, asyncio.Lock()
        self._latest = deque[float](maxlen=REQUESTS_A_SECOND)

    async def wait(self) -> None:
        loop = asyncio.get_running_loop()
        async with self._queue:
            if len(self._latest) == REQUESTS_A_SECOND:
                await asyncio.sleep(self._latest[0] + 1 - loop.time())
            deadline = loop.time() + LONGEST_YIELD_SECONDS
            while self._is_busy() and loop.time() < deadline:  # noqa: ASYNC110 - nothing signals that turns have ended
                await asyncio.sleep(POLL_SECONDS)
            self._latest.append(loop.time())


@dataclass(frozen=True)
class _HistoryWorker:
    """Holds what the workers that read history share."""

    storage: Storage
    intake: Intake
    reader: HistoryReader
    throttle: HistoryThrottle
    clock: Clock

    async def _room(self, conversation_id: str, group_id: str) -> Room | None:
        """Return the conversation's room, or None if it has left the group."""
        room = await self.intake.rooms.find(conversation_id)
        return room if room and room.group.id == group_id else None

    async def _threads(
        self, history: PlatformHistory, channel_id: str, since: int
    ) -> AsyncIterator[Sequence[ChannelInfo]]:
        async for batch in history.threads(channel_id, since):
            yield batch
            await self.throttle.wait()


class HistoryGapWorker(_HistoryWorker):
    """Fetches the messages that are missing from timelines, where the bot was not listening."""

    async def __call__(self) -> None:
        """Read all gaps that are due, a page of each in turn."""
        while due := [each for each in await self.storage.gaps.due(self.clock()) if self._is_ours(each)]:
            for each in due:
                await self._read_page(each)

    def _is_ours(self, due: DueHistoryGap) -> bool:
        return self.intake.serves(due.gap.conversation_id, due.home_id, due.is_direct)

    async def _read_page(self, due: DueHistoryGap) -> None:
        gaps, gap = self.storage.group(due.group_id).gaps, due.gap
        await self.throttle.wait()
        if not (room := await self._room(gap.conversation_id, due.group_id)):
            return await gaps.advance(gap, None)
        try:
            await self.intake.read_gap(room, gap)
        except PlatformError as error:
            log.warning("gap_not_read", conversation=room.id, cause=repr(error))
            pause = RETRY_AFTER_REFUSAL if isinstance(error, PlatformRefused) else RETRY_AFTER_FAULT
            await gaps.postpone(gap, self.clock() + pause)


class DowntimeCatchUpWorker(_HistoryWorker):
    """Fetches what a server's conversations missed during downtime, even in threads archived since."""

    async def __call__(self) -> None:
        for absence in await self.storage.gaps.absences():
            if self.intake.serves_workspace(absence.home_id) and (history := self.reader.history(absence.home_id)):
                try:
                    await self._check(absence, history)
                except PlatformError as error:
                    log.warning("absence_not_checked", home=absence.home_id, cause=repr(error))
                else:
                    await self.storage.gaps.end_absence(absence)

    async def _check(self, absence: BotAbsence, history: PlatformHistory) -> None:
        channels, rooms = history.channels(absence.home_id), self.intake.rooms
        unchecked = await self.storage.gaps.last_messages(absence.home_id)
        channel_ids = {each.info.id for each in channels}
        for channel in channels:
            if channel.info.id not in unchecked and channel.info.last_message_at > absence.since:
                await self.throttle.wait()
                await self.intake.catch_up_channel(channel.info)
        unread = await self.storage.gaps.unread(absence.home_id)
        for conversation_id in [*unread, *(each for each in unchecked if each in channel_ids)]:
            unchecked.pop(conversation_id, None)
            await self.throttle.wait()
            await self.intake.catch_up(conversation_id)
        # The lists go back far enough to hold each known thread, so that those need no request of their own.
        since = min([absence.since, *unchecked.values()])
        for channel in channels:
            if channel.is_readable and (rooms.is_auto_mapped(channel.info) or await rooms.find(channel.info.id)):
                async for thread in self._listed(history, channel.info.id, since):
                    await self._check_thread(thread, absence, is_known=unchecked.pop(thread.id, None) is not None)
        for conversation_id in unchecked:  # most likely deleted, which reading it will tell
            await self.throttle.wait()
            await self.intake.catch_up(conversation_id)

    async def _listed(self, history: PlatformHistory, channel_id: str, since: int) -> AsyncIterator[ChannelInfo]:
        try:
            async for batch in self._threads(history, channel_id, since):
                for thread in batch:
                    yield thread
        except PlatformRefused as error:
            log.warning("threads_not_listed", conversation=channel_id, cause=repr(error))

    async def _check_thread(self, channel: ChannelInfo, absence: BotAbsence, *, is_known: bool) -> None:
        was_active = channel.thread and (not channel.thread.archived_at or channel.thread.archived_at > absence.since)
        if was_active and (is_known or channel.last_message_at > absence.since):
            await self.throttle.wait()
            await self.intake.catch_up_channel(channel)


class BackfillWorker(_HistoryWorker):
    """Reads a server's older messages and threads into its group, after an admin has run `/group backfill`."""

    async def __call__(self) -> None:
        """Work on all running backfills, a step of each in turn."""
        while any([await self._step(run) for run in await self.storage.backfills.running()]):
            pass

    async def _step(self, run: BackfillRun) -> bool:
        """Return whether there was anything to do."""
        if not self.intake.serves_workspace(run.home_id) or not (history := self.reader.history(run.home_id)):
            return False
        backfills = self.storage.group(run.group_id).backfills
        if not (target := await backfills.next_target(self.clock())):
            await backfills.finish_if_complete(run)
            return False
        try:
            if not (room := await self._room(target.conversation_id, run.group_id)):
                await backfills.advance(run, target._replace(stage=BackfillStage.DONE))
            elif target.stage is BackfillStage.LISTING:
                await self._list_threads(run, target, room, history)
            else:
                await self._read_page(run, target, room)
        except PlatformRefused as error:
            stage = BackfillStage.DONE if isinstance(error, ConversationGone) else BackfillStage.UNREADABLE
            await backfills.advance(run, target._replace(stage=stage))
        except PlatformError as error:
            log.warning("backfill_put_off", conversation=target.conversation_id, cause=repr(error))
            await backfills.advance(run, target, retry_at=self.clock() + RETRY_AFTER_FAULT)
        return True

    async def _list_threads(
        self, run: BackfillRun, channel: BackfillTarget, room: Room, history: PlatformHistory
    ) -> None:
        since = max(channel.since, kept_from(room, self.clock()))
        async for batch in self._threads(history, room.id, since):
            targets = []
            for channel_info in (each for each in batch if each.last_message_at >= since or not each.last_message_at):
                if (thread := await self.intake.rooms.resolve_or_map(channel_info)) and thread.group.id == run.group_id:
                    await self.intake.titles.record(thread, channel_info)
                    targets.append(
                        BackfillTarget(channel_info.id, BackfillStage.READING, since, channel_info.last_message_at)
                    )
            if not await room.store.backfills.add_targets(run, targets):
                return
        await room.store.backfills.advance(run, channel._replace(stage=BackfillStage.READING))

    async def _read_page(self, run: BackfillRun, target: BackfillTarget, room: Room) -> None:
        await self.throttle.wait()
        if not target.cursor and await room.store.gaps.last_message(room.id):
            await self.intake.catch_up(room.id)  # first, or a missed question would be stored as one from the past
        page = await self.reader.page_before(room, target.cursor)
        wanted = [each for each in reversed(page.messages) if target.since <= each.sent_at < run.started_at]
        records = await self.intake.pipeline.admission.to_past_records(room, wanted, BACKFILLED)
        goes_on = page.cursor and page.since >= max(target.since, kept_from(room, self.clock()))
        stage = BackfillStage.READING if goes_on else BackfillStage.DONE
        await room.store.backfills.advance(
            run, target._replace(stage=stage, unread_until=page.since, cursor=page.cursor), records
        )
