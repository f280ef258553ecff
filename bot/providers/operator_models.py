"""Holds the models that the operator pays for, and says which of them a group may pick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.providers.account import ProviderAccount, ProviderDependencies
from bot.providers.chain import ModelChainLink, ModelFallbackChain


@dataclass(frozen=True)
class OperatorModels:
    """The operator's accounts, and the model to use for each purpose. Models are named as `account/model`."""

    dependencies: ProviderDependencies
    accounts: Mapping[str, ProviderAccount]
    for_replies: Sequence[str]  # the default model, then its fallbacks
    for_background: Sequence[str] = ()
    for_vision: Sequence[str] = ()
    offered_patterns: Sequence[str] = ()  # further references that groups may pick, in which `*` stands for anything
    local: ModelChainLink | None = None
    near_limit: Sequence[str] = ()

    @property
    def default(self) -> ModelFallbackChain:
        return ModelFallbackChain(self.links(self.for_replies))

    def links(self, references: Sequence[str]) -> list[ModelChainLink]:
        return [self._link(reference) for reference in references]

    def offers(self, reference: str) -> bool:
        if reference in self._always_offered:
            return True
        is_reachable = reference.partition("/")[0] in self.accounts
        return is_reachable and any(fnmatchcase(reference, pattern) for pattern in self.offered_patterns)

    def offered(self) -> list[str]:
        known = (f"{name}/{model}" for name, account in self.accounts.items() for model in account.text_models())
        named = (pattern for pattern in self.offered_patterns if not set(pattern) & set("*?["))
        return list(filter(self.offers, dict.fromkeys([*self._always_offered, *named, *known])))

    @property
    def _always_offered(self) -> list[str]:
        return [self.for_replies[0], *self.for_background, *self.near_limit]

    def _link(self, reference: str) -> ModelChainLink:
        if self.local and reference == self.local.reference:
            return self.local
        account, _, model = reference.partition("/")
        return self.accounts[account].link(model)
