"""Relays messages across every bridge."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.chat.admission.access.checker import AccessChecker
from bot.chat.intake.intake import Intake
from bot.core.clock import SECOND
from bot.core.log import Log
from bot.core.platform.errors import PlatformUnavailable
from bot.services.bridge.inbound import InboundRelay
from bot.services.bridge.mirror import TimelineMirror
from bot.services.bridge.service import BridgeService
from repositories.messages.bridges import MatrixBridge

log = Log(__name__)
RETRY_AFTER = 10 * SECOND
ARRIVALS_A_ROUND = 20  # then the other direction has its turn


@dataclass(frozen=True)
class BridgeRelayWorker:
    """Starts a round of relaying for each idle bridge, in a task of its own, so that one's outage holds up no other."""

    bridge_service: BridgeService
    intake: Intake
    access_checker: AccessChecker
    _busy: set[str] = field(default_factory=set)
    _retry_at: dict[str, int] = field(default_factory=dict)  # by room, after a failed round

    async def __call__(self) -> None:
        now = self.intake.clock()
        for bridge in await self.bridge_service.storage.bridges.all():
            if bridge.room_id not in self._busy and self._retry_at.get(bridge.room_id, 0) <= now:
                self._busy.add(bridge.room_id)
                self.intake.tasks.spawn(self._work(bridge))

    async def _work(self, bridge: MatrixBridge) -> None:
        has_succeeded = False
        try:
            has_succeeded = await self._round(bridge)
        finally:
            self._busy.remove(bridge.room_id)
            self._retry_at.pop(bridge.room_id, None)
            if not has_succeeded:
                self._retry_at[bridge.room_id] = self.intake.clock() + RETRY_AFTER

    async def _round(self, bridge: MatrixBridge) -> bool:
        if self.bridge_service.has_lapsed(bridge):
            await self.bridge_service.end(bridge)
        active = await self.bridge_service.find_active(bridge)
        if not active or not self.intake.serves(active.room.id, active.room.conversation.home_id, is_direct=False):
            return True
        inbound, mirror = (
            InboundRelay(active, self.intake, self.access_checker),
            TimelineMirror(active, self.intake.clock),
        )

        async def take_arrivals() -> None:
            for _ in range(ARRIVALS_A_ROUND):
                if not await inbound.take_next():
                    return

        # Copy new messages first, since the room may reply to them, and changes after the messages that they change.
        return all([await _attempt(step, bridge) for step in (mirror.relay_new, take_arrivals, mirror.follow_changes)])


async def _attempt(step: Callable[[], Awaitable[None]], bridge: MatrixBridge) -> bool:
    try:
        await step()
    except PlatformUnavailable as error:
        log.warning("bridge_held_up", conversation=bridge.conversation_id, cause=error)
        return False
    return True
