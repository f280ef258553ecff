"""Cuts one part out of a long text, and tells the model how to ask for the next.

The prompt's budget may cut a result off anywhere. So the advice comes first, and positions are marked all along the
text: the last mark that the model sees is where it continues, and it skips nothing.
"""

from collections.abc import Iterator

from locales import Refusal, Texts

MARK_EVERY = 1000  # characters, at most


def excerpt(text: str, start: int, length: int, texts: Texts) -> str:
    if start >= len(text):
        raise Refusal("web.fetch.past_the_end", total=len(text))
    if start == 0 and len(text) <= min(length, MARK_EVERY):
        return text
    lines = [texts("web.fetch.part", start=start, total=len(text))]
    for begin, end in _chunks(text, start, min(start + length, len(text))):
        mark = texts("web.fetch.mark", index=end) if end < len(text) else texts("web.fetch.end")
        lines += [text[begin:end].removesuffix("\n"), mark]
    return "\n".join(lines)


def _chunks(text: str, begin: int, stop: int) -> Iterator[tuple[int, int]]:
    """Yield the bounds of each chunk. All but the last end with a line if they can, or else with a word."""
    while (limit := begin + MARK_EVERY) < stop:
        breaks = (text.rfind(gap, begin + MARK_EVERY // 2, limit) + 1 for gap in "\n ")
        end = next(filter(None, breaks), limit)
        yield begin, end
        begin = end
    yield begin, stop
