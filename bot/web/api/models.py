"""Defines the base class and the field types of the API's request and response bodies.

The name and the docstring of a body's class go into the OpenAPI document, so changing either changes the API.
"""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.config import JsonDict

from bot.core.clock import to_datetime
from bot.core.transcript import one_line
from repositories.db.database import storable

LONGEST_TEXT = 20_000


def _drop_description(schema: JsonDict) -> None:
    schema.pop("description", None)


class ApiModel(BaseModel):
    """The base of the API's JSON bodies. An unknown field is refused, and nothing is coerced."""

    # Docstrings stay out of the OpenAPI document, whose texts come from `locales`.
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, defer_build=True, json_schema_extra=_drop_description
    )


class Problem(ApiModel):
    """The body of an error response: a code for programs and a message for people."""

    code: str
    message: str


def _plain_line(text: str) -> str:
    if not (line := one_line(storable(text))):
        raise ValueError("it is blank")
    return line


Name = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_plain_line)]
Text = Annotated[str, Field(max_length=LONGEST_TEXT), AfterValidator(storable)]


def moment(milliseconds: int) -> datetime:
    return to_datetime(milliseconds, UTC)
