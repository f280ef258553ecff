"""Receives the events of Discord's gateway."""

from collections.abc import Collection
from dataclasses import replace

import discord

from bot.chat.intake.intake import Intake
from bot.chat.intake.server_events import ServerEventHandler
from bot.commands.framework.router import CommandRouter
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.platforms.discord.client import DiscordClient, explained_errors
from bot.platforms.discord.identity import (
    NAME,
    channels_in,
    is_masked,
    qualified,
    snowflake,
    to_channel_info,
    with_threads,
)
from bot.platforms.discord.interactions import DiscordInteractionHandler
from bot.platforms.discord.slash import sync_commands
from bot.platforms.discord.translate import emoji_text
from bot.platforms.discord.webhooks import DiscordWebhookManager
from repositories.installation.state import InstallationStateRepository
from repositories.messages.reactions import ReactionAction, ReactionChange
from repositories.records import ReactionKind

log = Log(__name__)


class DiscordGatewayListener:
    """Passes gateway events on to the intake, and interactions to their handler.

    Every `on_*` method is registered as the discord.py event of that name.
    """

    def __init__(
        self,
        client: DiscordClient,
        intake: Intake,
        router: CommandRouter,
        state: InstallationStateRepository,
        webhooks: DiscordWebhookManager,
    ) -> None:
        self._webhooks = webhooks
        self._client, self._intake, self._router, self._state = client, intake, router, state
        self._events = ServerEventHandler(intake)
        self._interactions = DiscordInteractionHandler(client, router)
        for name in dir(self):
            if name.startswith("on_"):
                client.event(getattr(self, name))

    async def run(self) -> None:
        """Sign in and listen until cancelled. Raises `SetupError` if Discord rejects the bot."""
        await self._webhooks.load()
        await self._client.sign_in()
        with explained_errors():
            await self._client.connect()

    async def on_shard_connect(self, shard_id: int) -> None:
        log.info("discord_connected", shard=shard_id, user=self._client.user, invite=self._client.invite_link)
        self._client.recent_members.clear()  # roles may have changed since
        self._webhooks.mark_unchecked()
        self._intake.connected(NAME, direct=shard_id == 0, shared=False)  # DMs come to shard 0; servers are yet to come
        if shard_id == 0:  # commands are global, so one shard speaks for all
            self._intake.tasks.spawn(sync_commands(self._client, self._router, self._state))

    async def on_message(self, message: discord.Message) -> None:
        translator = self._client.translator
        self._client.recent_members.remember(message.author)
        is_known = translator.is_own(message) and not translator.is_answer(message)  # turns write down their own
        if not is_known and (incoming := translator.incoming(message, self._client.channel_info_of(message))):
            self._intake.receive(incoming)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        translator = self._client.translator
        if translator.is_answer(event.message):  # a deferred answer gets its picture by an edit
            await self.on_message(event.message)
        elif (event.message.poll or not translator.is_own(event.message)) and (
            incoming := translator.incoming(event.message)
        ):
            self._events.message_edited(incoming)
            if thread := event.message.thread:
                self._events.message_edited(replace(incoming, channel=to_channel_info(thread)))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._deleted(event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._deleted(event.channel_id, event.message_ids)

    def _deleted(self, channel_id: int, message_ids: Collection[int]) -> None:
        self._events.messages_deleted(qualified(channel_id), [str(message_id) for message_id in message_ids])
        for message_id in message_ids:  # a thread has the id of the message that it was started from, and a copy of it
            self._events.messages_deleted(qualified(message_id), [str(message_id)])

    async def on_raw_reaction_add(self, event: discord.RawReactionActionEvent) -> None:
        self._reacted(event, ReactionAction.ADD)

    async def on_raw_reaction_remove(self, event: discord.RawReactionActionEvent) -> None:
        self._reacted(event, ReactionAction.REMOVE)

    async def on_raw_poll_vote_add(self, event: discord.RawPollVoteActionEvent) -> None:
        self._reacted(event, ReactionAction.ADD)

    async def on_raw_poll_vote_remove(self, event: discord.RawPollVoteActionEvent) -> None:
        self._reacted(event, ReactionAction.REMOVE)

    async def on_raw_reaction_clear(self, event: discord.RawReactionClearEvent) -> None:
        self._events.reactions_cleared(qualified(event.channel_id), str(event.message_id))

    async def on_raw_reaction_clear_emoji(self, event: discord.RawReactionClearEmojiEvent) -> None:
        self._events.reactions_cleared(qualified(event.channel_id), str(event.message_id), emoji_text(event.emoji))

    def _reacted(
        self, event: discord.RawReactionActionEvent | discord.RawPollVoteActionEvent, action: ReactionAction
    ) -> None:
        if event.user_id == self._client.translator.bot_id:
            return
        if isinstance(event, discord.RawPollVoteActionEvent):
            kind, choice = ReactionKind.VOTE, str(event.answer_id)
        else:
            kind, choice = ReactionKind.EMOJI, emoji_text(event.emoji)
        change = ReactionChange(
            str(event.message_id), qualified(event.user_id), kind, action, [choice], self._intake.clock()
        )
        self._events.reaction_changed(qualified(event.channel_id), change)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        self._intake.tasks.spawn(self._interactions.handle(interaction))

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._events.workspace_available(qualified(guild.id), channels_in(guild))

    async def on_guild_join(self, guild: discord.Guild) -> None:
        self._events.workspace_available(qualified(guild.id), channels_in(guild))

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._events.workspaces_left(lambda home_id: home_id == qualified(guild.id))

    async def on_shard_ready(self, shard_id: int) -> None:
        """Report the servers that removed the bot while it was not running."""

        def is_left(home_id: str) -> bool:
            if platform_of(home_id) != NAME:
                return False
            is_of_this_shard = (snowflake(home_id) >> 22) % self._client.shard_count == shard_id
            return is_of_this_shard and not self._client.get_guild(snowflake(home_id))

        self._events.workspaces_left(is_left)

    async def on_guild_update(self, before: discord.Guild, after: discord.Guild) -> None:
        self._events.permissions_changed(qualified(after.id))

    async def on_guild_role_create(self, role: discord.Role) -> None:
        self._events.permissions_changed(qualified(role.guild.id))

    async def on_guild_role_update(self, before: discord.Role, after: discord.Role) -> None:
        self._events.permissions_changed(qualified(after.guild.id))

    async def on_guild_role_delete(self, role: discord.Role) -> None:
        self._events.permissions_changed(qualified(role.guild.id))

    async def on_guild_channel_update(self, before: discord.abc.GuildChannel, after: discord.abc.GuildChannel) -> None:
        self._events.permissions_changed(qualified(after.guild.id))
        if is_masked(before) and not is_masked(after):
            self._events.channels_unmasked(with_threads(after))
        else:
            self._events.channel_changed(to_channel_info(after))

    async def on_webhooks_update(self, channel: discord.abc.GuildChannel) -> None:
        self._webhooks.mark_unchecked(channel.id)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self._intake.tasks.spawn(self._webhooks.forget(channel.id))
        self._events.channel_deleted(qualified(channel.id))

    async def on_thread_update(self, before: discord.Thread, after: discord.Thread) -> None:
        if before.name != after.name or before.applied_tags != after.applied_tags:
            self._events.thread_retitled(to_channel_info(after))

    async def on_thread_join(self, thread: discord.Thread) -> None:
        """Fires when the bot is added to a thread or regains its channel, or when the thread is unarchived."""
        self._events.channels_unmasked([to_channel_info(thread)])

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        self._events.channel_deleted(qualified(event.thread_id))
