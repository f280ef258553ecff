"""Provides the Pydantic base for other programs' JSON, in which any field may be null and many are unknown."""

import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from locales import Refusal


def _listed(given: object) -> object:
    """A list may have been written as one text with commas."""
    items = given.split(",") if isinstance(given, str) else given
    if not isinstance(items, list):
        return items
    return [each.strip() if isinstance(each, str) else each for each in items if each is not None and str(each).strip()]


StringList = Annotated[tuple[str, ...], BeforeValidator(_listed)]


def without_blanks(given: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if value is not None and value != ""}


class LenientModel(BaseModel):
    """A frozen model that takes null and empty fields as missing, and reports a bad one as a `Refusal`."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, given: object, where: str = "") -> Self:
        """Validate parsed JSON. Raises `Refusal`, which names the field, under the path `where`."""
        try:
            return cls.model_validate(cls.prepare(given) if isinstance(given, dict) else given)
        except ValidationError as error:
            fault = error.errors()[0]
            path = ".".join(filter(None, [where, *(str(step)[:64] for step in fault["loc"][:2])]))
            cause = "missing" if fault["type"] == "missing" else "type"
            raise Refusal(f"transfer.field.{cause}", path=path, value=reprlib.repr(fault["input"])) from None

    @classmethod
    def prepare(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Adjust the raw fields before they are validated."""
        return without_blanks(given)
