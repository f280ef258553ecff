"""Tests a model with what a turn will ask of it: a streamed request with the real tools, and a tool's result."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.context.builder import LARGEST_TOOLS, reply_allowance
from bot.chat.generation.tool_calls import call_reader, fitting_offers, replayable, with_written_calls
from bot.config.chat import CONTEXT_TOKENS, REPLY_TOKENS
from bot.core.prompt import PromptMessage
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import Completion, LanguageModel, ModelRequest
from locales import Texts
from tools.registry import OfferedTool

FILLER = "one red fox ran far and sat low "  # each word is a token in any vocabulary
FILLER_WORDS = CONTEXT_TOKENS.default * 3 // 4  # as long as a busy channel's prompt
CUT_SIZES = range(512, FILLER_WORDS * 9 // 10)  # a smaller count is not credible


@dataclass(frozen=True)
class ModelCapabilityTestResult:
    """What a test request showed about a model: its use of tools, and whether its server cuts prompts."""

    tools_taken: int
    called_a_tool: bool
    cut_at: int | None = None  # the server kept only so many tokens of the prompt, and did not say so


async def run_trial(model: LanguageModel, offers: Sequence[OfferedTool], texts: Texts) -> ModelCapabilityTestResult:
    """Send the test request. Raises `ModelError`.

    A model of unknown size gets a prompt of full length, to see whether all of it arrives.
    """
    await model.refresh()
    is_padded = not model.context_tokens
    try:
        first = await _ask(model, request := _request(model, offers, texts, is_padded=is_padded))
    except ModelError as error:
        if error.kind is not ModelErrorKind.TOO_LONG:  # which a turn would also meet with a smaller request
            raise
        is_padded, request = False, _request(model, offers, texts, is_padded=False)
        first = await _ask(model, request := replace(request, max_tokens=request.max_tokens // 4))
    if first.tool_calls:
        await _return_results(model, request, first, texts)
    elif not first.text.strip():
        raise ModelError(ModelErrorKind.SERVER, f"the reply was empty, and its ending was `{first.finish}`")
    counted = first.usage.prompt_tokens
    taken = len(request.tools) if model.calls_tools else 0
    return ModelCapabilityTestResult(
        taken, bool(first.tool_calls), counted if is_padded and counted in CUT_SIZES else None
    )


def _request(model: LanguageModel, offers: Sequence[OfferedTool], texts: Texts, *, is_padded: bool) -> ModelRequest:
    if capacity := model.context_tokens:
        offers = list(fitting_offers(offers, int(capacity * LARGEST_TOOLS)))
    tools = [offer.spec for offer in offers] if model.calls_tools else []
    # It begins differently each time, since some servers do not count what they have cached.
    filler = f"{secrets.token_hex(4)} {FILLER * (FILLER_WORDS // len(FILLER.split()))}\n\n" if is_padded else ""
    question = texts("prompt.trial.with_tools" if tools else "prompt.trial.plain")
    messages = [PromptMessage("system", texts("prompt.trial.system")), PromptMessage("user", filler + question)]
    return ModelRequest(messages, reply_allowance(REPLY_TOKENS.default, capacity), tools=tools)


async def _return_results(model: LanguageModel, request: ModelRequest, first: Completion, texts: Texts) -> None:
    """Send made-up tool results, to see that the provider takes its own reasoning and calls back."""
    results = (PromptMessage("tool", texts("prompt.trial.result"), answers_call=call.id) for call in first.tool_calls)
    messages = [*request.messages, replayable(first), *results]
    try:
        await _ask(model, replace(request, messages=messages))
    except ModelError as error:
        if error.kind not in (ModelErrorKind.RATE_LIMITED, ModelErrorKind.TOO_LONG):  # a turn would wait, or shrink
            raise


async def _ask(model: LanguageModel, request: ModelRequest) -> Completion:
    completion = await model.complete(replace(request, no_retry_on=frozenset(ModelErrorKind)), lambda _: None)
    return with_written_calls(completion, call_reader(request))
