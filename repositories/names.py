"""Compares names as people read them, whichever characters they were typed with."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import regex

from repositories.search.terms import fold

T = TypeVar("T")
# NFKC would turn the trade mark signs into letters.
IGNORED = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Enclosing_Mark}™℠]")
BRACKETED = regex.compile(r"\p{Ps}[^\p{Ps}\p{Pe}]*\p{Pe}")
DECORATION = regex.compile(r"^[^\p{L}\p{N}]+|(?<=[\p{L}\p{M}\p{N}])[^\p{L}\p{M}\p{N}]+$|\p{So}")
SHORTEST_BARE_NAME = 2  # "C++" is not called by every "c"


def fold_name(text: str) -> str:
    """Strip case, width, letter styles and invisible characters. Accents stay, since "thé" is not "the"."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", IGNORED.sub("", text)).replace("’", "'").replace("İ", "i")
    return " ".join(text.casefold().split())


def bare_name(name: str) -> str:
    """Fold a name and strip its emoji, ornaments and bracketed tags: "luna" for "✨ Luna (v2)"."""
    folded = fold_name(name)
    candidates = (" ".join(DECORATION.sub(" ", each).split()) for each in (BRACKETED.sub(" ", folded), folded))
    return next((each for each in candidates if len(each) >= SHORTEST_BARE_NAME), folded)


def best_matches(typed: str, candidates: Iterable[T], name_of: Callable[[T], str]) -> list[T]:
    """Return the candidates of that name. Failing that, ignore decoration, and then accents too."""
    if not (wanted := fold_name(typed)):
        return []
    named = [(name_of(each), each) for each in candidates]
    return (
        [each for name, each in named if fold_name(name) == wanted]
        or [each for name, each in named if bare_name(name) == wanted]
        or [each for name, each in named if fold(wanted) in (fold(fold_name(name)), fold(bare_name(name)))]
    )


def only_match(typed: str, candidates: Sequence[T], name_of: Callable[[T], str]) -> T | None:
    """Return the candidate of exactly that name, or else the best match. None if several fit equally well."""
    found = [each for each in candidates if name_of(each) == typed] or best_matches(typed, candidates, name_of)
    return found[0] if len(found) == 1 else None


def is_username(alias: str) -> bool:
    return alias.startswith("@")


def is_in_name(typed: str, name: str) -> bool:
    """Whether the name contains the typed text, for autocomplete."""
    return fold(typed) in fold(name)
