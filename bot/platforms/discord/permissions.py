"""Works out who can read a Discord channel, from the roles and overwrites that the gateway has sent."""

from collections.abc import Collection
from functools import cached_property

import discord

from bot.core.platform.permissions import ServerRole
from bot.platforms.discord.identity import is_masked, qualified, role_ids, snowflake
from repositories.audience.permissions import ALWAYS, NONE, ChannelPermissions, PermissionRule, ServerMember

VIEW, HISTORY = discord.Permissions.view_channel.flag, discord.Permissions.read_message_history.flag
CONNECT = discord.Permissions.connect.flag
MODERATION = discord.Permissions(
    manage_guild=True, manage_messages=True, manage_roles=True, kick_members=True, ban_members=True
)
NOT_IN_THE_SERVER = (10004, 10007, 10013)  # unknown server, member or user


class DiscordPermissionSnapshot:
    """A snapshot of one server's roles and of who can read each channel.

    Bots, administrators and the owner are left out: no reply is kept from them, or for their sake.
    """

    def __init__(self, guild: discord.Guild) -> None:
        self._guild = guild
        self.version = object()  # stands for it in caches, which would otherwise keep an outdated server alive
        self._granted: dict[int, frozenset[str]] = {}

    @cached_property
    def roles(self) -> list[ServerRole]:
        return [
            ServerRole(qualified(role.id), role.name, bool(role.permissions.value & MODERATION.value))
            for role in self._roles.values()
        ]

    def of_channels(self, among: Collection[str] | None) -> dict[str, ChannelPermissions | None]:
        channels = {qualified(each.id): each for each in self._guild.channels}
        return {
            key: None if is_masked(channel) else self.of(channel)
            for key, channel in channels.items()
            if not isinstance(channel, discord.CategoryChannel) and (among is None or key in among)
        }

    def of(self, channel: discord.abc.GuildChannel) -> ChannelPermissions:
        is_voice = isinstance(channel, discord.VoiceChannel | discord.StageChannel)  # its chat takes Connect too
        history = (self._rule(channel, bit) for bit in ((HISTORY, CONNECT) if is_voice else (HISTORY,)))
        return ChannelPermissions(self._rule(channel, VIEW), tuple(rule for rule in history if rule != ALWAYS))

    @cached_property
    def _roles(self) -> dict[int, discord.Role]:
        return {
            role.id: role
            for role in self._guild.roles
            if not (role.is_default() or role.is_bot_managed() or role.permissions.administrator)
        }

    @cached_property
    def _exempt_member_ids(self) -> set[int | None]:
        bots = (role.tags.bot_id for role in self._guild.roles if role.tags)
        return {self._guild.owner_id, getattr(self._guild.me, "id", None), *bots}

    def _rule(self, channel: discord.abc.GuildChannel, bit: int) -> PermissionRule:
        everyone = self._guild.default_role.permissions
        if everyone.administrator:
            return ALWAYS
        by_default = bool(everyone.value & bit)
        granted = NONE if by_default else self._roles_with(bit)
        roles: dict[bool, set[str]] = {True: set(), False: set()}
        members: dict[bool, set[str]] = {True: set(), False: set()}
        for each in channel._overwrites:  # the public `overwrites` takes a hundred times as long
            if not (each.allow | each.deny) & bit:
                continue
            allows = bool(each.allow & bit)
            if each.id == self._guild.id:
                by_default, granted = allows, NONE
            elif each.is_role() and each.id in self._roles:
                roles[allows].add(qualified(each.id))
            elif each.is_member() and each.id not in self._exempt_member_ids:
                members[allows].add(qualified(each.id))
        if by_default and not roles[False]:  # allowing changes nothing, and equal rules should look alike
            roles[True], members[True] = set(), set()
        listed = (roles[False], roles[True], members[False], members[True])
        return PermissionRule(by_default, granted, *map(frozenset, listed))

    def _roles_with(self, bit: int) -> frozenset[str]:
        if bit not in self._granted:
            holders = (qualified(key) for key, role in self._roles.items() if role.permissions.value & bit)
            self._granted[bit] = frozenset(holders)
        return self._granted[bit]


def may_be_named(channel: discord.abc.GuildChannel | discord.Thread, within_id: int) -> bool:
    """Whether all who view the other channel may view this one. Discord shows its name to nobody else."""
    if isinstance(channel, discord.Thread) and channel.is_private():
        return False
    both = (channel, channel.guild.get_channel_or_thread(within_id))
    named, within = (each.parent if isinstance(each, discord.Thread) else each for each in both)
    if not named or is_masked(named):
        return False
    server = DiscordPermissionSnapshot(named.guild)
    viewers = server.of(within).view if within else ALWAYS
    return viewers.find_excess(server.of(named).view, None) is None


async def fetch_role_ids(client: discord.Client, guild_id: int, user_id: int) -> frozenset[str] | None:
    """Ask Discord for a user's roles. None if they are not in the server."""
    try:
        return frozenset(map(qualified, (await client.http.get_member(guild_id, user_id))["roles"]))
    except discord.HTTPException as error:
        if error.code in NOT_IN_THE_SERVER:
            return None
        if not (guild := client.get_guild(guild_id)):
            raise
        # The gateway knows too, though it allows far fewer requests.
        members = await guild.query_members(user_ids=[user_id], cache=False)
        return next((role_ids(each) for each in members if each.id == user_id), None)


def to_reader(guild: discord.Guild | None, user_id: int, held: frozenset[str]) -> ServerMember:
    """Describe a member as a reader. In a server of another process, nobody is known to be an administrator."""
    roles = [guild.get_role(snowflake(each)) for each in held] if guild else []
    is_administrator = any(role and role.permissions.administrator for role in roles)
    return ServerMember(qualified(user_id), held, is_administrator or bool(guild and guild.owner_id == user_id))
