"""Works out the numbers of clauses and list items. A file holds only the rules, and Word counts as it shows it."""

import re
from collections import defaultdict
from string import ascii_lowercase
from xml.etree.ElementTree import Element

from bot.memory.documents.docx.styles import DocxStyles, is_on, value

PLACEHOLDER = re.compile(r"%([1-9])")
ROMAN_DIGITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
KANJI = "一二三四五六七八九十"
SEQUENCES = {
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "aiueo": "アイウエオカキクケコサシスセソタチツテト",
    "iroha": "イロハニホヘトチリヌルヲワカヨタレソツネ",
    "japaneseCounting": KANJI,
    "chineseCounting": KANJI,
    "ideographDigital": KANJI,
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
}


class DocxNumbering:
    """Counts a Word document's numbered paragraphs as they are read, to give each its label."""

    def __init__(self, part: Element, styles: DocxStyles) -> None:
        self._styles = styles
        self._lists = {each.get("numId", ""): each for each in part.iterfind("num")}
        self._definitions = {each.get("abstractNumId", ""): each for each in part.iterfind("abstractNum")}
        self._counts = defaultdict[Element, dict[int, int]](dict)  # lists with one definition count together
        self._begun = set[tuple[str, int]]()

    def next_label(self, paragraph: Element) -> str:
        """The label, such as `7.2`, a dash for a bullet, or nothing. Call it once for each paragraph, in order."""
        style_id = value(paragraph, "pPr/pStyle")
        list_id = self._styles.setting("pPr/numPr/numId", paragraph, style_id)
        if list_id in ("", "0"):
            return ""
        if (definition := self._definition(list_id)) is None:
            return "-"
        overrides = self._lists[list_id].findall("lvlOverride")
        rules = [*definition.iterfind("lvl"), *(rule for each in overrides for rule in each.iterfind("lvl"))]
        levels = {int(rule.get("ilvl", 0)): rule for rule in rules}
        of_style = next((at for at, rule in levels.items() if style_id and value(rule, "pStyle") == style_id), 0)
        depth = int(self._styles.setting("pPr/numPr/ilvl", paragraph, style_id) or of_style)
        if depth not in levels:
            return "-"
        counts = self._counts[definition]
        _count(counts, levels, depth)
        if (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            for override in overrides:
                if override.get("ilvl") == str(depth):
                    counts[depth] = int(value(override, "startOverride") or counts[depth])
        return _label(counts, levels, depth)

    def _definition(self, list_id: str) -> Element | None:
        if list_id not in self._lists:
            return None
        definition = self._definitions.get(value(self._lists[list_id], "abstractNumId"))
        if definition is not None and (link := value(definition, "numStyleLink")):
            return next((each for each in self._definitions.values() if value(each, "styleLink") == link), None)
        return definition


def _count(counts: dict[int, int], levels: dict[int, Element], depth: int) -> None:
    for at, rule in levels.items():
        start = int(value(rule, "start", "0"))
        if at < depth:
            counts.setdefault(at, start)
        elif at == depth:
            counts[at] = counts.get(at, start - 1) + 1
        elif depth < int(value(rule, "lvlRestart", str(at))):
            counts.pop(at, None)


def _label(counts: dict[int, int], levels: dict[int, Element], depth: int) -> str:
    def number(placeholder: re.Match[str]) -> str:
        if (at := int(placeholder[1]) - 1) not in counts or at not in levels:
            return ""
        return spell(counts[at], "decimal" if is_on(value(levels[depth], "isLgl")) else value(levels[at], "numFmt"))

    if value(levels[depth], "numFmt") == "bullet":
        return "-"
    return PLACEHOLDER.sub(number, value(levels[depth], "lvlText"))


def spell(number: int, style: str) -> str:
    """Write a number in one of Word's formats. Digits stand in for the rare ones."""
    sequence = SEQUENCES.get(style.removesuffix("FullWidth"), "")
    if 0 < number <= len(sequence):
        return sequence[number - 1]
    if 0 < number < 4000 and style.endswith(("Letter", "Roman")):
        letters = ascii_lowercase[(number - 1) % 26] * ((number + 25) // 26) if "Letter" in style else _roman(number)
        return letters.upper() if style.startswith("upper") else letters
    return {"none": "", "decimalZero": f"{number:02}"}.get(style, str(number))


def _roman(number: int) -> str:
    places = zip(f"{number:04}", ("m??", "cdm", "xlc", "ivx"), strict=True)
    return "".join(ROMAN_DIGITS[int(digit)].translate(str.maketrans("ivx", letters)) for digit, letters in places)
