"""Charges a model's requests to a spending account."""

from dataclasses import dataclass, replace

import orjson

from bot.core.prompt import BYTES_PER_TOKEN, estimate_tokens
from bot.providers.catalogue import ModelInfo
from bot.providers.chain import ModelChainLink
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import Completion, ModelRequest, OnText, TokenUsage
from bot.providers.spending.enforcement import FREE_CALL, SpendingAccount
from bot.providers.spending.prices import for_tokens

FRAMING_BYTES = 30  # around a message, a call or a tool
IMAGE_BYTES = 1600 * BYTES_PER_TOKEN  # a picture counts as text of this size
LARGEST_COUNT = 10**9


@dataclass
class _RequestProgress:
    """Tracks a request's attempts and streamed text, to estimate its cost if it fails."""

    request: ModelRequest
    on_text: OnText
    attempts: int = 0  # that the provider has accepted, and so may bill
    characters: str = ""

    def accept(self) -> None:
        self.attempts += 1
        self.request.on_connected()

    def write(self, text: str) -> None:
        self.characters += text
        self.on_text(text)


class MeteredModel:
    """A `LanguageModel` that reserves each request's cost before it, and settles from the reported usage after.

    If the provider reports no credible usage, the cost is estimated from the text.
    """

    def __init__(
        self, link: ModelChainLink, account: SpendingAccount, purpose: str, *, stops_near: bool = False
    ) -> None:
        self._link, self._account, self._purpose, self._stops_near = link, account, purpose, stops_near
        model = self._model = link.model
        self.name, self.prepare, self.refresh, self.check = model.name, model.prepare, model.refresh, model.check

    @property
    def info(self) -> ModelInfo:
        return self._model.info

    @property
    def sees_images(self) -> bool:
        return self._model.sees_images

    @property
    def context_tokens(self) -> int | None:
        return self._model.context_tokens

    @property
    def is_tiny(self) -> bool:
        return self._model.is_tiny

    @property
    def calls_tools(self) -> bool:
        return self._model.calls_tools

    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        await self.refresh()  # a fallback's server may not have been asked yet whether it is free
        link, size, progress = self._link, _prompt_bytes(request), _RequestProgress(request, on_text)
        # No token is shorter than a byte, and all of the prompt may be written to the cache at a surcharge.
        stored = size if (self.info.cache_write_price or 0) > (self.info.input_price or 0) else 0
        most = for_tokens(TokenUsage(size, 0, request.max_tokens, stored), self.info, is_estimate=True)._replace(
            saved=0
        )
        prompt = TokenUsage(size // BYTES_PER_TOKEN)
        likely = for_tokens(prompt, self.info, is_estimate=True)
        async with self._account.holding(
            self._purpose, link.reference, link.payer, most, likely=likely, stops_near=self._stops_near
        ) as cost:

            def charge(last: TokenUsage, *, is_estimate: bool) -> None:
                broken = [prompt] * (progress.attempts - 1)
                cost.figures = for_tokens(sum(broken, last), self.info, is_estimate=is_estimate or bool(broken))

            try:
                completion = await self._model.complete(replace(request, on_connected=progress.accept), progress.write)
            except BaseException as error:
                if isinstance(error, ModelError) and error.kind is not ModelErrorKind.STALLED and not progress.attempts:
                    cost.figures = FREE_CALL
                else:
                    charge(_with_reply(prompt, progress.characters), is_estimate=True)
                raise
            if _is_credible(completion.usage):
                charge(completion.usage, is_estimate=False)
            else:
                written = [completion.text, completion.reasoning, *(call.arguments for call in completion.tool_calls)]
                charge(_with_reply(prompt, "".join(written)), is_estimate=True)
            return completion


def _prompt_bytes(request: ModelRequest) -> int:
    texts = [message.text for message in request.messages]
    texts += [call.name + call.arguments for message in request.messages for call in message.tool_calls]
    texts += [tool.name + tool.description for tool in request.tools]
    schemas = orjson.dumps([tool.parameters for tool in request.tools], default=dict)
    images = sum(len(message.images) for message in request.messages)
    words = sum(len(text.encode("utf-8", "replace")) + FRAMING_BYTES for text in texts)
    return words + len(schemas) + images * IMAGE_BYTES


def _with_reply(prompt: TokenUsage, written: str) -> TokenUsage:
    return replace(prompt, completion_tokens=estimate_tokens(written))


def _is_credible(usage: TokenUsage) -> bool:
    counts = usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens, usage.cache_write_tokens
    are_counts = all(isinstance(count, int) and 0 <= count < LARGEST_COUNT for count in counts)
    return are_counts and usage.prompt_tokens > 0
