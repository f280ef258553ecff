"""Writes raised and lowered text as plain text, so that 10³ does not become 103."""

import re

PLAIN = "0123456789+-−=()"
RAISED, LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎"
NUMERIC = re.compile(rf"[{re.escape(PLAIN)},\s]*")
# The endings of ordinals, and marks such as ® or [1].
CLEAR_AS_IT_IS = re.compile(r"\s*(?:st|nd|rd|th|e|er|re|ème|[^\w\s(+−-].*)\s*", re.DOTALL)


def superscript(text: str) -> str:
    return text if CLEAR_AS_IT_IS.fullmatch(text) else _shifted(text, RAISED, "^")


def subscript(text: str) -> str:
    return _shifted(text, LOWERED, "_")


def _shifted(text: str, characters: str, sign: str) -> str:
    if NUMERIC.fullmatch(text):
        return text.translate(str.maketrans(PLAIN, characters))
    return text.replace(text.strip(), f"{sign}({text.strip()})")
