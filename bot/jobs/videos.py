"""Waits for the videos that a service is making, and posts each one once.

A send is recorded before it begins. If its outcome is unknown, the platform's history tells; where there is none, what
may have gone out is not sent again.
"""

import asyncio
import hashlib
import math
from dataclasses import dataclass, field, replace

from bot.chat.delivery.side_posts import SidePost
from bot.chat.intake.intake import Intake
from bot.chat.rooms import Room
from bot.chat.triggers import normalise
from bot.core.clock import HOUR, MINUTE
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.core.platform.errors import MessageNotSent, PlatformError, PlatformUnavailable
from bot.core.platform.history import messages_since
from bot.core.platform.protocol import Platform
from bot.jobs.schedules.posts import CLOCK_SKEW
from bot.services.videos import POLL_INTERVAL
from locales import Refusal
from repositories.files import MEGABYTE
from repositories.records import SELF_ID, SIDE_POST, AdmissionVerdict, AuthorKind, Disposition, Member
from repositories.storage import GroupStore, Storage
from repositories.work.videos import DueVideoJob, VideoJob, VideoJobState
from tools import OutgoingFile
from tools.video.backend import FinishedVideo, VideoBackend, VideoFailure
from tools.video.mp4 import is_mp4, without_metadata

log = Log(__name__)
DEADLINE = HOUR
MOST_LATE_POLLS = 6  # so that a video that was finished during a long downtime is still fetched
LATE_POLL_INTERVAL = MINUTE  # so that one short outage does not use them all up
CLAIM_DURATION = 2 * MINUTE
REQUEST_SECONDS = 300
DOWNLOADS_AT_ONCE = 2  # each is held in memory


@dataclass(frozen=True)
class VideoJobWorker:
    """Polls each due video job in a task of its own, so that none waits for another. It takes no channel's lock."""

    storage: Storage
    intake: Intake
    backend: VideoBackend
    bot_name: str
    _in_progress: set[DueVideoJob] = field(default_factory=set)
    _downloads: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(DOWNLOADS_AT_ONCE))

    async def __call__(self) -> None:
        for due in await self.storage.video_jobs.due(self.intake.clock()):
            if due not in self._in_progress and self.intake.serves(due.conversation_id, due.home_id, due.is_direct):
                self._in_progress.add(due)
                self.intake.tasks.spawn(self._handle(due))

    async def _handle(self, due: DueVideoJob) -> None:
        store, now = self.storage.group(due.group_id), self.intake.clock()
        try:
            if job := await store.video_jobs.claim(due.turn_id, now, now + CLAIM_DURATION, late_before=now - DEADLINE):
                await self._advance(store, job)
        finally:
            self._in_progress.remove(due)

    async def _advance(self, store: GroupStore, job: VideoJob) -> None:
        try:
            if job.state is VideoJobState.TELLING or await self._poll_and_post(store, job):
                await store.video_jobs.end(job)
            else:
                pause = LATE_POLL_INTERVAL if job.late_polls else POLL_INTERVAL
                await store.video_jobs.postpone(job, self.intake.clock() + pause)
        except PlatformUnavailable as error:
            log.warning("video_held_up", conversation=job.conversation_id, cause=error)
            await store.video_jobs.postpone(job, self.intake.clock() + MINUTE)

    async def _poll_and_post(self, store: GroupStore, job: VideoJob) -> bool:
        """Return whether the job is over. Raises `PlatformUnavailable` if its post has to be tried again."""
        if not job.late_polls and await store.video_jobs.is_turn_hidden(job):
            return False  # a swipe back, or an undo, may still bring the reply back
        outcome = await self._poll(job)
        if isinstance(outcome, FinishedVideo):
            outcome = await self._download(outcome)
        if isinstance(outcome, bytes):
            if is_mp4(outcome):
                await store.ledger.close(job.charge_id, is_billed=True)
                if post := await self._post_for(store, job):
                    await post.deliver(await asyncio.to_thread(without_metadata, outcome))
                return True
            outcome = VideoFailure.UNUSABLE
        if not outcome:
            if job.late_polls < MOST_LATE_POLLS:
                return False
            await self.backend.cancel(job.operation)
            outcome = VideoFailure.TIMED_OUT
        await store.ledger.close(job.charge_id, is_billed=outcome.may_be_billed)
        if job.state is VideoJobState.WAITING and (post := await self._post_for(store, job)):
            await post.tell(post.room.texts(f"media.video.failed.{outcome}"))
        return True

    async def _poll(self, job: VideoJob) -> bytes | FinishedVideo | VideoFailure | None:
        if not job.operation:
            return VideoFailure.UNCONFIRMED
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                return await self.backend.poll(job.operation)
        except (Refusal, TimeoutError):  # the operation runs on, whatever became of this request
            return None

    async def _download(self, video: FinishedVideo) -> bytes | VideoFailure | None:
        """Return the file, or None if it is worth another try."""
        try:
            async with self._downloads, asyncio.timeout(REQUEST_SECONDS):
                return await self.backend.client.get_following_redirects(video.path)
        except Refusal as refusal:
            return VideoFailure.UNUSABLE if refusal.values["fault"] in ("garbled", "rejected") else None
        except TimeoutError:
            return None

    async def _post_for(self, store: GroupStore, job: VideoJob) -> "VideoPost | None":
        """Return None if the chat has left the group, or nobody waits for the video any more."""
        await self.intake.catch_up(job.conversation_id)  # first, or the new message would hide the gap before it
        room = await self.intake.rooms.find(job.conversation_id)
        if not room or room.store.ledger.group_id != store.ledger.group_id:
            return None
        if job.question_id and not await store.timeline.find(room.id, job.question_id):
            return None
        if not (asker_ids := await store.video_jobs.asker_ids(job)):
            return None
        bot = Member(SELF_ID, self.bot_name, AuthorKind.SELF)
        return VideoPost(job, room, self.intake.platforms[platform_of(room.id)], bot, asker_ids, self.intake.clock())


