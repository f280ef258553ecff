"""Notices a model that has got stuck and repeats itself. The result depends only on the text, not on its chunks."""

STEP = 128  # a text is examined at every multiple of this length
SAMPLE, LONGEST_UNIT = 64, 600
SHORTEST_LOOP, FEWEST_REPEATS = 1000, 4
SHORTEST_UNSPACED_PHRASE = 20  # bytes


def before_loop(text: str, examined: int = 0, *, even_one_word: bool = False) -> str | None:
    """If the text loops, return it up to the end of the first occurrence of what it repeats.

    Its first `examined` characters are known to have no loop.

    One word over and over may be a scream or a joke that ends by itself.
    """
    for end in range(examined // STEP * STEP + STEP, len(text) + 1, STEP):
        if (unit := _repeated_unit(text, end)) and (even_one_word or _is_a_phrase(text[end - unit : end])):
            start = end - unit
            while start and text[start - 1] == text[start - 1 + unit]:
                start -= 1
            return text[: start + unit]
    return None


def _repeated_unit(text: str, end: int) -> int:
    """The length of what has been repeated for too long up to `end`, or 0."""
    if end < SHORTEST_LOOP:
        return 0
    sample, before = text[end - SAMPLE : end], end - 1
    while (found := text.rfind(sample, max(end - SAMPLE - LONGEST_UNIT, 0), before)) >= 0:
        unit = end - SAMPLE - found
        start = end - max(SHORTEST_LOOP, FEWEST_REPEATS * unit)
        if start >= 0 and text[start : end - unit] == text[start + unit : end]:
            return unit
        before = found + SAMPLE - 1
    return 0


def _is_a_phrase(unit: str) -> bool:
    """The unit may begin in the middle of a word, so one word twice makes up to three pieces."""
    return len((unit * 2).split()) > 3 or len(unit.encode(errors="replace")) >= SHORTEST_UNSPACED_PHRASE
