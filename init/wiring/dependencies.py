"""Declares what `assemble` builds the bot from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.chat.delivery.lifecycle import ReplyTimeouts
from bot.core.clock import Clock, system_clock
from bot.core.platform.protocol import Platform
from bot.memory.recall.service import RecallService
from bot.plugins.discovery import BrokenPlugin
from bot.plugins.plugin import Plugin
from bot.providers.operator_models import OperatorModels
from init.environment import Environment
from locales import Catalog
from repositories.storage import Storage


@dataclass(frozen=True)
class BotDependencies:
    """What must be open before the bot is assembled: settings, texts, storage, models, platforms and plugins."""

    environment: Environment
    catalog: Catalog
    storage: Storage
    models: OperatorModels
    recall: RecallService
    platforms: Mapping[str, Platform]
    plugins: Sequence[Plugin | BrokenPlugin] = ()
    clock: Clock = system_clock
    redelivery_seconds: tuple[float, ...] = ReplyTimeouts.redelivery_seconds
    piece_wait_seconds: float = 4  # for the rest of a question that is plainly incomplete
