"""Reads the language tags that browsers and shells give, and matches them to the languages that we have."""

import re
from collections.abc import Iterable, Mapping, Sequence

LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")  # in gettext's order
ACCEPTED = re.compile(r"\s*(?P<tag>[\w-]+)\s*(?:;\s*q=(?P<weight>[01](?:\.\d*)?)\s*)?", re.IGNORECASE)


def closest(wanted: Iterable[str], known: Sequence[str]) -> str | None:
    """The known language for the first tag that has one: in the same region, or else in none, or else in another."""
    by_tag = {each.casefold(): each for each in known}
    for tag in wanted:
        whole = tag.casefold().replace("_", "-")
        language = whole.partition("-")[0]
        elsewhere = (each for each in by_tag if each.startswith(f"{language}-"))
        if found := next((each for each in (whole, language, *elsewhere) if each in by_tag), None):
            return by_tag[found]
    return None


def tags_in_header(accept_language: str) -> tuple[str, ...]:
    """The tags of an `Accept-Language` header, the most wanted first."""
    entries = filter(None, map(ACCEPTED.fullmatch, accept_language.split(",")))
    weights = {entry["tag"]: float(entry["weight"] or 1) for entry in entries}
    return tuple(sorted((tag for tag in weights if weights[tag]), key=lambda tag: -weights[tag]))


def tags_in_environment(variables: Mapping[str, str]) -> tuple[str, ...]:
    """The tags in a shell's locale variables, which hold values such as `ja_JP.UTF-8` and `de:ja`."""
    value = next(filter(None, map(variables.get, LOCALE_VARIABLES)), "")
    return tuple(re.split("[.@]", each)[0] for each in value.split(":") if each)
