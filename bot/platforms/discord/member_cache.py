"""The members who were heard from last, with the roles that they had then."""

from collections import OrderedDict

import discord

MOST_MEMBERS = 1000


class DiscordMemberCache:
    def __init__(self) -> None:
        self._members = OrderedDict[tuple[int, int], discord.Member]()

    def remember(self, user: discord.User | discord.Member) -> None:
        if isinstance(user, discord.Member):
            self._members[user.guild.id, user.id] = user
            self._members.move_to_end((user.guild.id, user.id))
            if len(self._members) > MOST_MEMBERS:
                self._members.popitem(last=False)

    def get(self, guild_id: int, user_id: int) -> discord.Member | None:
        return self._members.get((guild_id, user_id))

    def clear(self) -> None:
        self._members.clear()
