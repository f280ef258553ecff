"""Configures discord.py's client for Kith, signs it in, and explains its connection errors."""

import asyncio
import contextlib
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import discord
import yarl

from bot.core.messages import ChannelInfo
from bot.platforms.discord.identity import qualified, to_channel_info
from bot.platforms.discord.member_cache import DiscordMemberCache
from bot.platforms.discord.permissions import DiscordPermissionSnapshot
from bot.platforms.discord.rest import NO_PINGS
from bot.platforms.discord.translate import DiscordMessageTranslator, with_forwarded_mentions
from locales import SetupError

AUTHENTICATION_FAILED = 4004
SERVERS_DUE_SECONDS, POLL_SECONDS = 30, 0.05  # servers arrive one by one after a connection begins
CHANGING_PERMISSIONS = (
    *(f"guild_{kind}_{change}" for kind in ("role", "channel") for change in ("create", "update", "delete")),
    *(f"guild_{change}" for change in ("update", "available", "unavailable", "join", "remove")),
    "member_update",  # of the bot itself, which may now view other channels
)
PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,
    embed_links=True,
    attach_files=True,
    add_reactions=True,
    create_public_threads=True,
    pin_messages=True,
    manage_webhooks=True,
    send_polls=True,
)


@dataclass(frozen=True)
class DiscordOptions:
    """The operator's settings for the Discord connection: token, endpoints and shards."""

    token: str = field(repr=False)
    bot_name: str
    owner_ids: Collection[str] = ()
    api_base: str | None = None
    gateway_url: str | None = None
    shard_count: int | None = None
    shard_ids: list[int] | None = None


class DiscordClient(discord.AutoShardedClient):
    """The sharded discord.py client, with caches for channel info and permissions.

    discord.py's own member and message caches are off, since the database has what is needed.
    """

    translator: DiscordMessageTranslator

    def __init__(self, options: DiscordOptions) -> None:
        self.options, self.recent_members = options, DiscordMemberCache()
        self._channel_infos: dict[int, ChannelInfo] = {}
        self._guild_ids: dict[int, int] = {}  # by the id of a channel that has been heard from
        self._permissions: dict[int, DiscordPermissionSnapshot] = {}  # by server, until it changes
        self._servers_deadline = time.monotonic() + SERVERS_DUE_SECONDS
        self.own_webhook_ids: set[int] = set()
        self.owner_id: str | None = None  # the application's, once it has signed in
        # discord.py has no other place for these than its classes.
        if options.api_base:
            discord.http.Route.BASE = options.api_base.rstrip("/")
        if options.gateway_url:
            discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(options.gateway_url)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        super().__init__(
            intents=discord.Intents(
                guilds=True,
                messages=True,
                message_content=True,
                expressions=True,
                webhooks=True,
                reactions=True,
                polls=True,
            ),
            max_messages=None,
            member_cache_flags=discord.MemberCacheFlags.none(),
            chunk_guilds_at_startup=False,
            allowed_mentions=NO_PINGS,
        )
        state = self._connection
        state.parsers["MESSAGE_CREATE"] = lambda data: state.parse_message_create(with_forwarded_mentions(data))
        state.parsers["MESSAGE_UPDATE"] = lambda data: state.parse_message_update(with_forwarded_mentions(data))
        if options.shard_count or options.gateway_url:  # given a count, discord.py asks for no other gateway
            self.shard_count, self.shard_ids = options.shard_count or 1, options.shard_ids

    def channel_info_of(self, message: discord.Message) -> ChannelInfo:
        if not message.guild:
            return to_channel_info(message.channel, message.author)
        if not (channel_info := self._channel_infos.get(message.channel.id)):
            channel_info = self._channel_infos[message.channel.id] = to_channel_info(message.channel)
            self._guild_ids[message.channel.id] = message.guild.id
        return channel_info

    def permissions_in(self, guild_id: int) -> DiscordPermissionSnapshot | None:
        """Return a snapshot of the server's permissions, or None while the server is unavailable."""
        if not (guild := self.get_guild(guild_id)) or guild.unavailable:
            return None
        if guild_id not in self._permissions:
            self._permissions[guild_id] = DiscordPermissionSnapshot(guild)
        return self._permissions[guild_id]

    async def wait_for_server(self, guild_id: int) -> None:
        """Wait until the server has arrived, is known to belong to another process, or is overdue."""
        while time.monotonic() < self._servers_deadline:
            guild = self.get_guild(guild_id)
            if not guild.unavailable if guild else self.is_ready():
                return
            await asyncio.sleep(POLL_SECONDS)

    def get_channel(self, id: int, /) -> Any:
        """Look in the channel's own server if that is known. discord.py's version searches every server."""
        guild = self.get_guild(self._guild_ids.get(id, 0))
        return guild.get_channel_or_thread(id) if guild else super().get_channel(id)

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if event not in ("message", "socket_event_type") and not event.startswith(("raw_reaction", "raw_poll")):
            self._channel_infos.clear()  # whatever else happens may change a name
        if event == "shard_connect":
            self._permissions.clear()
            self._servers_deadline = time.monotonic() + SERVERS_DUE_SECONDS
        elif event in CHANGING_PERMISSIONS:  # discord.py has just updated its cache
            self._permissions.pop(getattr(args[0], "guild", args[0]).id, None)
        if not self.is_closed():  # discord.py's timers outlive it, and by then the database is closed too
            super().dispatch(event, *args, **kwargs)

    @property
    def invite_link(self) -> str:
        return discord.utils.oauth_url(self.application_id or 0, permissions=PERMISSIONS)

    async def sign_in(self) -> None:
        """Log in. Raises `SetupError` for a wrong token, a disabled intent, or an unreachable Discord."""
        with explained_errors():
            await self.login(self.options.token)
        application = self.application
        assert application is not None
        assert self.user is not None
        if not (application.flags.gateway_message_content or application.flags.gateway_message_content_limited):
            raise SetupError("operator.discord.intent")
        self.owner_id = qualified((application.team and application.team.owner_id) or application.owner.id)
        self.translator = DiscordMessageTranslator(
            self.user.id,
            self.options.bot_name,
            {self.owner_id, *self.options.owner_ids},
            application.id,
            self.own_webhook_ids,
        )


@contextlib.contextmanager
def explained_errors() -> Iterator[None]:
    try:
        yield
    except discord.LoginFailure:
        raise SetupError("operator.discord.token") from None
    except discord.PrivilegedIntentsRequired:
        raise SetupError("operator.discord.intent") from None
    except discord.ConnectionClosed as error:
        key = "operator.discord.token" if error.code == AUTHENTICATION_FAILED else "operator.discord.closed"
        raise SetupError(key, code=error.code) from None
    except (discord.HTTPException, discord.GatewayNotFound, aiohttp.ClientError, OSError) as error:
        raise SetupError("operator.discord.unreachable", cause=str(error)[:200] or repr(error)) from None
