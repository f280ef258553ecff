"""Writes Word's equations on one line."""

import re
from collections.abc import Callable
from xml.etree.ElementTree import Element

from bot.memory.documents.docx.styles import value
from tools.superscripts import subscript, superscript

STRUCTURES = frozenset(
    {"f", "sSup", "sSub", "sSubSup", "sPre", "rad", "d", "nary", "func", "limLow", "limUpp", "m", "mr", "eqArr"}
)
ONE_TERM = re.compile(r"[\w.,]*|\([^()]*\)")


def write_structure(element: Element, text_of: Callable[[Element], str]) -> str:
    """Write a fraction, a root or another element whose tag is in `STRUCTURES`."""

    def parts(tag: str) -> list[str]:
        return [text_of(each).strip() for each in element.iterfind(tag)]

    def part(tag: str) -> str:
        return "".join(parts(tag))

    scripts = subscript(part("sub")) + superscript(part("sup"))
    match element.tag:
        case "f":  # the space keeps 1 3/4 from becoming 13/4
            return f" {_grouped(part('num'))}/{_grouped(part('den'))} "
        case "rad":
            return f"{superscript(part('deg'))}√{_grouped(part('e'))} "
        case "d":
            inside = value(element, "dPr/sepChr", "|").join(parts("e"))
            return value(element, "dPr/begChr", "(") + inside + value(element, "dPr/endChr", ")")
        case "nary":
            return f"{value(element, 'naryPr/chr', '∫')}{scripts} {part('e')}"
        case "func":
            return f"{part('fName')} {part('e')}"
        case "limLow" | "limUpp":
            return part("e") + (subscript if element.tag == "limLow" else superscript)(part("lim"))
        case "m" | "mr" | "eqArr":
            return "; ".join(parts("mr")) or ", ".join(parts("e"))
    return scripts + _grouped(part("e")) if element.tag == "sPre" else _grouped(part("e")) + scripts


def _grouped(text: str) -> str:
    return text if ONE_TERM.fullmatch(text) else f"({text})"
