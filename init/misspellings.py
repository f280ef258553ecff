"""Finds the setting that an unknown variable was probably meant to be."""

import difflib
import re
from collections.abc import Collection

SIMILAR = 0.85  # one wrong, missing or swapped letter in a name of seven
# Any variable that begins like this is taken to be meant for Kith.
OWN_PREFIXES = ("BUDGET", "LLM_", "KITH_")
# These resemble our names, but belong to programs that often share a `.env` with Kith.
OTHER_PROGRAMS = ("CRAWL4AI_API_TOKEN", "HTTPS_", "LITELLM_", "SEARXNG_BASE_URL", "VLLM_")


def misspelling_of(name: str, settings: Collection[str], cutoff: float = SIMILAR) -> str | None:
    """Return the setting whose name has nearly the same letters, or the same words in another order."""
    if name in settings or name.startswith(OTHER_PROGRAMS):
        return None
    if reordered := [each for each in settings if sorted(_words(each)) == sorted(_words(name))]:
        return reordered[0]
    by_letters = {"".join(_words(each)): each for each in settings}
    closest = difflib.get_close_matches("".join(_words(name)), by_letters, 1, cutoff)
    return by_letters[closest[0]] if closest else None


def meant_in_file(name: str, settings: Collection[str]) -> str | None:
    """Guess the setting for a name in `.env`. That is Kith's own file, so one with our prefix need not come close."""
    if name not in settings and name.startswith(OWN_PREFIXES):
        unprefixed = name.removeprefix("KITH_")
        return unprefixed if unprefixed in settings else misspelling_of(unprefixed, settings, cutoff=0.5)
    return misspelling_of(name, settings)


def meant_in_process(name: str, settings: Collection[str]) -> str | None:
    """Guess the setting for a variable of the process.

    A process inherits all sorts of names, such as LOGLEVEL, so only those that decide the bill are compared.
    """
    return misspelling_of(name, [each for each in settings if each.startswith(OWN_PREFIXES)])


def _words(name: str) -> list[str]:
    return re.split(r"[_.-]+", name)