@dataclass(frozen=True)
class VideoPost:
    """Posts one job's video, or a notice in its place. Each method raises `PlatformUnavailable` to be tried again."""

    job: VideoJob
    room: Room
    platform: Platform
    author: Member
    asker_ids: tuple[str, ...]
    now: int

    async def deliver(self, data: bytes) -> None:
        job, texts = self.job, self.room.texts
        if len(data) > job.largest_file:
            await self._keep(data)
            size, limit = math.ceil(10 * len(data) / MEGABYTE) / 10, round(job.largest_file / MEGABYTE)
            await self.tell(texts("media.video.too_large", size=size, limit=limit))
        elif job.state is VideoJobState.POSTING and not self.platform.traits.sends_once_per_key:
            await self._keep(data)
            await self.tell(texts("media.video.maybe_not_posted"))
        else:
            try:
                await self._send(OutgoingFile(f"video-{self._key[:8]}.mp4", "video/mp4", data))
            except PlatformError as error:
                if isinstance(error, PlatformUnavailable) and job.late_polls < MOST_LATE_POLLS:
                    raise
                log.warning("video_not_posted", conversation=self.room.id, cause=error)
                await self._keep(data)
                attempted = replace(job, state=VideoJobState.POSTING)  # to which a notice that fails goes back
                await replace(self, job=attempted).tell(texts("media.video.not_posted"))

    async def tell(self, text: str) -> None:
        await self.room.store.video_jobs.set_state(self.job, VideoJobState.TELLING)
        try:
            shown, key = self.platform.format(text), f"{self._key}-n"
            message_id = await self.platform.send(self.room.id, shown, key=key, reply_to=self._quoted)
        except PlatformError as error:
            if isinstance(error, PlatformUnavailable) and self._may_repeat(error):
                await self.room.store.video_jobs.set_state(self.job, self.job.state)
                raise
            log.warning("video_notice_not_sent", conversation=self.room.id, cause=error)
        else:
            await self._record(SidePost(text), message_id)

    @property
    def _key(self) -> str:
        return hashlib.sha256(f"video {self.job.turn_id}".encode()).hexdigest()[:20]

    @property
    def _quoted(self) -> str | None:
        return None if self.room.conversation.is_direct else self.job.question_id

    def _may_repeat(self, error: PlatformUnavailable) -> bool:
        is_safe = isinstance(error, MessageNotSent) or self.platform.traits.sends_once_per_key
        return is_safe and self.job.late_polls < 2 * MOST_LATE_POLLS

    async def _send(self, file: OutgoingFile) -> None:
        jobs = self.room.store.video_jobs
        if not (message_id := await self._find_in_history(file.name)):
            await jobs.set_state(self.job, VideoJobState.POSTING)
            try:
                send_file = self.platform.actions.send_file
                message_id = await send_file(self.room.id, file, "", key=self._key, reply_to=self._quoted)
            except MessageNotSent:
                await jobs.set_state(self.job, self.job.state)
                raise
        await self._record(SidePost.of_file(file, ""), message_id)

    async def _find_in_history(self, file_name: str) -> str | None:
        """Look for a send whose outcome is unknown. A platform drops a repeated key for only a few minutes."""
        if self.job.state is VideoJobState.POSTING:
            verdict = AdmissionVerdict(Disposition.NOT_ADDRESSED, SIDE_POST)
            for each in await messages_since(self.platform, self.room.conversation, self.job.created_at - CLOCK_SKEW):
                if (
                    each.author.kind is AuthorKind.SELF
                    and file_name in (own := normalise(each).to_record(verdict)).text
                ):
                    return own.platform_id
        return None

    async def _keep(self, data: bytes) -> None:
        path = await self.room.store.video_jobs.keep_file(self.job, data)
        log.warning("video_kept", conversation=self.room.id, path=str(path), size=len(data))

    async def _record(self, post: SidePost, message_id: str) -> None:
        await post.record(self.room, self.platform, message_id, self.author, self.now, self.asker_ids)
