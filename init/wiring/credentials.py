"""Derives from the operator's secrets the vault that encrypts stored ones, and the bot's own accounts."""

import base64
import contextlib

from init.environment import Environment
from repositories.records import SELF_ID, AuthorKind, Member
from repositories.vault import SecretVault


def make_vault(environment: Environment) -> SecretVault:
    key = environment.secret_key
    return SecretVault(environment.data_dir, key.get_secret_value() if key else None)


def own_account(environment: Environment) -> dict[str, Member]:
    """Map the bot's ids to the bot, so that an import knows its messages.

    A token begins with its account's id: Discord's in Base64, and Telegram's as it is.
    """
    accounts = []
    token = environment.discord_token.get_secret_value().removeprefix("Bot ") if environment.discord_token else ""
    with contextlib.suppress(ValueError):
        accounts.append(f"discord:{int(base64.urlsafe_b64decode(token.partition('.')[0] + '=='))}")
    with contextlib.suppress(ValueError):
        accounts.append(f"telegram:{int(environment.variable('TELEGRAM_TOKEN').partition(':')[0])}")
    return dict.fromkeys(accounts, Member(SELF_ID, environment.bot_name, AuthorKind.SELF))
