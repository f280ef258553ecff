"""Puts the exports and imports of chats together."""

import base64
import contextlib
from collections.abc import Iterable
from typing import Any

from bot.chat.model_selection import ModelSelector
from bot.chat.rooms import RoomService
from bot.config.setting import Setting
from bot.services.import_validation import row_validators
from bot.services.transfers import TransferService
from init.environment import Environment
from init.wiring.dependencies import BotDependencies
from repositories.records import SELF_ID, AuthorKind, Member


def chat_transfers(
    deps: BotDependencies, rooms: RoomService, models: ModelSelector, settings: Iterable[Setting[Any]]
) -> TransferService:
    name, account = deps.environment.bot_name, own_account(deps.environment)
    return TransferService(deps.storage, rooms, row_validators(settings), deps.clock, name, models, account)


def own_account(environment: Environment) -> dict[str, Member]:
    """So that what the bot wrote stays its own. A Discord token begins with its account's id, in Base64."""
    token = environment.discord_token.get_secret_value().removeprefix("Bot ") if environment.discord_token else ""
    with contextlib.suppress(ValueError):
        account = int(base64.urlsafe_b64decode(token.partition(".")[0] + "=="))
        return {f"discord:{account}": Member(SELF_ID, environment.bot_name, AuthorKind.SELF)}
    return {}
