"""Spreads one model's requests over several API keys."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from bot.providers.catalogue import ModelInfo
from bot.providers.circuit_breaker import CircuitBreaker
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import Completion, LanguageModel, ModelRequest, OnText, TrackedTextCallback

KEY_ERRORS = frozenset({ModelErrorKind.UNAUTHORISED, ModelErrorKind.NO_CREDIT, ModelErrorKind.RATE_LIMITED})


class KeyRotatingModel:
    """A `LanguageModel` that uses its API keys in turn, and skips those that are refused or rate-limited."""

    def __init__(self, clients: Sequence[LanguageModel], breakers: Sequence[CircuitBreaker]) -> None:
        """Take a client and a circuit breaker for each key."""
        self._first, self._keys = clients[0], list(zip(clients, breakers, strict=True))
        self._turns = itertools.cycle(range(len(clients)))
        self.name = self._first.name

    @property
    def info(self) -> ModelInfo:
        return self._first.info

    @property
    def context_tokens(self) -> int | None:
        return min(filter(None, (client.context_tokens for client, _ in self._keys)), default=None)

    @property
    def sees_images(self) -> bool:
        return self._first.sees_images

    @property
    def is_tiny(self) -> bool:
        return self._first.is_tiny

    @property
    def calls_tools(self) -> bool:
        return all(client.calls_tools for client, _ in self._keys)

    async def prepare(self) -> None:
        await self._first.prepare()

    async def refresh(self) -> None:
        await self._first.refresh()

    async def check(self) -> None:
        await self._first.check()

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        start, tracked = next(self._turns), TrackedTextCallback(on_text)
        in_turn = [*self._keys[start:], *self._keys[:start]]
        waiting = [(client, breaker) for client, breaker in in_turn if not breaker.is_open] or in_turn
        while True:
            client, breaker = waiting.pop(0)
            without_retries = replace(request, no_retry_on=request.no_retry_on | KEY_ERRORS)
            try:
                completion = await client.complete(without_retries if waiting else request, tracked)
            except ModelError as error:
                if error.kind not in KEY_ERRORS:
                    raise
                breaker.record_failure(error)
                if tracked.has_text or not waiting:
                    raise
            else:
                breaker.record_success()
                return completion
