"""Derives from the operator's secrets the vault that encrypts stored ones, and the bot's own Discord account."""

import base64
import contextlib

from init.environment import Environment
from repositories.records import SELF_ID, AuthorKind, Member
from repositories.vault import SecretVault


def make_vault(environment: Environment) -> SecretVault:
    key = environment.secret_key
    return SecretVault(environment.data_dir, key.get_secret_value() if key else None)


def own_account(environment: Environment) -> dict[str, Member]:
    """Map the bot's Discord id to the bot, so that an import knows its messages.

    A Discord token begins with its account's id, in Base64.
    """
    token = environment.discord_token.get_secret_value().removeprefix("Bot ") if environment.discord_token else ""
    with contextlib.suppress(ValueError):
        account = int(base64.urlsafe_b64decode(token.partition(".")[0] + "=="))
        return {f"discord:{account}": Member(SELF_ID, environment.bot_name, AuthorKind.SELF)}
    return {}
