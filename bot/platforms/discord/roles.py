"""Looks up what access rules need from Discord: a member's roles, and what a channel is nested in."""

from collections.abc import Sequence
from dataclasses import dataclass

import discord

from bot.core.platform.errors import PlatformError
from bot.core.platform.roles import NO_ROLES, MemberRoles
from bot.platforms.discord.client import DiscordClient
from bot.platforms.discord.identity import is_account, qualified, role_ids, snowflake
from bot.platforms.discord.rest import request


@dataclass(frozen=True)
class DiscordRoleAndParentLookup:
    """Finds a member's present roles, which Discord's history omits, and a channel's parent and category."""

    client: DiscordClient

    async def member_roles(self, home_id: str, member_id: str, *, refresh: bool) -> MemberRoles:
        if not is_account(member_id):
            return NO_ROLES
        if not (guild := self.client.get_guild(snowflake(home_id))) or guild.unavailable:
            raise PlatformError("the server is out of sight")
        known = None if refresh else self.client.recent_members.get(guild.id, snowflake(member_id))
        if not (member := known or await request(_fetch(guild, snowflake(member_id)))):
            return NO_ROLES
        self.client.recent_members.remember(member)
        return MemberRoles(
            self.client.translator.role(member, member.guild_permissions), role_ids(member) or frozenset()
        )

    def containers(self, conversation_id: str) -> Sequence[str]:
        channel, ids = self.client.get_channel(snowflake(conversation_id)), []
        if isinstance(channel, discord.Thread):
            ids.append(channel.parent_id)
            channel = channel.parent
        if isinstance(channel, discord.abc.GuildChannel) and channel.category_id:
            ids.append(channel.category_id)
        return [qualified(each) for each in ids]


async def _fetch(guild: discord.Guild, user_id: int) -> discord.Member | None:
    try:
        return await guild.fetch_member(user_id)
    except discord.NotFound:
        return None
