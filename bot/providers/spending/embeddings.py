"""Charges a group for what an embeddings endpoint reads for it."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from bot.core.prompt import estimate_tokens
from bot.providers.embeddings.embedder import LONGEST_TEXT
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.spending.enforcement import FREE_CALL, SpendingMeter
from repositories.storage import GroupStore
from tools.context import BillingRate


@dataclass(frozen=True)
class EmbeddingMeter:
    """Charges calls to a paid embeddings endpoint, by the estimated tokens of their texts."""

    meter: SpendingMeter
    rate: BillingRate

    @contextlib.asynccontextmanager
    async def paying(self, store: GroupStore, texts: Sequence[str], member_id: str) -> AsyncIterator[None]:
        """Charge for the call that is made inside the block. Raises `OverBudget`."""
        tokens = sum(estimate_tokens(text[:LONGEST_TEXT]) for text in texts)
        async with self.meter.account_for(store, member_id).paying(self.rate, tokens) as cost:
            cost.figures = cost.figures._replace(estimated_calls=1)
            try:
                yield
            except ModelError as error:
                if error.kind is not ModelErrorKind.STALLED:
                    cost.figures = FREE_CALL
                raise
