"""Tells ahead of a turn whether a preset or a persona is too long for its share of the prompt."""

from collections.abc import Iterable
from typing import NamedTuple

from bot.chat.context.builder import LARGEST_TOOLS, full_budget
from bot.config.chat import REPLY_TOKENS
from bot.config.setting import Settings
from bot.core.macros.expander import MacroExpander
from bot.core.prompt import estimate_tokens
from bot.providers.chain import ModelFallbackChain

TOOL_TOKENS = 2000  # a guess, since only a turn knows which tools it offers


class ModelLimits(NamedTuple):
    """Says how large a model's context is, and whether tool schemas will take up some of it."""

    context_tokens: int | None  # None if it is not known
    calls_tools: bool = True


async def limits_of(model: ModelFallbackChain) -> ModelLimits:
    await model.refresh()  # a self-hosted server tells its context size
    return ModelLimits(model.context_tokens, model.calls_tools)


class PromptTokenOverrun(NamedTuple):
    """Holds the size of a text that is too long for the prompt, and the size that would fit."""

    tokens: int
    budget: int


def overrun(texts: Iterable[str], share: float, settings: Settings, model: ModelLimits) -> PromptTokenOverrun | None:
    """Return the overrun if the texts exceed their share. Macro comments and branches not taken do not count."""
    macros = MacroExpander("char", "user")
    tokens = sum(estimate_tokens(macros.expand(each)) for each in texts)
    tools = min(TOOL_TOKENS, int((model.context_tokens or 0) * LARGEST_TOOLS)) if model.calls_tools else 0
    budget = full_budget(settings, settings[REPLY_TOKENS], model.context_tokens, tools)
    allowed = int(budget.prompt * share) + budget.spare
    return PromptTokenOverrun(tokens, allowed) if tokens > allowed else None
