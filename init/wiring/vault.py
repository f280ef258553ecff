"""The installation's vault for secrets at rest."""

from init.environment import Environment
from repositories.vault import Vault


def make_vault(environment: Environment) -> Vault:
    key = environment.secret_key
    return Vault(environment.data_dir, key.get_secret_value() if key else None)
