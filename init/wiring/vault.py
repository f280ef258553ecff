"""The installation's vault for secrets at rest."""

from init.environment import Environment
from repositories.vault import SecretVault


def make_vault(environment: Environment) -> SecretVault:
    key = environment.secret_key
    return SecretVault(environment.data_dir, key.get_secret_value() if key else None)
