"""Finds names and keywords in what people write."""

import functools

import regex

# Scripts that put no spaces between words, or that attach particles to names, do not hide a name.
WORD_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)} | {0x3000: ord(" ")}


def narrowed(text: str) -> str:
    """With ASCII for the full-width forms that East Asian keyboards give. Every character keeps its place."""
    return text.translate(FULL_WIDTH)


@functools.lru_cache(maxsize=1024)
def any_of(*words: str) -> regex.Pattern[str]:
    """Not as a part of a longer word, of a path, of a domain or of an :emoji:."""
    pattern = rf"(?<!{WORD_LETTER}|[/:]|\w\.)(?:{'|'.join(map(regex.escape, words))})(?!{WORD_LETTER}|\.\w)"
    return regex.compile(pattern, regex.IGNORECASE | regex.VERSION1)
