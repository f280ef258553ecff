"""Encrypts and opens the provider accounts that groups and members bring.

Their secrets are decrypted only here, and only in memory.
"""

import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import httpx

from bot.core.log import Log
from bot.providers.account import ProviderAccount, ProviderCredentials, ProviderDependencies
from bot.providers.catalogue import MODEL_NAME, LearnedModelInfo
from bot.providers.http import CONNECT_SECONDS
from bot.providers.registry import ModelProvider
from bot.providers.streaming import base_url_of
from locales import Refusal
from repositories.groups.model_keys import StoredModelKey
from repositories.spending.records import Payer
from repositories.vault import SecretVault
from tools.guard import Guard, parse_url

log = Log(__name__)
ACCOUNTS_KEPT = 256
MOST_KEYS = 5  # of one account
ACCOUNT_NAME = re.compile(r"[a-z][a-z0-9-]{0,15}")
KEY = re.compile(r"[!-~]+")


@dataclass(frozen=True, repr=False)
class AccountRequest:
    """A validated request to store a group's or a member's own provider account."""

    group_id: str
    member_id: str | None  # None: it is the group's
    name: str
    provider: ModelProvider
    model: str
    url: str = ""
    keys: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not ACCOUNT_NAME.fullmatch(self.name):
            raise Refusal("models.bad_account_name")
        if not MODEL_NAME.fullmatch(self.model):
            raise Refusal("models.bad_name")
        if not self.url and not (self.provider.is_hosted and self.provider.base_url):
            raise Refusal("models.needs_url")
        if self.url and ((url := parse_url(self.url)).userinfo or url.query or url.fragment):
            raise Refusal("models.bad_url")
        if len(self.keys) > MOST_KEYS or not all(map(KEY.fullmatch, self.keys)):
            raise Refusal("models.bad_key", most=MOST_KEYS)

    def with_keys(self, typed: str) -> "AccountRequest":
        return replace(self, keys=re.sub(r"(?i)^bearer\s+", "", typed).replace(",", " ").split())


class PrivateAccountFactory:
    """Encrypts a group's or a member's account for storage, and builds a `ProviderAccount` from a stored one."""

    def __init__(self, dependencies: ProviderDependencies, vault: SecretVault, guard: Guard) -> None:
        self._dependencies, self._vault, self.guard = dependencies, vault, guard
        self.open = lru_cache(ACCOUNTS_KEPT)(self.unseal)  # an account remembers which keys have failed
        self.providers: Mapping[str, ModelProvider] = {}

    def offer(self, providers: Iterable[ModelProvider]) -> None:
        """Set the providers, once it is known which plugins are installed."""
        self.providers = {each.name: each for each in providers if each.takes_own_keys}

    def provider(self, name: str) -> ModelProvider:
        if name not in self.providers:
            raise Refusal("models.unknown_provider", names=", ".join(self.providers))
        return self.providers[name]

    def seal(self, request: AccountRequest) -> StoredModelKey:
        key_id, url = secrets.token_hex(8), request.url
        owner = _owner(request.group_id, key_id)
        return StoredModelKey(
            id=key_id,
            member_id=request.member_id,
            name=request.name,
            provider=request.provider.name,
            model=request.model,
            host=parse_url(url).host if url else None,
            sealed_url=self._vault.seal(base_url_of(url), owner) if url else None,
            sealed_keys=self._vault.seal(" ".join(request.keys), owner),
        )

    def unseal(self, group_id: str, stored: StoredModelKey) -> ProviderAccount | None:
        """Decrypt a stored account, or return None if its secrets cannot be read any more or its provider is gone."""
        owner, dependencies = _owner(group_id, stored.id), self._dependencies
        try:
            provider = self.provider(stored.provider)
            keys = self._vault.unseal(stored.sealed_keys, owner).split()
            url = self._vault.unseal(stored.sealed_url, owner) if stored.sealed_url else None
        except Refusal as refusal:
            log.warning("model_key_unreadable", group=group_id, cause=refusal.key)
            return None
        if url:  # with cookies of its own, and following no redirect, which would take the key along
            timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
            dependencies = replace(
                dependencies,
                http=httpx.AsyncClient(transport=self._guarded_transport, timeout=timeout, trust_env=False),
            )
        payer = Payer.MEMBER if stored.member_id else Payer.GROUP
        account = ProviderAccount(
            stored.name, payer, ProviderCredentials(provider, url or provider.base_url, keys), dependencies
        )
        account.learn(LearnedModelInfo.model_validate_json(stored.learned))
        return account

    @cached_property
    def _guarded_transport(self) -> httpx.AsyncBaseTransport:
        """The transport for addresses that people gave. It keeps no connection open, so it needs no closing."""
        return self.guard.transport()


def _owner(group_id: str, key_id: str) -> str:
    return f"model/{group_id}/{key_id}"
