"""Joins a model's continuation to the reply that it continues.

Few providers let a model write on in its own message, and a new message does not show whether it begins inside a word.
So the model is asked to repeat the reply's last words first, and the join is where the two overlap.
"""

import os
import re
from typing import NamedTuple

from bot.core.formatting.code_blocks import open_fence

LONGEST_CUE = 40  # characters
SHORTEST_OVERLAP = 3  # unless it is a whole word
NO_COINCIDENCE = 20  # so many equal characters are a repetition
LONGEST_PREAMBLE = 120  # such as "Sure, here is the rest:"
UNSPACED = "\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # scripts without spaces between words
LETTER = rf"[^\W{UNSPACED}]"
INSIDE_A_WORD = re.compile(rf"(?<={LETTER})(?={LETTER})")
LEADING_ELLIPSIS = re.compile(r"\A\s*(?:…+|\.{3,})")
OPENING_FENCE = re.compile(r"\A\s*`{3,}(?P<language>[\w+#.-]*)[ \t]*\n")
BEGINS_A_BLOCK = re.compile(r"```|#{1,6} |[-*>] |\d+\. |\|")
TAKES_NO_SPACE_BEFORE = re.compile(rf"[.,;:!?)\]}}”’'{UNSPACED}]|(?:s|e?d|ing|ly|[st]ions?|ments?|ness)\b")
TAKES_NO_SPACE_AFTER = re.compile(rf"[(\[{{“‘/\-{UNSPACED}]")


class Join(NamedTuple):
    """Says how much of the earlier text stays, and what follows it. Nothing is added if the model only repeated it."""

    kept: int
    added: str


def last_words(text: str) -> str:
    """The end of the text's last line, for the model to repeat."""
    line = text.rstrip().rpartition("\n")[2]
    cue = line[-LONGEST_CUE:]
    return (cue if cue == line else cue.partition(" ")[2] or cue).strip()


def shared_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071


def join(earlier: str, written: str, *, is_whole: bool = True) -> Join:
    """Find what `written` adds to `earlier`. Until it is whole, what may yet be a repetition is held back."""
    fence = OPENING_FENCE.match(written) if open_fence(earlier) else None
    bare = written[fence.end() :] if fence else LEADING_ELLIPSIS.sub("", written)
    for new in (written.lstrip(), bare.lstrip()):
        if (rest := _after_repetition(earlier, new)) is not None:
            return Join(len(earlier), rest)
    new = bare.strip()
    is_short = len(new) < NO_COINCIDENCE
    if not new or (is_short and not is_whole) or (new in earlier and not is_short):
        return Join(len(earlier), "")
    if (shared := shared_length(earlier, start := written.strip())) >= NO_COINCIDENCE:
        # It began again and went another way. That takes the earlier text's place once it has come further.
        return Join(shared, start[shared:]) if len(start) > len(earlier) else Join(len(earlier), "")
    if fence and not fence["language"]:  # with nothing repeated, it closes the block
        return Join(len(earlier), f"\n{written.lstrip()}")
    return Join(len(earlier), bare if bare[0].isspace() and not fence else _gap(earlier, new) + bare)


def _after_repetition(earlier: str, new: str) -> str | None:
    """What follows the end of `earlier` in `new`, if that repeats it."""
    for start in range(max(len(earlier) - len(new), 0), len(earlier)):
        if earlier[start] == new[0] and new.startswith(overlap := earlier[start:]):
            is_word = overlap.isalnum() and not INSIDE_A_WORD.match(new, len(overlap)) and overlap.isascii()
            is_telling = len(overlap) >= SHORTEST_OVERLAP and any(map(str.isalnum, overlap))
            if overlap == last_words(earlier) or ((is_word or is_telling) and not INSIDE_A_WORD.match(earlier, start)):
                return new[len(overlap) :]
    ending = earlier[-NO_COINCIDENCE:]
    before, found, rest = new.partition(ending)
    began_again = shared_length(earlier, new) >= NO_COINCIDENCE or earlier[:NO_COINCIDENCE] in before
    if found and len(ending) == NO_COINCIDENCE and (began_again or len(before) <= LONGEST_PREAMBLE):
        return rest
    return None


def _gap(earlier: str, new: str) -> str:
    """Guess what stands between the two, for a model that neither repeated the last words nor began with a space."""
    if open_fence(earlier):
        return "\n" if earlier.endswith(tuple(":;{})]")) or new.startswith("```") else ""
    if earlier.endswith("```") or BEGINS_A_BLOCK.match(new):
        return "\n"
    if TAKES_NO_SPACE_BEFORE.match(new) or TAKES_NO_SPACE_AFTER.match(earlier[-1]):
        return ""
    across = earlier.split()[-1] + re.split(r"\W", new)[0]
    is_known_word = new[0].isalnum() and re.search(rf"\b{re.escape(across)}\b", f"{earlier} {new}", re.IGNORECASE)
    return "" if is_known_word else " "
