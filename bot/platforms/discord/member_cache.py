"""Caches the Discord members who spoke last, which saves a request for their roles."""

import discord
from cachetools import FIFOCache

MOST_MEMBERS = 1000


class DiscordMemberCache:
    """Holds the most recent speakers of all servers, with the roles that they had when they spoke."""

    def __init__(self) -> None:
        self._members = FIFOCache[tuple[int, int], discord.Member](MOST_MEMBERS)  # only storing renews an entry

    def remember(self, user: discord.User | discord.Member) -> None:
        if isinstance(user, discord.Member):
            self._members[user.guild.id, user.id] = user

    def get(self, guild_id: int, user_id: int) -> discord.Member | None:
        return self._members.get((guild_id, user_id))

    def clear(self) -> None:
        self._members.clear()
