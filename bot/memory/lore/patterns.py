"""Compiles the lore keys that are regular expressions, written as in JavaScript: `/drag(on|ons)/i`."""

import math
import re

import regex

SLASHED = re.compile(r"/(.+)/([dgimsuvy]*)", re.DOTALL)
FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL}
LONGEST = 1000
MOST_UNROLLED = 20_000  # characters. Compiling has no time limit, and it writes `a{1000}` out in full
COUNTED = re.compile(r"\{([0-9]+)")
NOT_JAVASCRIPT = re.compile(r"(?<!\\)(?:\\\\)*\(\?(?![:=!<]|[ims-]+[:)])")
ESCAPE_OR_CLASS = re.compile(
    r"\\(?:[xuUN0-9][0-9a-fA-F]*(?:\{[^}]*\})?|[pP](?:\{[^}]*\}|.)|[kg]<[^>]*>|.)|\[\^?\]?(?:\\.|[^\]\\])*\]", re.DOTALL
)
INNERMOST_GROUP = re.compile(r"\([^()]*\)")
OPTIONAL = re.compile(r"[^|](?:[?*]|\{[^}]*\})")


def compile_pattern(source: str, flags: str) -> regex.Pattern[str]:
    """Raises `ValueError` for one that is not valid, or too large."""
    if len(source) > LONGEST or NOT_JAVASCRIPT.search(source):
        raise ValueError(source)
    if len(source) * math.prod(max(int(count), 1) for count in COUNTED.findall(source)) > MOST_UNROLLED:
        raise ValueError(source)
    translated = source.replace("[^]", r"[\s\S]").replace(r"\k<", r"\g<")
    try:
        return regex.compile(translated, sum(FLAGS.get(flag, 0) for flag in set(flags)), cache_pattern=False)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(source) from error


def literals(source: str) -> list[str]:
    """Texts of which every match holds one, so that most patterns need not be tried. Empty if that cannot be told."""
    bare, groups = ESCAPE_OR_CLASS.sub(".", source.replace("[^]", ".")), 1
    while groups:
        bare, groups = INNERMOST_GROUP.subn(".", bare)
    branches = OPTIONAL.sub(".", bare).split("|")
    longest = [max(re.findall(r"[\w ]+", branch), key=len, default="") for branch in branches]
    return longest if all(longest) else []
