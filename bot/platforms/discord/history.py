"""Reads past messages, channels and threads from Discord's REST API."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import discord

from bot.core.messages import ChannelInfo
from bot.core.platform.errors import ConversationGone, MessageGone, PlatformRefused, PlatformUnavailable
from bot.core.platform.history import END_OF_TIME, HistoryPage, ListedChannel
from bot.platforms.discord.client import DiscordClient
from bot.platforms.discord.identity import qualified, snowflake, time_of, to_channel_info
from bot.platforms.discord.rest import request
from bot.platforms.discord.translate import with_forwarded_mentions
from repositories.groups.conversations import Conversation

PAGE_SIZE = 100  # of messages and of threads; Discord gives no more
NOTICE_CANDIDATES = 25  # each is compared with every role
ThreadParent = discord.TextChannel | discord.ForumChannel


@dataclass(frozen=True)
class DiscordHistory:
    """Pages through a channel's messages and lists a server's channels and threads, for backfills."""

    _client: DiscordClient

    async def page_before(self, conversation: Conversation, cursor: str | None) -> HistoryPage:
        before = int(cursor) if cursor else None
        messages = await self._fetch(conversation, before=before)
        # A thread's first message stands for an older one, whose id must count as part of the same page.
        is_last = len(messages) < PAGE_SIZE or messages[-1].type is discord.MessageType.thread_starter_message
        return self._page(conversation, messages, None if is_last else messages[-1].id, before)

    async def page_from(self, conversation: Conversation, since: int) -> HistoryPage:
        first = max(since - discord.utils.DISCORD_EPOCH, 1) << 22
        messages = await self._fetch(conversation, after=first - 1)
        return self._page(conversation, messages, first, messages[0].id + 1 if len(messages) == PAGE_SIZE else None)

    async def is_deleted(self, conversation: Conversation, message_id: str) -> bool:
        try:
            await request(self._client.http.get_message(snowflake(conversation.id), message_id))
        except MessageGone:
            return True
        return False

    def channels(self, home_id: str) -> list[ListedChannel]:
        if not (guild := self._client.get_guild(snowflake(home_id))) or guild.unavailable:
            raise PlatformUnavailable(f"{home_id} is not available")
        channels: list[ThreadParent] = [*guild.text_channels, *guild.forums]
        return [
            ListedChannel(
                to_channel_info(each), _may_read(each), qualified(each.category_id) if each.category_id else None
            )
            for each in channels
        ]

    async def threads(self, channel_id: str, archived_since: int) -> AsyncIterator[Sequence[ChannelInfo]]:
        if not isinstance(channel := self._client.get_channel(snowflake(channel_id)), ThreadParent):
            return
        _require_readable(channel)
        yield [to_channel_info(thread) for thread in channel.threads]
        kinds = ["public"]
        if channel.type is discord.ChannelType.text:  # no other has private threads
            kinds.append("private" if channel.permissions_for(channel.guild.me).manage_threads else "joined")
        for kind in kinds:
            async for batch in self._archived(channel, kind, archived_since):
                yield batch

    def notice_channel(self, channel_ids: Sequence[str]) -> str | None:
        channels = (self._client.get_channel(snowflake(each)) for each in channel_ids)
        writable = [each for each in channels if isinstance(each, discord.TextChannel) and _may_post(each)]
        widest = max(writable[:NOTICE_CANDIDATES], key=_roles_that_can_view, default=None)
        return qualified(widest.id) if widest else None

    def mention(self, conversation_id: str) -> str:
        return f"<#{snowflake(conversation_id)}>"

    async def _fetch(
        self, conversation: Conversation, *, before: int | None = None, after: int | None = None
    ) -> list[discord.Message]:
        """Fetch one page, newest first. An archived thread is not in discord.py's cache, and is not looked up."""
        channel_id = snowflake(conversation.id)
        guild = None if conversation.is_direct else self._client.get_guild(snowflake(conversation.home_id))
        cached = guild.get_channel_or_thread(channel_id) if guild else None
        if guild:
            if isinstance(cached, discord.ForumChannel):  # it has only threads
                return []
            _require_readable(cached or guild.get_channel(snowflake(conversation.follows_id or conversation.id)))
        try:
            found = await request(self._client.http.logs_from(channel_id, PAGE_SIZE, before=before, after=after))
        except ConversationGone as error:
            if cached or conversation.is_direct:  # the gateway still lists it, and a DM cannot be deleted
                raise PlatformRefused(str(error)) from error
            raise
        channel = self._client.get_partial_messageable(channel_id, guild_id=guild.id if guild else None)
        payloads = map(with_forwarded_mentions, found)
        return [discord.Message(state=self._client._connection, channel=channel, data=each) for each in payloads]

    def _page(
        self, conversation: Conversation, messages: Sequence[discord.Message], first: int | None, end: int | None
    ) -> HistoryPage:
        """Build a page from all messages with ids from `first` up to, but excluding, `end`. None is no bound."""
        channel_info = ChannelInfo.of(conversation)
        spoken = [each for message in messages if (each := self._client.translator.incoming(message, channel_info))]
        present = {*(str(message.id) for message in messages), *(each.id for each in spoken)}

        def lacks(message_id: str) -> bool:
            if message_id in present or not message_id.isdecimal():
                return False
            return (first is None or first <= int(message_id)) and (end is None or int(message_id) < end)

        since, until = time_of(first) if first else 0, time_of(end - 1) if end else END_OF_TIME
        return HistoryPage(spoken, since, until, str(first) if first else None, lacks)

    async def _archived(self, channel: ThreadParent, kind: str, since: int) -> AsyncIterator[list[ChannelInfo]]:
        http, before = self._client.http, None
        list_threads = {
            "public": http.get_public_archived_threads,
            "private": http.get_private_archived_threads,
            "joined": http.get_joined_private_archived_threads,
        }[kind]
        while True:
            found = await request(list_threads(channel.id, before=before, limit=PAGE_SIZE))
            threads = [
                discord.Thread(guild=channel.guild, state=channel._state, data=each) for each in found["threads"]
            ]
            infos = [to_channel_info(each) for each in threads]
            recent = [each for each in infos if each.thread and each.thread.archived_at >= since]
            yield recent
            # Joined threads are listed by id, and the others by when they were archived.
            if not threads or not found.get("has_more") or (kind != "joined" and len(recent) < len(infos)):
                return
            before = str(threads[-1].id) if kind == "joined" else threads[-1].archive_timestamp.isoformat()


def _may_read(channel: object) -> bool:
    """Whether the bot may read the channel's history. True if that is not known."""
    if isinstance(channel, discord.Thread):
        channel = channel.parent
    if not isinstance(channel, discord.abc.GuildChannel) or not channel.guild.me:
        return True
    return channel.permissions_for(channel.guild.me).read_message_history


def _require_readable(channel: object) -> None:
    """Raise instead of making a request that is sure to be refused, since those count toward a ban."""
    if not _may_read(channel):
        raise PlatformRefused("the bot lacks View Channel or Read Message History")


def _may_post(channel: discord.TextChannel) -> bool:
    return channel.permissions_for(channel.guild.me).send_messages


def _roles_that_can_view(channel: discord.TextChannel) -> int:
    return sum(channel.permissions_for(role).view_channel for role in channel.guild.roles if not role.is_bot_managed())
