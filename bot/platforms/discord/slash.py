"""Our command declarations as Discord's application commands."""

import hashlib
from collections.abc import Sequence
from typing import Any

import aiohttp
import discord
import orjson

from bot.commands.declaration import Command, Option
from bot.commands.guide import about_topic, by_topic
from bot.commands.picked import PickedChannel, PickedMember, PickedRole
from bot.commands.router import CommandRouter
from bot.core.log import Log
from bot.core.uploads import Upload
from locales import Texts
from repositories.installation import InstallationState

log = Log(__name__)
Json = dict[str, Any]
OptionType = discord.AppCommandOptionType
OPTION_TYPES = {
    str: OptionType.string,
    int: OptionType.integer,
    bool: OptionType.boolean,
    Upload: OptionType.attachment,
    PickedMember: OptionType.user,
    PickedRole: OptionType.role,
    PickedChannel: OptionType.channel,
}
IN_SERVERS_AND_DMS = [0, 1]


async def sync_commands(client: discord.Client, router: CommandRouter, state: InstallationState) -> None:
    """Only when they have changed, because Discord limits how many may be created in a day."""
    payload: Any = describe_commands(router.commands, router.catalog.default)
    key, digest = f"discord_commands:{client.application_id}", hashlib.sha256(orjson.dumps(payload)).hexdigest()
    if await state.get(key) == digest:
        return
    try:
        await client.http.bulk_upsert_global_commands(client.application_id or 0, payload)
    except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
        log.error("commands_not_synced", cause=error)
    else:
        await state.put(key, digest)


def describe_commands(commands: Sequence[Command], texts: Texts) -> list[Json]:
    topics = [_topic(name, group, texts) for name, group in by_topic(commands).items()]
    menu = [
        {"type": discord.AppCommandType.message.value, "name": title, "contexts": IN_SERVERS_AND_DMS}
        for title in menu_entries(commands, texts)
    ]
    return topics + menu


def menu_entries(commands: Sequence[Command], texts: Texts) -> dict[str, str]:
    """The name of the command behind each entry of a message's context menu."""
    return {each.title(texts): each.name for each in commands if each.in_menu}


def _topic(name: str, commands: Sequence[Command], texts: Texts) -> Json:
    options = _options(commands[0], texts)
    if len(commands[0].path) > 1:
        options = [
            {
                "type": OptionType.subcommand.value,
                "name": each.path[1],
                "description": each.about(texts),
                "options": _options(each, texts),
            }
            for each in commands
        ]
    return {
        "type": discord.AppCommandType.chat_input.value,
        "name": name,
        "description": about_topic(commands, texts),
        "options": options,
        "contexts": IN_SERVERS_AND_DMS,
    }


def _options(command: Command, texts: Texts) -> list[Json]:
    options = [_option(option, command.about_option(option, texts)) for option in command.options]
    return sorted(options, key=lambda each: not each["required"])


def _option(option: Option, description: str) -> Json:
    described: Json = {
        "type": OPTION_TYPES[option.type].value,
        "name": option.name,
        "description": description,
        "required": option.is_required and not option.in_form,
    }
    if option.choices:
        described["choices"] = [{"name": choice, "value": choice} for choice in option.choices]
    if option.suggest:
        described["autocomplete"] = True
    return described
