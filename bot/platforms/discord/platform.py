"""Implements the `Platform` protocol on Discord's REST API."""

import contextlib
import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial

import discord

from bot.core.formatting.tables import flatten_tables
from bot.core.platform.actions import PlatformActions
from bot.core.platform.errors import MessageGone
from bot.core.platform.history import PlatformHistory
from bot.core.platform.permissions import ServerRole
from bot.core.platform.protocol import Button, PlatformTraits
from bot.core.platform.senders import PlatformMessageSender, SenderProfile
from bot.core.platform.topics import ConversationTopic
from bot.platforms.discord.actions import DiscordActions
from bot.platforms.discord.buttons import to_view
from bot.platforms.discord.client import DiscordClient
from bot.platforms.discord.history import DiscordHistory
from bot.platforms.discord.identity import NAME, is_account, is_masked, qualified, snowflake
from bot.platforms.discord.permissions import fetch_role_ids, to_reader
from bot.platforms.discord.rest import NO_PINGS, request
from bot.platforms.discord.roles import DiscordRoleAndParentLookup
from bot.platforms.discord.webhook_sender import PostableChannel, sender_in
from bot.platforms.discord.webhooks import DiscordWebhookManager
from repositories.audience.permissions import ChannelPermissions, ServerMember
from repositories.groups.conversations import Conversation
from repositories.messages.thread_titles import TITLE_ID
from repositories.records import Role

MESSAGE_LENGTH = 2000
CANNOT_REPLY_WITHOUT_HISTORY = 160002
MESSAGE_ADDRESS = re.compile(r"https://discord\.com/channels/(?:@me|\d+)/\d+(?:/\d+)?")  # an import may have any ids
TRAITS = PlatformTraits(
    MESSAGE_LENGTH,
    edit_interval=1.3,  # with the final edit, this stays within five in five seconds
    typing_interval=8,
    sends_once_per_key=True,
    has_buttons=True,
    redoes_in_place=True,
    speaks_when_unmapped=True,
)


