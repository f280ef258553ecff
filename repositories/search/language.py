"""Describes the languages that search knows, and which of them apply to a group."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

LATIN, CYRILLIC, DEVANAGARI = "Latin", "Cyrillic", "Devanagari"
SCRIPTS = {**dict.fromkeys(("en", "de", "es", "fr", "it", "nl", "pt"), LATIN), "ru": CYRILLIC, "hi": DEVANAGARI}


@dataclass(frozen=True)
class SearchLanguage:
    """The rules by which a group's text becomes search terms: one language for each script that it writes in.

    So a Russian group's English words are stemmed as English. A script without a language is not stemmed.
    """

    code: str  # such as "es", or "en ru"

    @classmethod
    def of(cls, codes: Iterable[str]) -> "SearchLanguage":
        return cls(" ".join(sorted(codes)))

    @functools.cached_property
    def by_script(self) -> dict[str, str]:
        return {SCRIPTS[code]: code for code in self.code.split()}

    @functools.cached_property
    def for_names(self) -> "SearchLanguage":
        """Russian declines names, so they are stemmed. Spanish does not, and its stemmer would join Mario and María."""
        return self.of((self.by_script | {LATIN: "en"}).values())


ENGLISH = SearchLanguage("en")


def script_of(word: str) -> str | None:
    """The script of a folded word, if search knows a language that is written in it."""
    first = word[0]
    if "a" <= first <= "z":
        return LATIN
    if "\u0400" <= first <= "\u04ff":
        return CYRILLIC
    return DEVANAGARI if "\u0900" <= first <= "\u097f" else None
