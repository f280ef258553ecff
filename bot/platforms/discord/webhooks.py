"""Manages the one webhook in each channel through which all personas post."""

import contextlib
from typing import Any

import aiohttp
import discord

from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.core.platform.errors import PlatformRefused
from bot.platforms.discord.avatars import DiscordAvatarUploader
from bot.platforms.discord.client import DiscordClient
from bot.platforms.discord.rest import request
from locales import Refusal, Texts
from repositories.installation.discord_webhooks import InstallationWebhookRepository, StoredWebhook
from repositories.vault import SecretVault

log = Log(__name__)


class DiscordWebhookManager:
    """Finds or creates each channel's webhook, and stores its token encrypted."""

    def __init__(
        self, client: DiscordClient, store: InstallationWebhookRepository, vault: SecretVault, texts: Texts
    ) -> None:
        self._client, self._store, self._vault, self._texts = client, store, vault, texts
        self._stored: dict[int, StoredWebhook] = {}
        self._hooks: dict[int, discord.Webhook] = {}
        self._checked: dict[int, bool] = {}  # by channel: whether it has ours, or else would not give us one
        self._session: aiohttp.ClientSession | None = None
        self._locks = KeyedLocks()  # by channel, whose threads share its webhook
        self.avatars = DiscordAvatarUploader(client)

    async def load(self) -> None:
        self._stored = await self._store.all()
        self._client.own_webhook_ids.update(each.id for each in self._stored.values())

    async def close(self) -> None:
        self.avatars.close()
        if self._session:
            await self._session.close()

    def mark_unchecked(self, channel_id: int | None = None) -> None:
        """Have a channel's webhook, or with None all of them, checked before the next post.

        An admin may have deleted it, or moved it to where a persona's words do not belong.
        """
        self._checked = (
            {} if channel_id is None else {key: it for key, it in self._checked.items() if key != channel_id}
        )

    def known(self, channel_id: int) -> discord.Webhook | None:
        """Return the stored webhook unchecked. That will do for changing its posts, which takes no permission."""
        if channel_id not in self._hooks and (stored := self._stored.get(channel_id)):
            with contextlib.suppress(Refusal):  # the key is lost, and Discord will tell the token again
                self._use(channel_id, stored.id, self._vault.unseal(stored.sealed_token, _owner(stored.id)))
        return self._hooks.get(channel_id)

    async def ensure(self, channel_id: int) -> discord.Webhook | None:
        """Return a checked webhook to post with, or None if Discord refuses. Raises `PlatformUnavailable`."""
        async with self._locks.hold(str(channel_id)):
            if channel_id not in self._checked:
                try:
                    found = await self._find_or_create(channel_id)
                except PlatformRefused as error:
                    log.warning("webhook_refused", channel=channel_id, cause=error)
                    self._checked[channel_id] = False
                    return None
                await self._keep(channel_id, int(found["id"]), found["token"])
                self._checked[channel_id] = True
            return self.known(channel_id) if self._checked[channel_id] else None

    async def forget(self, channel_id: int) -> None:
        self.mark_unchecked(channel_id)
        self._hooks.pop(channel_id, None)
        if self._stored.pop(channel_id, None):
            await self._store.remove(channel_id)

    async def _find_or_create(self, channel_id: int) -> Any:
        http, application_id = self._client.http, str(self._client.application_id)
        for each in await request(http.channel_webhooks(channel_id)):
            if each.get("token") and each.get("application_id") == application_id:
                return each
        name, reason = self._texts("personas.webhook_name"), self._texts("personas.webhook_reason")
        return await request(http.create_webhook(channel_id, name=name, reason=reason))

    async def _keep(self, channel_id: int, webhook_id: int, token: str) -> None:
        if (hook := self.known(channel_id)) and (hook.id, hook.token) == (webhook_id, token):
            return
        self._use(channel_id, webhook_id, token)
        with contextlib.suppress(Refusal):  # without a key it is not stored at all
            self._stored[channel_id] = StoredWebhook(webhook_id, self._vault.seal(token, _owner(webhook_id)))
            await self._store.put(channel_id, self._stored[channel_id])

    def _use(self, channel_id: int, webhook_id: int, token: str) -> None:
        self._session = self._session or aiohttp.ClientSession(raise_for_status=_stop_retries)
        webhook = discord.Webhook.partial(webhook_id, token, session=self._session, client=self._client)
        self._hooks[channel_id] = webhook
        self._client.own_webhook_ids.add(webhook_id)


class WebhookServerError(aiohttp.ClientError):
    """Discord answered a webhook request with a 5xx.

    Unlike aiohttp's own error, it does not quote the URL, which holds the token.
    """


async def _stop_retries(response: aiohttp.ClientResponse) -> None:
    """Raise on a 5xx. discord.py would post again, and a webhook has no nonce to drop the repeat by."""
    if response.status >= 500:
        response.release()
        raise WebhookServerError(response.status)


def _owner(webhook_id: int) -> str:
    return f"discord-webhook/{webhook_id}"
