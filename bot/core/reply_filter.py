"""Removes what the chat must not see: a model's reasoning, its own name tag, and lines put in others' mouths.

The result depends only on the text so far, never on how it was cut into chunks.
"""

import re
from collections.abc import Iterable

from bot.core.fences import lines_with_fences

THINK_TAGS = ("think", "thinking", "thought", "reasoning")
TAG_SPELLINGS = tuple(f"<{slash}{name}>" for name in THINK_TAGS for slash in ("", "/"))
# Code comes first, so that a tag which is merely being talked about is passed over.
CODE_OR_TAG = re.compile(
    rf"```.*?(?:```|\Z)|`[^`\n]*`|<(?P<closing>/?)(?P<name>{'|'.join(THINK_TAGS)})>", re.DOTALL | re.IGNORECASE
)


class ReplyFilter:
    def __init__(self, own_name: str, other_speakers: Iterable[str] = (), *, mislabels_itself: bool = False) -> None:
        """A model that `mislabels_itself` may begin its own answer with the name of whoever asked."""
        self._mislabels_itself = mislabels_itself
        own_labels = (f"{own_name}:", f"**{own_name}:**", f"**{own_name}**:", f"{own_name}：")
        self._own_labels = tuple(label.casefold() for label in own_labels)
        self._leading_labels = re.compile(rf"^(?:(?:{'|'.join(map(re.escape, own_labels))})\s*)+", re.IGNORECASE)
        self._other_labels = tuple(f"{name.casefold()}:" for name in other_speakers)

    def final(self, raw: str) -> str:
        return self._without_labels(without_reasoning(raw))

    def so_far(self, raw: str) -> str:
        """Like `final`, but holds back an ending that may yet turn out to be a tag or a label."""
        text = without_reasoning(raw)
        before, bracket, tail = text.rpartition("<")
        if bracket and _begins(TAG_SPELLINGS, bracket + tail):
            text = before
        before, _, last_line = text.lstrip().rpartition("\n")
        if _begins(self._own_labels + self._other_labels, self._leading_labels.sub("", last_line)):
            text = before
        return self._without_labels(text)

    def _without_labels(self, text: str) -> str:
        if self._mislabels_itself and text.lstrip().casefold().startswith(self._other_labels):
            text = text.partition(":")[2]
        kept, is_invented = [], False
        for line, is_code in lines_with_fences(text.strip()):
            if not (is_code or (is_invented and line.startswith("  "))):  # those go with the line above
                is_invented = line.casefold().startswith(self._other_labels)
            if not is_invented:
                kept.append(line if is_code else self._leading_labels.sub("", line))
        return "\n".join(kept).strip()


def without_reasoning(raw: str) -> str:
    if "<" not in raw:
        return raw
    kept, start, at, has_thought = "", 0, 0, False
    while match := CODE_OR_TAG.search(raw, at):
        at = match.end()
        if not match["name"]:
            continue
        kept += raw[start : match.start()]
        if not match["closing"]:
            closing = re.compile(f"</{match['name']}>", re.IGNORECASE).search(raw, at)
            at = closing.end() if closing else len(raw)
        elif not has_thought:  # the chat template opened the block, so all up to here was reasoning
            kept = ""
        start, has_thought = at, True
    return kept + raw[start:]


def _begins(candidates: tuple[str, ...], text: str) -> bool:
    text = text.casefold()
    return any(candidate.startswith(text) for candidate in candidates)
