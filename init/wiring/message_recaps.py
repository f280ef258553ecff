"""Puts message recaps and /catchup together."""

from bot.chat.effects.message_recap_queue import MessageRecapEnqueuer
from bot.chat.history.verifier import StoredMessageVerifier
from bot.chat.model_selection import ModelSelector
from bot.chat.rooms import RoomService
from bot.jobs.message_recaps import MessageRecapWorker
from bot.jobs.periodic import PeriodicTask
from bot.services.catchup import CatchupService
from init.wiring.dependencies import BotDependencies


class Recapping:
    def __init__(
        self,
        deps: BotDependencies,
        rooms: RoomService,
        models: ModelSelector,
        queue: MessageRecapEnqueuer,
        verifier: StoredMessageVerifier,
    ) -> None:
        self.queue = queue
        self.briefings = CatchupService(models, verifier, deps.environment.bot_name, deps.clock)
        self.periodic_task = PeriodicTask(
            "message_recaps", MessageRecapWorker(deps.storage, rooms, models, deps.clock), 5
        )
