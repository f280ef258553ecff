"""Says in which language a group's words are stemmed."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SearchLanguage:
    """The language by whose rules a group's text becomes search terms."""

    code: str


ENGLISH = SearchLanguage("en")
