"""Works out what a call cost. Where a price is unknown it uses a default, so that budgets in money still apply."""

import math

from bot.providers.catalogue import ModelInfo
from bot.providers.model import TokenUsage
from repositories.spending.records import DOLLAR, UsageFigures
from tools.context import BillingRate

MILLION = 1_000_000
MAX_CALL_DOLLARS = 1000  # US dollars, so that no absurd price that a group registers can overflow a sum
# US dollars, for a million tokens:
ASSUMED_INPUT, ASSUMED_OUTPUT, ASSUMED_EMBEDDING = 2.0, 10.0, 0.15
ASSUMED_SPEECH = 100.0  # for a million characters
ASSUMED_TRANSCRIPTION = 0.006  # for a minute
ASSUMED_VIDEO = 0.4  # for a second
ASSUMED_PICTURE, ASSUMED_SEARCH, ASSUMED_FETCH = 0.05, 0.005, 0.002  # for one


def for_tokens(usage: TokenUsage, info: ModelInfo, *, is_estimate: bool = False) -> UsageFigures:
    input_price = ASSUMED_INPUT if info.input_price is None else info.input_price
    output_price = ASSUMED_OUTPUT if info.output_price is None else info.output_price
    cached_price = input_price if info.cached_price is None else info.cached_price
    write_price = input_price if info.cache_write_price is None else info.cache_write_price
    uncached = usage.prompt_tokens * input_price + usage.completion_tokens * output_price
    saved = usage.cached_tokens * (input_price - cached_price) + usage.cache_write_tokens * (input_price - write_price)
    cost = max(_money((uncached - saved) / MILLION), 0)
    return UsageFigures(
        calls=1,
        cost=cost,
        tokens=usage.prompt_tokens + usage.completion_tokens,
        cached_tokens=usage.cached_tokens,
        completion_tokens=usage.completion_tokens,
        saved=_money(saved / MILLION),
        assumed_cost=cost if None in (info.input_price, info.output_price) else 0,
        estimated_calls=int(is_estimate),
    )


def for_units(rate: BillingRate, units: float) -> UsageFigures:
    cost = _money(rate.dollars * units)
    return UsageFigures(calls=1, cost=cost, units=math.ceil(units), assumed_cost=cost if rate.is_assumed else 0)


def _money(dollars: float) -> int:
    return round(max(-MAX_CALL_DOLLARS, min(dollars, MAX_CALL_DOLLARS)) * DOLLAR)
