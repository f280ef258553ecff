"""Takes references such as `[m12]` and `[doc3]` out of what a model wrote, and notes where each one stood.

Models vary the form, and wrap it in words that make no sense without it. So each reference is first replaced by a
token of one form, then the words and signs that only served the token are removed, and then the token is.
"""

import re
from collections.abc import Collection
from string import digits
from typing import NamedTuple

from bot.core.formatting.code_blocks import mask_code

NAME = r"(?:m|doc)\d{1,4}(?!\d)"
LABEL = (
    r"(?:sources?|ref(?:erence)?s?|citations?|see(?: also)?|fuentes?|fontes?|quellen?|источники?|स्रोत|出典|参照|ソース)"
)
SEPARATOR = r"[ \t]*+(?:[,;、，&]|and\b|[-–—])?[ \t]*+"
NAMES = rf"(?:{LABEL}[:：]? ?)?\^?{NAME}(?:{SEPARATOR}(?:\^?{NAME}|(?:pp?\.|pages?) ?\d{{1,4}}+|\d{{1,4}}+))*+"
REFERENCE = re.compile(
    rf"(?:\[\[ ?{NAMES} ?\]\]|\\?\[ ?{NAMES} ?\\?\]|[【［]{NAMES}(?:†[^】\n]{{0,40}})?[】］])(?:\([^()\n]*\))?"
    rf"|(?P<round>(?<![A-Za-z0-9_])[(（]{NAMES}[)）])",
    re.IGNORECASE,
)
NAME_OR_RANGE = re.compile(r"(?:(?P<dash>[-–—]) ?|(?:pp?\.|pages?) ?[\d–-]+)?\^?(?P<kind>m|doc)?(?P<number>\d+)?")
HAS_A_NAME = re.compile(NAME, re.IGNORECASE)
CUT_OFF = re.compile(rf" ?[\[【]\^?{NAME}[\d ,;^mdoc–-]{{0,80}}\Z")
UNFINISHED = re.compile(
    rf"\\?[\[【［(（]\[? ?(?:{LABEL}[:：]? ?)?\^?(?:m|do?c?|{NAME}[^\]】］)）\n]{{0,80}})?\Z"
    rf"|(?:\[\[{NAME}\]|\[\^?{NAME}\]\([^)\n]*)\Z",
    re.IGNORECASE,
)
LONGEST_UNFINISHED = 300  # characters, with an address
LONGEST_RANGE = 3  # a longer one is cited by its two ends

BEGIN, END = "\ufdd0", "\ufdd1"  # noncharacters, which Unicode sets aside for such internal use
TOKEN = re.compile(rf"{BEGIN}([^{END}]*){END}")
RUN = rf"{BEGIN}[^{END}]*+{END}(?:{SEPARATOR}{BEGIN}[^{END}]*+{END})*+"
BULLET = r"[ \t>]*+(?:(?:[-*+•]|\d+\.) )?+"
SENTENCE_START = r"(?:^|(?<=[.!?。！？]))[ \t]*+"
# Each is replaced by the tokens in it.
WRAPPERS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"[(（\[](?:{LABEL}[:：]? ?)?{RUN}[)）\]]",
        rf"(?<!\S)(\*\*?|_){RUN}\1|<sup>{RUN}</sup>",
        rf"{SENTENCE_START}(?:-?#+ )?[*_]*{LABEL}[*_]*[:：]?[*_]*(?:\s*+{BULLET}{RUN})+(?:[.。][*_]*|[*_]*[ \t]*$)",
        rf"(?:[,;、]| ?[–—]| -) ?{LABEL}[:：]? ?{RUN}(?=[.。]|[ \t]*$)",
        rf"(?<!\s)(?:\s*\n{BULLET}{RUN}[.。]?[ \t]*$)+",  # lines with nothing else belong to the text above
    )
]
OPENS_A_LINE = re.compile(rf"^(?P<bullet>{BULLET})(?P<run>{RUN})[:：]?[ \t]*(?P<rest>.*)", re.MULTILINE)
LEAD_IN = re.compile(
    rf"(?P<space>{SENTENCE_START})(?:According to|Based on|As \w+ in|Per|In|From) (?P<run>{RUN}), (?P<rest>.*)",
    re.MULTILINE,
)
PLACED_RUN = re.compile(rf"(?<=[.!?。！？])[ \t]*+{RUN}[.。](?!\.)|(?<![ \t])[ \t]*+{RUN}")


