"""Discord's share of the environment."""

from bot.platforms.discord.client import DiscordOptions
from init.environment import Environment
from locales import SetupError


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
