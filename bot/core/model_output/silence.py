"""Recognises `stay_silent` where a model has written it as text, in place of calling the tool."""

import re

MARKS = r"[^\w\n]{0,8}"
WRITTEN = re.compile(
    rf"(?:^{MARKS}(?:functions\.)?stay\\?_silent|[\[(<]stay[_ ]silent[\])>]|\bstay_silent\(\)){MARKS}$",
    re.IGNORECASE | re.MULTILINE,
)


def has_written_silence(text: str) -> bool:
    return bool(WRITTEN.search(text))


def without_written_silence(text: str) -> str:
    return WRITTEN.sub("", text).strip()
