"""Signs in, checks the bot's account for `kith doctor` and `kith setup`, and keeps its command menu up to date."""

import contextlib
import hashlib
import re

from aiogram import methods, types

from bot.platforms.telegram.client import TelegramClient
from bot.platforms.telegram.identity import qualified
from bot.platforms.telegram.updates import UPDATE_KINDS
from bot.plugins import PlatformError, PlatformInbox, PlatformRefused, PlatformSettings, PlatformState, Role, SetupError

COMMAND_NAME = re.compile(r"[a-z0-9_]{1,32}")
MOST_COMMANDS = 100


async def sign_in(client: TelegramClient) -> types.User:
    """Raises `SetupError` for what only the operator can mend, and otherwise `PlatformUnavailable`."""
    try:
        me, webhook = await client(methods.GetMe()), await client(methods.GetWebhookInfo())
    except PlatformRefused:
        raise SetupError("telegram.operator.token") from None
    if webhook.url:  # removing it could cut off another program
        raise SetupError("telegram.operator.webhook")
    return me


async def describe_account(settings: PlatformSettings) -> str:
    """It asks for no updates, so it takes nothing from a running Kith."""
    async with contextlib.aclosing(TelegramClient(settings)) as client:
        try:
            me = await sign_in(client)
        except PlatformError as error:
            raise SetupError("telegram.operator.unreachable", cause=error) from None
    findings = {
        "ready": True,
        "privacy_mode": not me.can_read_all_group_messages,
        "no_groups": not me.can_join_groups,
        "other_name": settings.bot_name.casefold() not in me.first_name.casefold(),
    }
    names = {"username": me.username, "shown": me.first_name, "name": settings.bot_name}
    return " ".join(settings.texts(f"telegram.operator.{key}", **names) for key, applies in findings.items() if applies)


async def recent_senders(settings: PlatformSettings) -> dict[str, str]:
    """Name those who have written to the bot directly. No update is confirmed, so a later run still gets them."""
    async with contextlib.aclosing(TelegramClient(settings)) as client:
        updates = await client(methods.GetUpdates(allowed_updates=list(UPDATE_KINDS)))
    chats = [each.message.chat for each in updates if each.message and each.message.chat.type == "private"]
    return {qualified(each.id): each.full_name + (f" (@{each.username})" if each.username else "") for each in chats}


async def publish_menu(client: TelegramClient, inbox: PlatformInbox, state: PlatformState, bot_id: int) -> None:
    """Set the menus of members and of admins in each language, if they have changed."""
    scopes = (
        (types.BotCommandScopeAllGroupChats(), Role.MEMBER),
        (types.BotCommandScopeAllChatAdministrators(), Role.ADMIN),
        (types.BotCommandScopeAllPrivateChats(), Role.ADMIN),
    )
    calls = [
        methods.SetMyCommands(commands=_commands(menu), scope=scope, language_code=language)
        for scope, role in scopes
        for language, menu in inbox.command_menus(role).items()
    ]
    digest = hashlib.sha256(repr((bot_id, calls)).encode()).hexdigest()
    if await state.get("menu") != digest:
        for call in calls:
            await client(call)
        await state.put("menu", digest)


def _commands(menu: dict[str, str]) -> list[types.BotCommand]:
    names = list(filter(COMMAND_NAME.fullmatch, menu))[:MOST_COMMANDS]
    return [types.BotCommand(command=name, description=menu[name]) for name in names]
