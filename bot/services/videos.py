"""Starts the video that a turn asks for, and records the job that will wait for it."""

import asyncio
from dataclasses import dataclass, field

from bot.chat.rooms import Room, RoomService
from bot.chat.spending import spending_account_for
from bot.core.clock import MINUTE, SECOND
from bot.core.locks import KeyedLocks
from bot.providers.errors import OverBudget
from bot.providers.spending.enforcement import SpendingMeter
from locales import Refusal
from repositories.provenance import Provenance
from repositories.work.videos import VideoJob
from tools.context import BillingRate, TurnContext, UnbilledRefusal
from tools.media.client import ServiceNotReached
from tools.video.backend import VideoBackend, VideoRequest

POLL_INTERVAL = 10 * SECOND
CONFIRMED_WITHIN = 2 * MINUTE  # longer than the tool may run


@dataclass(frozen=True)
class VideoService:
    """Reserves a video's price, records its job and only then asks the service, so that no crash makes it ask twice."""

    rooms: RoomService
    meter: SpendingMeter
    _turns: KeyedLocks = field(default_factory=KeyedLocks)  # a model may make several calls at once

    async def start(self, turn: TurnContext, backend: VideoBackend, request: VideoRequest, rate: BillingRate) -> bool:
        room = await self.rooms.find(turn.conversation_id)
        if not room or room.group.id != turn.group_id:
            raise UnbilledRefusal("actions.not_allowed")
        jobs = room.store.video_jobs
        async with self._turns.hold(turn.turn_id):
            if await jobs.exists(turn.turn_id):
                return False
            job = await self._reserve(room, turn, rate, request.seconds)
            try:
                operation = await backend.start(request)
            except (UnbilledRefusal, ServiceNotReached):
                await room.store.ledger.close(job.charge_id, is_billed=False)
                await jobs.remove(job.turn_id)
                raise
            except Refusal:  # the service may have begun all the same
                await room.store.ledger.close(job.charge_id, is_billed=True)
                await jobs.end(job)
                raise
            await asyncio.shield(jobs.note_operation(job, operation, self.meter.clock() + POLL_INTERVAL))
        return True

    async def _reserve(self, room: Room, turn: TurnContext, rate: BillingRate, seconds: int) -> VideoJob:
        account = spending_account_for(room, self.meter, turn.member, turn.turn_id)
        try:
            charge_id = await account.reserve_for_job(rate, seconds)
        except OverBudget:
            raise UnbilledRefusal("media.video.over_budget") from None
        now = self.meter.clock()
        job = VideoJob(turn.turn_id, room.id, turn.question_id, charge_id, turn.chat.largest_file, now)
        provenance = Provenance(room.id, turn.member, now, turn_id=turn.turn_id)
        try:
            await room.store.video_jobs.add(job, provenance, turn.askers, due_at=now + CONFIRMED_WITHIN)
        except BaseException:
            await asyncio.shield(room.store.ledger.close(charge_id, is_billed=False))
            raise
        return job