class DiscordPlatform:
    """Sends, edits and deletes the bot's messages on Discord, and answers questions about permissions."""

    name = NAME

    def __init__(self, client: DiscordClient, webhooks: DiscordWebhookManager, traits: PlatformTraits = TRAITS) -> None:
        self._client, self._webhooks, self.traits = client, webhooks, traits
        self.actions: PlatformActions = DiscordActions(client)
        self.history: PlatformHistory = DiscordHistory(client)

    def format(self, markdown: str) -> str:
        return flatten_tables(markdown)

    @property
    def role_lookup(self) -> DiscordRoleAndParentLookup:
        return DiscordRoleAndParentLookup(self._client)

    def topic(self, conversation_id: str) -> ConversationTopic:
        channel = self._client.get_channel(snowflake(conversation_id))
        parent = channel.parent if isinstance(channel, discord.Thread) else None
        if is_masked(parent or channel):
            return ConversationTopic()
        return ConversationTopic(getattr(parent or channel, "topic", None) or "", parent.name if parent else "")

    def admins_among(self, home_id: str, member_ids: Iterable[str]) -> set[str]:
        client, accounts = self._client, filter(is_account, member_ids)
        known = filter(None, (client.recent_members.get(snowflake(home_id), snowflake(each)) for each in accounts))
        return {
            qualified(each.id) for each in known if client.translator.role(each, each.guild_permissions) >= Role.ADMIN
        }

    @property
    def owner_id(self) -> str | None:
        return self._client.owner_id

    async def open_direct_chat(self, member_id: str) -> str:
        return qualified((await request(self._client.http.start_private_message(snowflake(member_id))))["id"])

    def sender(
        self, conversation_id: str, profile: SenderProfile, fallback: PlatformMessageSender
    ) -> PlatformMessageSender:
        channel = self._client.get_channel(snowflake(conversation_id))
        return (
            sender_in(channel, profile, fallback, self._webhooks) if isinstance(channel, PostableChannel) else fallback
        )

    def emoji(self, conversation_id: str) -> Mapping[str, str]:
        """Return the server's unrestricted emoji by name. discord.py keeps them up to date."""
        channel = self._client.get_channel(snowflake(conversation_id))
        emoji = channel.guild.emojis if isinstance(channel, PostableChannel) else ()
        return {each.name: str(each) for each in emoji if each.available and not each.roles}

    async def wait_to_send(self, conversation_id: str) -> None:
        """Return at once: this platform needs no pacing of ours."""

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        message = await request(_post(self._channel(conversation_id), text, key, reply_to, buttons))
        if message.content != text.strip():  # Discord knew the key, and has returned the earlier message
            await self.edit(conversation_id, str(message.id), text, buttons)
        return str(message.id)

    async def ping(self, conversation_id: str, member_id: str, text: str, *, key: str) -> str:
        user, channel = discord.Object(snowflake(member_id)), self._channel(conversation_id)
        only_them = discord.AllowedMentions(everyone=False, users=[user], roles=False, replied_user=False)
        return str((await request(channel.send(f"<@{user.id}> {text}", nonce=key, allowed_mentions=only_them))).id)

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        message = self._channel(conversation_id).get_partial_message(int(message_id))
        await request(message.edit(content=text, view=to_view(buttons), allowed_mentions=NO_PINGS))

    async def delete(self, conversation_id: str, message_id: str) -> None:
        with contextlib.suppress(MessageGone):
            await request(self._channel(conversation_id).get_partial_message(int(message_id)).delete())

    async def show_typing(self, conversation_id: str) -> None:
        await request(self._channel(conversation_id).typing())

    async def has_member(self, home_id: str, member_id: str) -> bool:
        return await self.reader(home_id, member_id, None) is not None

    def permissions_version(self, home_id: str) -> Hashable | None:
        snapshot = self._client.permissions_in(snowflake(home_id))
        return snapshot.version if snapshot else None

    async def wait_for_permissions(self, home_id: str) -> None:
        await self._client.wait_for_server(snowflake(home_id))

    def permissions(
        self, home_id: str, among: Collection[str] | None = None
    ) -> Mapping[str, ChannelPermissions | None]:
        server = self._client.permissions_in(snowflake(home_id))
        return server.of_channels(among) if server else {}

    def roles(self, home_id: str) -> Sequence[ServerRole]:
        server = self._client.permissions_in(snowflake(home_id))
        return server.roles if server else ()

    async def reader(self, home_id: str, member_id: str, role_ids: frozenset[str] | None) -> ServerMember | None:
        guild_id, user_id = snowflake(home_id), snowflake(member_id)
        if role_ids is None and (role_ids := await request(fetch_role_ids(self._client, guild_id, user_id))) is None:
            return None
        return to_reader(self._client.get_guild(guild_id), user_id, role_ids)

    def link(self, conversation: Conversation, message_id: str) -> str | None:
        server = "@me" if conversation.is_direct else conversation.home_id.removeprefix(f"{NAME}:")
        channel = f"https://discord.com/channels/{server}/{conversation.id.removeprefix(f'{NAME}:')}"
        address = channel if message_id == TITLE_ID else f"{channel}/{message_id}"
        return address if MESSAGE_ADDRESS.fullmatch(address) else None

    def _channel(self, conversation_id: str) -> discord.PartialMessageable:
        return self._client.get_partial_messageable(snowflake(conversation_id))


async def _post(
    channel: discord.PartialMessageable, text: str, key: str, reply_to: str | None, buttons: Sequence[Button]
) -> discord.Message:
    send = partial(channel.send, text, nonce=key, view=to_view(buttons), allowed_mentions=NO_PINGS)
    if not reply_to:
        return await send()
    question = discord.MessageReference(message_id=int(reply_to), channel_id=channel.id, fail_if_not_exists=False)
    try:
        return await send(reference=question)
    except discord.HTTPException as error:
        if error.code != CANNOT_REPLY_WITHOUT_HISTORY:
            raise
        return await _post(channel, text, key, None, buttons)
