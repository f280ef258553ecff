"""Describes models: their size, abilities, prices and retirement. None always means unknown, never zero or no."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import date
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

SHIPPED = Path(__file__).with_suffix(".toml")
EVERY_MODEL = "*"
MODEL_NAME = re.compile(r"(?!.*\.\.)\w[\w.:/@+-]{0,79}", re.ASCII)  # fit for a chat, and for a path of Gemini's
SNAPSHOT = re.compile(r"-\d{4}-?\d\d-?\d\d$")
OPENAI_MODEL = re.compile(r"(openai/)?(gpt-([5-9]|[1-9]\d(?<!35))|o[1-9])\b")  # of the families that reason
MOST_LISTED = 1000
Effort = Literal["none", "minimal", "low", "medium", "high"]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ModelInfo(BaseModel):
    """What is known of one model: its context size, abilities, prices and retirement date."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["text", "embedding", "image"] | None = None
    context_tokens: Annotated[int, Field(ge=256)] | None = None
    loaded_tokens: Annotated[int, Field(ge=256)] | None = None  # the context that a server has set up for it
    reply_tokens: Annotated[int, Field(ge=1)] | None = None
    calls_tools: bool | None = None
    sees_images: bool | None = None
    reasoning: Literal["none", "effort", "budget"] | None = None  # how it is told to think
    efforts: tuple[Effort, ...] | None = None  # those that it takes
    # The parameter that switches its thinking off, if that is not done with an effort:
    thinking_switch: Literal["thinking", "reasoning", "chat_template_kwargs"] | None = None
    takes_temperature: bool | None = None
    takes_max_tokens: bool | None = None  # as opposed to `max_completion_tokens`
    needs_reasoning_back: bool | None = None  # with its replies of earlier turns
    # For a million tokens:
    input_price: Dollars | None = None
    cached_price: Dollars | None = None
    cache_write_price: Dollars | None = None
    output_price: Dollars | None = None
    image_price: Dollars | None = None  # for one picture that it makes
    retires_on: date | None = None

    def overlaid(self, newer: "ModelInfo") -> Self:
        return self.model_copy(update=newer.model_dump(exclude_none=True))


UNKNOWN = ModelInfo()
ModelListing = Mapping[str, ModelInfo]


class LearnedModelInfo(BaseModel):
    """What a provider's list and the admins have said of one account's models.

    What an admin registered outweighs the list.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    listed: ModelListing = {}
    listed_at: int = 0
    registered: ModelListing = {}

    def registering(self, name: str, info: ModelInfo) -> Self:
        merged = self.registered.get(name, UNKNOWN).overlaid(info)
        return self.model_copy(update={"registered": {**self.registered, name: merged}})

    def relisted(self, listed: ModelListing, now: int) -> Self:
        return self.model_copy(update={"listed": listed, "listed_at": now})

    def dump(self) -> str:
        return self.model_dump_json(exclude_none=True)


class ModelCatalogue:
    """Looks up models in `catalogue.toml`, the list that ships with Kith."""

    def __init__(self) -> None:
        self._shipped: dict[str, dict[str, Any]] = tomllib.loads(SHIPPED.read_text("utf-8"))

    def names(self, provider: str) -> list[str]:
        return [name for name in self._shipped.get(provider, {}) if name != EVERY_MODEL]

    def find(self, provider: str, name: str, learned: LearnedModelInfo | None = None) -> ModelInfo:
        """Return the shipped info, overlaid with what was learned. A dated snapshot inherits its family's."""
        known = self._shipped.get(provider, {})
        shipped = known.get(EVERY_MODEL, {}) | (known.get(name) or known.get(SNAPSHOT.sub("", name), {}))
        layers = (learned.listed, learned.registered) if learned else ()
        return reduce(ModelInfo.overlaid, (each[name] for each in layers if name in each), ModelInfo(**shipped))


def to_listing(entries: Iterable[tuple[object, Mapping[str, Any]]]) -> ModelListing:
    """Build a listing from a provider's model list, dropping invalid names and values."""
    listing = {
        name: valid_model_info(fields)
        for name, fields in entries
        if isinstance(name, str) and MODEL_NAME.fullmatch(name)
    }
    return dict(list(listing.items())[:MOST_LISTED])


def valid_model_info(fields: Mapping[str, Any]) -> ModelInfo:
    """Build a `ModelInfo` from those of the fields that are valid."""
    try:
        return ModelInfo(**fields)
    except ValidationError as error:
        wrong = {problem["loc"][0] for problem in error.errors()}
        return ModelInfo(**{name: value for name, value in fields.items() if name not in wrong})
