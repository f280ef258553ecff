"""Which of a server's conversations one member can read, by their roles and each channel's overrides."""

from collections.abc import Sequence

import discord

from bot.platforms.discord.identity import snowflake
from repositories.conversations import Conversation


async def readable_by(guild: discord.Guild, user_id: int, conversations: Sequence[Conversation]) -> dict[str, bool]:
    """Private threads are left out, since no permission tells who has been added to one."""
    member = await guild.fetch_member(user_id)
    channels = {each.id: guild.get_channel(snowflake(each.follows_id or each.id)) for each in conversations}
    permissions = {key: channel.permissions_for(member) for key, channel in channels.items() if channel}
    return {key: may.view_channel and may.read_message_history for key, may in permissions.items()}