class PlacedReference(NamedTuple):
    """The name of a reference, such as `m12`, and the offset in the text that it stood at."""

    offset: int
    name: str


def split_references(text: str, given: Collection[str]) -> tuple[str, list[PlacedReference]]:
    """Return the text without its references, and those.

    `(m2)`, `[M25]` and `a[m1]` have other meanings, and count only if the model was `given` a name of that kind.
    """
    if not HAS_A_NAME.search(text) or BEGIN not in (
        marked := _with_tokens(text, {name.rstrip(digits) for name in given})
    ):
        return text, []
    for wrapper in WRAPPERS:
        marked = wrapper.sub(lambda match: "".join(token[0] for token in TOKEN.finditer(match[0])), marked)
    marked = LEAD_IN.sub(lambda m: f"{m['space']}{m['rest'][:1].upper()}{m['rest'][1:]}{m['run']}", marked)
    marked = OPENS_A_LINE.sub(r"\g<bullet>\g<rest>\g<run>", marked)
    words, placed, at = "", list[PlacedReference](), 0
    for run in PLACED_RUN.finditer(marked):
        words, at = words + marked[at : run.start()], run.end()
        placed += [PlacedReference(len(words), name) for name in " ".join(TOKEN.findall(run[0])).split()]
        if words[-1:].isascii() and words[-1:].strip() and marked[at : at + 1].isalnum():
            words += " "
    return words + marked[at:], placed


def before_unfinished_reference(text: str) -> str:
    """Hold back the end of a streaming text if it may turn out to be a reference."""
    unfinished = UNFINISHED.search(text, max(len(text) - LONGEST_UNFINISHED, 0))
    return text[: unfinished.start()].rstrip() if unfinished else text


def _with_tokens(text: str, given_kinds: Collection[str]) -> str:
    text = text.replace(BEGIN, "").replace(END, "")
    prose, marked, at = mask_code(text), "", 0
    for match in REFERENCE.finditer(prose):
        kind = HAS_A_NAME.findall(match[0])[0].rstrip(digits)
        is_capital, is_expected = not kind.islower(), kind.lower() in given_kinds
        is_an_index = re.fullmatch(r"[A-Za-z0-9_]", prose[match.start() - 1 : match.start()])
        if (match["round"] and is_capital) or (not is_expected and (match["round"] or is_capital or is_an_index)):
            continue
        marked, at = f"{marked}{text[at : match.start()]}{BEGIN}{' '.join(_names(match[0]))}{END}", match.end()
    cut_off = CUT_OFF.search(prose, at) if given_kinds else None
    return marked + (f"{text[at : cut_off.start()]}{BEGIN}{END}" if cut_off else text[at:])


def _names(reference: str) -> list[str]:
    """Spell out a list such as `[m3-5, 9, doc1, p. 2]`."""
    names: list[tuple[str, int]] = []
    for match in NAME_OR_RANGE.finditer(re.split(r"[\]】］†]", reference.lower())[0]):
        if not match["number"]:
            continue
        kind, number = match["kind"] or names[-1][0], int(match["number"])
        if match["dash"] and names[-1][0] == kind and number - names[-1][1] < LONGEST_RANGE:
            names += [(kind, between) for between in range(names[-1][1] + 1, number)]
        names.append((kind, number))
    return [f"{kind}{number}" for kind, number in names]
