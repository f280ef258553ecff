"""Stores the bot's own webhook in each Discord channel, for the whole installation."""

from dataclasses import dataclass
from typing import NamedTuple

from repositories.db.database import Database


class StoredWebhook(NamedTuple):
    """The id and the encrypted token of a Discord webhook."""

    id: int
    sealed_token: str


@dataclass(frozen=True)
class InstallationWebhookRepository:
    """Remembers the bot's Discord webhooks by channel, so that they are reused after a restart."""

    _db: Database

    async def all(self) -> dict[int, StoredWebhook]:
        """Return the webhooks by channel id."""
        rows = await self._db.fetch("SELECT channel_id, id, sealed_token FROM discord_webhooks")
        return {int(channel_id): StoredWebhook(int(webhook_id), token) for channel_id, webhook_id, token in rows}

    async def put(self, channel_id: int, webhook: StoredWebhook) -> None:
        await self._db.execute(
            """INSERT INTO discord_webhooks (channel_id, id, sealed_token) VALUES (:channel, :id, :token)
               ON CONFLICT (channel_id) DO UPDATE SET id = :id, sealed_token = :token""",
            channel=str(channel_id),
            id=str(webhook.id),
            token=webhook.sealed_token,
        )

    async def remove(self, channel_id: int) -> None:
        await self._db.execute("DELETE FROM discord_webhooks WHERE channel_id = :channel", channel=str(channel_id))
