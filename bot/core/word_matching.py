"""Finds names and keywords in what people write."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import regex

from repositories.names import bare_name, fold_name

# Scripts that put no spaces between words, or that attach particles to names, do not hide a name.
WORD_LETTER = r"[\w--[_ー\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)} | {0x3000: ord(" ")}


def to_half_width(text: str) -> str:
    """Replace the full-width forms that East Asian keyboards give with ASCII. Every character keeps its position."""
    return text.translate(FULL_WIDTH)


class WordMatch(NamedTuple):
    """A name or keyword that was found in a text."""

    word: str  # folded
    follows_at_sign: bool


def spellings(name: str) -> tuple[str, str]:
    """The two forms by which someone may be called: their whole name, and the name without its decoration."""
    return fold_name(name), bare_name(name)


def find_words(text: str, words: Iterable[str]) -> list[WordMatch]:
    """Find these words in the text, in order. Of two that fit, the longer counts.

    A word within a longer word, a path, a domain or an :emoji: does not count.
    """
    if not (wanted := frozenset(filter(None, map(fold_name, words)))):
        return []
    text = fold_name(text)
    present = frozenset(each for each in wanted if each in text)  # which nearly always spares compiling a pattern
    matches = _pattern(present).finditer(text) if present else ()
    return [WordMatch(each[0], text.endswith("@", 0, each.start())) for each in matches]


@functools.lru_cache(maxsize=1024)
def _pattern(words: frozenset[str]) -> regex.Pattern[str]:
    """Underscores join a word to another, as in `my_kith`. Around it they are emphasis."""
    either = "|".join(map(regex.escape, sorted(words, key=len, reverse=True)))
    before = rf"(?<!{WORD_LETTER}(?:_{{0,3}}|\.)|/_{{0,3}})(?!(?<=:_{{0,3}})[a-z0-9_]{{1,32}}:)"
    return regex.compile(rf"{before}(?:{either})(?!(?:_{{0,3}}|\.){WORD_LETTER})", regex.VERSION1)
