"""Converts the values of a slash command's options: picked users, roles and channels, and attached files."""

import asyncio
from typing import Any

import aiohttp
import discord

from bot.chat.admission.access.rules import EVERYONE
from bot.commands.framework.pickers import PickedChannel, PickedMember, PickedRole, PickerValue
from bot.core.uploads import Upload
from bot.platforms.discord.identity import qualified
from locales import Refusal

OptionType = discord.AppCommandOptionType
DOWNLOAD_SECONDS = 60


def option_value(client: discord.Client, interaction: discord.Interaction, option: Any) -> object:
    if option["type"] == OptionType.attachment.value:
        return _upload(client, interaction.data, option)
    return _picked(interaction, option) or option["value"]


def _picked(interaction: discord.Interaction, option: Any) -> PickerValue | None:
    """Return the picked user, role or channel, or None for an option of another type."""
    data: Any = interaction.data
    key, resolved = str(option["value"]), data.get("resolved", {})
    if option["type"] == OptionType.user.value:
        user = resolved["users"][key]
        return PickedMember(qualified(key), user.get("global_name") or user["username"], user.get("bot", False))
    if option["type"] == OptionType.role.value:
        is_everyone = key == str(interaction.guild_id)
        return PickedRole(EVERYONE if is_everyone else qualified(key), resolved["roles"][key]["name"].lstrip("@"))
    if option["type"] == OptionType.channel.value:
        channel = resolved["channels"][key]
        is_category = channel["type"] == discord.ChannelType.category.value
        return PickedChannel(qualified(key), channel.get("name") or key, is_category)
    return None


def _upload(client: discord.Client, interaction_data: Any, option: Any) -> Upload:
    attachment = interaction_data["resolved"]["attachments"][str(option["value"])]

    async def read() -> bytes:
        try:
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                return await client.http.get_from_cdn(attachment["url"])
        except (discord.HTTPException, aiohttp.ClientError, OSError):
            raise Refusal("commands.errors.file_unreadable") from None

    return Upload(attachment["filename"], attachment["size"], read)
