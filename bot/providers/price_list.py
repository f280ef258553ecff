"""Looks up prices in genai-prices, a maintained list, for the models that our own catalogue does not know."""

from datetime import UTC, datetime

from bot.providers.catalogue import UNKNOWN, ModelInfo, valid_model_info

PROVIDER_IDS = {"gemini": "google", "xai": "x-ai"}  # where they differ from ours
PRICE_FIELDS = {
    "input_price": "input_mtok",
    "cached_price": "cache_read_mtok",
    "cache_write_price": "cache_write_mtok",
    "output_price": "output_mtok",
}


def published_model_info(provider: str, model: str) -> ModelInfo:
    """Look a model up in the installed copy of the list. Nothing is downloaded."""
    if not model:
        return UNKNOWN
    from genai_prices.data_snapshot import get_snapshot  # it takes 14 MB, which most installations never need

    try:
        _, found = get_snapshot().find_provider_model(model, None, PROVIDER_IDS.get(provider, provider), None)
    except LookupError:
        return UNKNOWN
    listed = found.get_prices(datetime.now(UTC))
    prices = {ours: getattr(listed, theirs, None) for ours, theirs in PRICE_FIELDS.items()}
    # A price with tiers has a `base`, for prompts of ordinary length.
    fields = {name: getattr(price, "base", price) for name, price in prices.items()}
    return valid_model_info(fields | {"context_tokens": found.context_window})
