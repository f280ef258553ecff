"""Posts a persona's messages under its own name and avatar, through the channel's webhook."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

import aiohttp
import discord

from bot.core.log import Log
from bot.core.platform.errors import MessageGone, MessageNotSent, PlatformError, PlatformRefused, PlatformUnavailable
from bot.core.platform.protocol import Button
from bot.core.platform.senders import PlatformMessageSender, SenderProfile
from bot.platforms.discord.buttons import to_view
from bot.platforms.discord.rest import NO_PINGS, request
from bot.platforms.discord.webhooks import DiscordWebhookManager, WebhookServerError

log = Log(__name__)
PostableChannel = discord.TextChannel | discord.VoiceChannel | discord.StageChannel | discord.Thread
WEBHOOK_IS_GONE = (10015, 50027)  # unknown webhook, or its token is no longer valid
UNCONFIRMED_WAIT_SECONDS = 1.0  # for a post that Discord has failed to confirm


def sender_in(
    channel: PostableChannel, profile: SenderProfile, fallback: PlatformMessageSender, webhooks: DiscordWebhookManager
) -> PlatformMessageSender:
    sender = DiscordWebhookSender(channel, profile, fallback, webhooks)
    return sender if _may_post(channel) or webhooks.known(sender.parent_id) else fallback


class DiscordWebhookSender:
    """Sends, edits and deletes as one persona in one channel, and uses `fallback` where the webhook cannot."""

    def __init__(
        self,
        channel: PostableChannel,
        profile: SenderProfile,
        fallback: PlatformMessageSender,
        webhooks: DiscordWebhookManager,
    ) -> None:
        self._channel, self._profile, self._fallback, self._webhooks = channel, profile, fallback, webhooks
        self.traits = replace(fallback.traits, sends_once_per_key=False)  # a webhook's post has no nonce
        self.parent_id = channel.parent_id if isinstance(channel, discord.Thread) else channel.id
        self._where: dict[str, Any] = {"thread": channel} if isinstance(channel, discord.Thread) else {}
        self._fallback_message_ids: set[str] = set()

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        if _may_post(self._channel) and (message_id := await self._post(text, buttons)):
            return message_id
        try:
            message_id = await self._fallback.send(conversation_id, text, key=key, reply_to=reply_to, buttons=buttons)
        except PlatformUnavailable:  # its nonce makes one more try harmless
            message_id = await self._fallback.send(conversation_id, text, key=key, reply_to=reply_to, buttons=buttons)
        self._fallback_message_ids.add(message_id)
        return message_id

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        change = {"content": text, "view": to_view(buttons), "allowed_mentions": NO_PINGS, **self._where}
        if not await self._change(message_id, lambda webhook: webhook.edit_message(int(message_id), **change)):
            await self._fallback.edit(conversation_id, message_id, text, buttons)

    async def delete(self, conversation_id: str, message_id: str) -> None:
        if not await self._change(message_id, lambda webhook: webhook.delete_message(int(message_id), **self._where)):
            await self._fallback.delete(conversation_id, message_id)

    async def _post(self, text: str, buttons: Sequence[Button]) -> str | None:
        """Post through the webhook, or return None if Discord refuses. A deleted webhook is replaced, once."""
        avatar_url = await self._webhooks.avatars.url_for(self._channel.guild.id, self._profile)
        for _ in range(2):
            try:
                webhook = await self._webhooks.ensure(self.parent_id)
            except PlatformUnavailable as error:
                raise MessageNotSent(str(error)) from error
            try:
                return await self._execute(webhook, text, buttons, avatar_url) if webhook else None
            except PlatformRefused as error:
                if not await self._forget_if_gone(error):
                    log.warning("persona_post_refused", channel=self._channel.id, cause=error)
                    break
        return None

    async def _execute(self, webhook: discord.Webhook, text: str, buttons: Sequence[Button], avatar_url: str) -> str:
        since = self._channel.last_message_id or 0
        post = {"username": self._profile.name, "avatar_url": avatar_url, "view": to_view(buttons), **self._where}
        try:
            return str((await request(webhook.send(text, wait=True, allowed_mentions=NO_PINGS, **post))).id)
        except PlatformUnavailable as error:
            if isinstance(error.__cause__, aiohttp.ClientConnectorError | discord.HTTPException):  # or a rate limit
                raise MessageNotSent(str(error)) from error
            if posted := await self._find_posted(webhook, text, since):
                return posted
            # After a timeout it may still be on its way.
            raise MessageNotSent(str(error)) if isinstance(error.__cause__, WebhookServerError) else error from None

    async def _find_posted(self, webhook: discord.Webhook, text: str, since: int) -> str | None:
        """Look in the channel for a post that was not confirmed. Raises `PlatformUnavailable` if it cannot tell."""

        async def latest() -> list[discord.Message]:
            return [message async for message in self._channel.history(limit=50)]

        await asyncio.sleep(UNCONFIRMED_WAIT_SECONDS)
        if not self._channel.permissions_for(self._channel.guild.me).read_message_history:
            raise PlatformUnavailable("the post may have gone out")
        wanted = (webhook.id, self._profile.name, text.strip())
        for message in await request(latest()):
            if message.id > since and (message.webhook_id, message.author.name, message.content) == wanted:
                return str(message.id)
        return None

    async def _change(self, message_id: str, call: Callable[[discord.Webhook], Awaitable[object]]) -> bool:
        """Edit or delete, and return False if the message is not the webhook's. After a restart, only trying tells."""
        if message_id in self._fallback_message_ids or not (webhook := self._webhooks.known(self.parent_id)):
            return False
        try:
            await request(call(webhook))
        except (MessageGone, PlatformRefused) as error:
            await self._forget_if_gone(error)
            self._fallback_message_ids.add(message_id)
            return False
        return True

    async def _forget_if_gone(self, error: PlatformError) -> bool:
        """Drop the webhook if the error says that it is gone. Discord restricts bots that go on using one."""
        if is_gone := getattr(error.__cause__, "code", None) in WEBHOOK_IS_GONE:
            await self._webhooks.forget(self.parent_id)
        return is_gone


def _may_post(channel: PostableChannel) -> bool:
    """Whether the bot may post by webhook. A webhook could post where the bot is silenced, and must not."""
    is_thread = isinstance(channel, discord.Thread)
    if not channel.guild.me or (isinstance(channel, discord.Thread) and not channel.parent):
        return False
    may = channel.permissions_for(channel.guild.me)
    return may.manage_webhooks and (may.send_messages_in_threads if is_thread else may.send_messages)
