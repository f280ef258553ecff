"""The users, roles and channels that were picked for a slash command's options."""

from typing import Any

import discord

from bot.chat.admission.access.rules import EVERYONE
from bot.commands.framework.pickers import PickedChannel, PickedMember, PickedRole, PickerValue
from bot.platforms.discord.identity import qualified

OptionType = discord.AppCommandOptionType


def picked(interaction: discord.Interaction, option: Any) -> PickerValue | None:
    """None for an option of another type."""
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
