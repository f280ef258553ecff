"""Asks for the installation's budget."""

import contextlib

from bot.config.budgets import DEFAULT_INSTALLATION_BUDGET, NO_BUDGET, BudgetSettingType
from bot.providers.catalogue import ModelInfo
from bot.providers.spending.prices import ASSUMED_INPUT, ASSUMED_OUTPUT
from init.setup.model import is_free
from init.setup.prompts import BackPressed, TerminalPrompter
from init.setup.settings import SetupSettings
from locales import SetupError

VARIABLE = "BUDGET_INSTALLATION"
IN_DOLLARS = (DEFAULT_INSTALLATION_BUDGET, "$1/day, $10/month")
IN_TOKENS = "2m tokens/day"


async def ask_budget(settings: SetupSettings, prompter: TerminalPrompter, model: ModelInfo | None) -> None:
    """Offer budgets that suit `model`, the one that has just been chosen if any, and save the answer."""
    texts, suggestions = prompter.texts, [*IN_DOLLARS, NO_BUDGET]
    if model and is_free(model):
        prompter.say(texts("setup.budget.free"))
        suggestions = [DEFAULT_INSTALLATION_BUDGET, IN_TOKENS, NO_BUDGET]
    elif model and None in (model.input_price, model.output_price):
        prompter.say(texts("setup.budget.unpriced", input=ASSUMED_INPUT, output=ASSUMED_OUTPUT))
    with contextlib.suppress(ValueError):
        if (present := BudgetSettingType().parse(settings.stored(VARIABLE))) != NO_BUDGET:
            suggestions.insert(0, present)
    choices = {each: texts("setup.budget.none") if each == NO_BUDGET else each for each in suggestions}
    choices[""] = texts("setup.budget.other")
    while not (budget := await prompter.choose(texts("setup.budget.question"), choices)):
        with contextlib.suppress(BackPressed):
            budget = await _ask_amount(prompter)
            break
    settings.save({VARIABLE: budget})


async def _ask_amount(prompter: TerminalPrompter) -> str:
    typed = ""
    while True:
        typed = await prompter.text(prompter.texts("setup.budget.amount"), typed)
        try:
            return BudgetSettingType().parse(typed)
        except ValueError:
            prompter.explain(SetupError("setup.wrong.budget"))
