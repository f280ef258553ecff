"""Starts and checks Discord."""

from bot.platforms.discord.client import DiscordClient, DiscordOptions
from bot.platforms.discord.gateway import DiscordGatewayListener
from bot.platforms.discord.platform import DiscordPlatform
from bot.platforms.discord.webhooks import DiscordWebhookManager
from init.environment import Environment
from init.platforms.supervisor import BotInbox, PlatformDependencies
from init.wiring.credentials import make_vault
from locales import SetupError, Texts


class DiscordTransport:
    """Builds the Discord adapter from the settings, and runs its gateway connection."""

    def __init__(self, deps: PlatformDependencies) -> None:
        self._state = deps.storage.state
        self.client = DiscordClient(discord_options(deps.environment))
        self.webhooks = DiscordWebhookManager(
            self.client, deps.storage.webhooks, make_vault(deps.environment), deps.catalog.default
        )
        self.platform = DiscordPlatform(self.client, self.webhooks)

    async def run(self, inbox: BotInbox) -> None:
        bot = inbox.bot
        await DiscordGatewayListener(
            client=self.client, intake=bot.intake, router=bot.router, state=self._state, webhooks=self.webhooks
        ).run()

    async def close(self) -> None:
        await self.client.close()
        await self.webhooks.close()


def transport(deps: PlatformDependencies) -> DiscordTransport:
    return DiscordTransport(deps)


async def check(environment: Environment, texts: Texts) -> str:
    async with DiscordClient(discord_options(environment)) as client:
        await client.sign_in()
        finding = texts("operator.doctor.discord", user=client.user, link=client.invite_link)
        is_public = client.application and client.application.bot_public  # it may be meant, so it is no failure
        return f"{finding}\n{texts('platforms.discord.public_bot')}" if is_public else finding


def discord_options(environment: Environment) -> DiscordOptions:
    if not environment.discord_token:
        raise SetupError("operator.discord.no_token")
    return DiscordOptions(
        token=environment.discord_token.get_secret_value().removeprefix("Bot "),
        bot_name=environment.bot_name,
        owner_ids=environment.owners,
        api_base=environment.discord_api_base,
        gateway_url=environment.discord_gateway_url,
        shard_count=environment.shard_count,
        shard_ids=environment.shard_ids,
    )
