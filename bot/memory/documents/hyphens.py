"""Joins the words that a PDF's layout has split at the end of a line."""

from collections.abc import Sequence

import regex

PAGE_BREAK = "\f"
SPLIT_WORD = regex.compile(
    r"(?<![\p{L}-])(?P<head>\p{L}++(?:-\p{L}++)*+)-(?P<gap>[\n\f]) *(?P<tail>\p{L}+)(?P<rest>\S*) *\n?"
)
COMPOUND = regex.compile(r"\p{L}+(?:-\p{L}+)+")
CONJUNCTIONS = frozenset({"and", "or", "und", "oder", "och", "og"})  # as in "pre- and post-war"


def join_split_words(pages: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Return the pages, and each joined word with its halves, which must find it too if it was a compound."""
    text = PAGE_BREAK.join(pages)
    compounds, halves = {each.casefold() for each in COMPOUND.findall(text)}, {}

    def join(split: regex.Match[str]) -> str:
        head, tail = split["head"], split["tail"]
        if tail in CONJUNCTIONS:
            return split[0]
        is_compound = "-" in head or f"{head}-{tail}".casefold() in compounds or head[-1].islower() != tail.islower()
        if not is_compound:
            halves[head + tail] = f"{head} {tail}"
        return f"{head}{'-' * is_compound}{tail}{split['rest']}{split['gap']}"

    return [page.strip() for page in SPLIT_WORD.sub(join, text).split(PAGE_BREAK)], halves
