"""Registers our command declarations as Discord's slash commands and context menus."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import aiohttp
import discord
import orjson

from bot.commands.framework.declaration import Command, CommandOption
from bot.commands.framework.pickers import PickedChannel, PickedMember, PickedRole
from bot.commands.framework.router import CommandRouter
from bot.commands.general.help import about_topic, by_topic
from bot.core.log import Log
from bot.core.uploads import Upload
from locales import Catalog, Texts
from repositories.installation.state import InstallationStateRepository
from repositories.records import Role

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
# Installed to servers, never to users; used in those servers and in DMs with the bot.
AVAILABILITY: Json = {"integration_types": (0,), "contexts": (0, 1)}
FOR_ADMINS = {"default_member_permissions": discord.Permissions(manage_guild=True).value}
LONGEST = {"name": 32, "description": 100}


@dataclass(frozen=True)
class SlashCommandLocalizer:
    """Writes the names and descriptions of slash commands in each language that Discord and Kith share."""

    default: Texts
    translations: Mapping[str, Texts] = field(default_factory=dict)  # by Discord's locale

    @classmethod
    def in_all_languages(cls, catalog: Catalog) -> "SlashCommandLocalizer":
        found = {locale.value: catalog.preferred([locale.value]) for locale in discord.Locale}
        return cls(catalog.default, {locale: texts for locale, texts in found.items() if texts})

    def localize(self, name: str, write: Callable[[Texts], str]) -> Json:
        """Return a field with its translations.

        One that is too long is left out, or Discord would refuse every command.
        """
        usual, written = write(self.default), {locale: write(texts) for locale, texts in self.translations.items()}
        fitting = {locale: text for locale, text in written.items() if text != usual and 0 < len(text) <= LONGEST[name]}
        return {name: usual, f"{name}_localizations": fitting} if fitting else {name: usual}


async def sync_commands(client: discord.Client, router: CommandRouter, state: InstallationStateRepository) -> None:
    """Upload the commands if they have changed. Discord limits how many may be created in a day."""
    catalog = router.catalog
    outline = orjson.dumps(
        [describe_commands(router.commands, SlashCommandLocalizer(catalog.default)), catalog.fingerprint()]
    )
    key, digest = f"discord_commands:{client.application_id}", hashlib.sha256(outline).hexdigest()
    if await state.get(key) == digest or client.is_closed():
        return
    payload: Any = describe_commands(router.commands, SlashCommandLocalizer.in_all_languages(catalog))
    try:
        await client.http.bulk_upsert_global_commands(client.application_id or 0, payload)
    except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
        if not client.is_closed():  # a shutdown has cut it short, and the next start tries again
            log.error("commands_not_synced", cause=error)
    else:
        await state.put(key, digest)


def describe_commands(commands: Sequence[Command], localizer: SlashCommandLocalizer) -> list[Json]:
    listed = [each for each in commands if each.is_listed]
    topics = [_topic(name, group, localizer) for name, group in by_topic(listed).items()]
    menu = [
        {
            "type": discord.AppCommandType.message.value,
            **localizer.localize("name", each.title),
            **_availability([each]),
        }
        for each in listed
        if each.in_menu
    ]
    return topics + menu


def menu_entries(commands: Sequence[Command], texts: Texts) -> dict[str, str]:
    """Map each entry of a message's context menu to the name of its command."""
    return {each.title(texts): each.name for each in commands if each.in_menu}


def _topic(name: str, commands: Sequence[Command], localizer: SlashCommandLocalizer) -> Json:
    options = _options(commands[0], localizer)
    if len(commands[0].path) > 1:
        options = [
            {
                "type": OptionType.subcommand.value,
                "name": each.path[1],
                **localizer.localize("description", each.about),
                "options": _options(each, localizer),
            }
            for each in commands
        ]
    return {
        "type": discord.AppCommandType.chat_input.value,
        "name": name,
        **localizer.localize("description", partial(about_topic, commands)),
        "options": options,
        **_availability(commands),
    }


def _availability(commands: Sequence[Command]) -> Json:
    """Discord hides only whole top-level commands, so one with any use for members stays in view. DMs show them all."""
    return AVAILABILITY | (FOR_ADMINS if all(each.role > Role.MEMBER for each in commands) else {})


def _options(command: Command, localizer: SlashCommandLocalizer) -> list[Json]:
    options = [
        _option(option, localizer.localize("description", partial(command.about_option, option)))
        for option in command.options
    ]
    return sorted(options, key=lambda each: not each["required"])


def _option(option: CommandOption, description: Json) -> Json:
    described: Json = {
        "type": OPTION_TYPES[option.type].value,
        "name": option.name,
        **description,
        "required": option.is_required and not option.in_form,
    }
    if option.choices:
        described["choices"] = [{"name": choice, "value": choice} for choice in option.choices]
    if option.suggest:
        described["autocomplete"] = True
    return described
