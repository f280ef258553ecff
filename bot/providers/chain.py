"""Falls back from one model to the next when a request fails."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.core.log import Log
from bot.core.prompt import PromptMessage
from bot.providers.catalogue import Effort, ModelInfo
from bot.providers.circuit_breaker import CircuitBreaker
from bot.providers.errors import ModelError, ModelErrorKind, NearBudgetLimit
from bot.providers.model import Completion, LanguageModel, ModelRequest, OnText, TrackedTextCallback
from repositories.spending.records import Payer

log = Log(__name__)


@dataclass(frozen=True)
class ModelChainLink:
    """One model in a fallback chain, with who pays for it and its circuit breaker."""

    reference: str  # `account/model`, as people write it
    model: LanguageModel
    payer: Payer  # whose key it uses
    breaker: CircuitBreaker
    near_limit: Sequence["ModelChainLink"] = ()  # what the chain goes on with once most of a budget is spent


class ModelFallbackChain:
    """A `LanguageModel` that tries its links in order, and stays with the first one that answers.

    A chain serves one piece of work, such as a turn. Its name and abilities are those of the link that will be asked
    next.
    """

    def __init__(
        self, links: Sequence[ModelChainLink], effort: Effort | None = None, *, caches_prompt: bool = False
    ) -> None:
        self.links, self._effort, self._caches_prompt = links, effort, caches_prompt
        self._untried = sorted(links, key=lambda link: link.breaker.is_open)
        self.completions: list[Completion] = []

    @property
    def current(self) -> ModelChainLink:
        return self._untried[0]

    @property
    def name(self) -> str:
        return self.current.model.name

    @property
    def info(self) -> ModelInfo:
        return self.current.model.info

    @property
    def context_tokens(self) -> int | None:
        return self.current.model.context_tokens

    @property
    def is_tiny(self) -> bool:
        return self.current.model.is_tiny

    @property
    def calls_tools(self) -> bool:
        return self.current.model.calls_tools

    @property
    def sees_images(self) -> bool:
        return self.current.model.sees_images

    async def prepare(self) -> None:
        for link in self.links:
            await link.model.prepare()

    async def refresh(self) -> None:
        await self.current.model.refresh()

    async def check(self) -> None:
        await self.current.model.check()

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        """Ask each link in turn until one answers.

        On `ModelErrorKind.TOO_LONG`, ask again with less: `context_tokens` may now be that of a smaller model.
        """
        tracked = TrackedTextCallback(on_text)
        while True:
            link = self.current
            try:
                completion = await link.model.complete(self._request_for_current(request), tracked)
            except NearBudgetLimit as error:
                self._untried[1:] = sorted(link.near_limit, key=lambda each: each.breaker.is_open)
                self._fall_back(request, error)
            except ModelError as error:
                link.breaker.record_failure(error)
                # People have read the text, so another model would say it twice.
                if tracked.has_text or error.kind is ModelErrorKind.TOO_LONG or len(self._untried) == 1:
                    raise
                self._fall_back(request, error)
            else:
                link.breaker.record_success()
                self.completions.append(replace(completion, origin=link.reference))
                return self.completions[-1]

    def _fall_back(self, request: ModelRequest, error: ModelError) -> None:
        failed = self._untried.pop(0)
        if error.kind is not ModelErrorKind.OVER_BUDGET:
            log.warning("model_fell_back", model=failed.reference, to=self.current.reference, cause=error)
        size = request.estimated_tokens
        if size > (self.context_tokens or size):  # some servers would cut it without a word
            raise ModelError(ModelErrorKind.TOO_LONG, f"about {size} tokens are too many for {self.name}") from error

    def _request_for_current(self, request: ModelRequest) -> ModelRequest:
        return replace(
            request,
            messages=list(_adapted_for(self.current, request.messages)),
            effort=self._effort,
            caches_prompt=self._caches_prompt,
            no_retry_on=frozenset(ModelErrorKind)
            if any(not link.breaker.is_open for link in self._untried[1:])
            else frozenset(),
        )


def _adapted_for(link: ModelChainLink, messages: Sequence[PromptMessage]) -> Iterator[PromptMessage]:
    """Strip what only another model would understand: its signatures, its reasoning, its form of ids."""
    new_ids: dict[str | None, str] = {}
    for position, message in enumerate(messages):
        if message.images and not link.model.sees_images:
            message = message.without_images()
        if message.role == "assistant":
            new_ids = {}
        if message.origin not in ("", link.reference):
            new_ids = {call.id: _portable_id(f"{position} {call.id}") for call in message.tool_calls}
            calls = tuple(replace(call, id=new_ids[call.id], opaque={}) for call in message.tool_calls)
            message = replace(message, tool_calls=calls, opaque={})
        elif message.answers_call in new_ids:
            message = replace(message, answers_call=new_ids[message.answers_call])
        yield message


def _portable_id(seed: str) -> str:
    return hashlib.sha256(seed.encode()).hexdigest()[:9]
