"""Converts Discord's ids, channels and users to Kith's ids, `ChannelInfo` and `Member`."""

from typing import Any

import discord

from bot.core.clock import to_milliseconds
from bot.core.messages import ChannelInfo, ChatWorkspace, ThreadInfo
from repositories.records import Member

NAME = "discord"
MASKED_NAME = "___hidden___"
User = discord.User | discord.Member


def qualified(snowflake: int | str) -> str:
    return f"{NAME}:{snowflake}"


def snowflake(qualified_id: str) -> int:
    return int(qualified_id.removeprefix(f"{NAME}:"))


def time_of(snowflake: int) -> int:
    return (snowflake >> 22) + discord.utils.DISCORD_EPOCH


def is_account(member_id: str) -> bool:
    """Whether the id is a Discord user's, rather than a webhook name's or another platform's."""
    return member_id.removeprefix(f"{NAME}:").isdigit()


def role_ids(user: User) -> frozenset[str] | None:
    """Return the user's roles, or None where Discord omits them: in DMs, and in a channel's history."""
    if not isinstance(user, discord.Member):
        return None
    return frozenset(qualified(role.id) for role in user.roles if not role.is_default())


def to_member(user: User) -> Member:
    return Member(qualified(user.id), user.display_name)


def to_channel_info(channel: Any, speaker: User | None = None) -> ChannelInfo:
    """Describe a channel. A DM is named after `speaker`, because Discord's events do not say whose it is."""
    channel_id, guild = qualified(channel.id), getattr(channel, "guild", None)
    if guild is None:
        person = getattr(channel, "recipient", None) or speaker
        name = person.name if person else str(channel.id)
        return ChannelInfo(channel_id, name, ChatWorkspace(channel_id, name), is_public=True, is_direct=True)
    follows_parent = isinstance(channel, discord.Thread) and not channel.is_private()
    masked = is_masked(channel.parent if isinstance(channel, discord.Thread) else channel)
    last_message_id = None if masked else getattr(channel, "last_message_id", None)
    return ChannelInfo(
        channel_id,
        str(channel.id) if masked else getattr(channel, "name", str(channel.id)),
        ChatWorkspace(qualified(guild.id), guild.name or str(guild.id)),
        is_public=None,
        follows_id=qualified(channel.parent_id) if follows_parent else None,
        parent_id=qualified(channel.parent_id) if isinstance(channel, discord.Thread) else None,
        thread=_to_thread(channel) if isinstance(channel, discord.Thread) else None,
        last_message_at=time_of(last_message_id) if last_message_id else 0,
        is_masked=masked,
    )


def _to_thread(thread: discord.Thread) -> ThreadInfo:
    archived_at = to_milliseconds(thread.archive_timestamp) if thread.archived else 0
    tags = tuple(tag.name for tag in thread.applied_tags)
    return ThreadInfo(qualified(thread.owner_id), time_of(thread.id), archived_at, tags)


def channels_in(guild: discord.Guild) -> list[ChannelInfo]:
    return [to_channel_info(channel) for channel in (*guild.channels, *guild.threads)]


def with_threads(channel: discord.abc.GuildChannel) -> list[ChannelInfo]:
    threads = (thread for thread in channel.guild.threads if thread.parent_id == channel.id)
    return [to_channel_info(each) for each in (channel, *threads)]


def is_masked(channel: object) -> bool:
    """Whether the bot cannot view the channel, so that Discord sends placeholders for its name and permissions.

    discord.py 2.7 drops the flag that says so. The name covers the moment between the bot's becoming an
    administrator and the arrival of the real channel.
    """
    if not isinstance(channel, discord.abc.GuildChannel) or not channel.guild.me:
        return False
    has_placeholders = channel.name == MASKED_NAME and len(channel.overwrites) == 1 and not _everyone_can_view(channel)
    return has_placeholders or not channel.permissions_for(channel.guild.me).view_channel


def _everyone_can_view(channel: discord.abc.GuildChannel) -> bool:
    return channel.permissions_for(channel.guild.default_role).view_channel
