"""Rolls dice for the model.

The bot posts each roll itself, so the model can neither misreport one nor roll again unseen.
"""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from locales import Refusal, Texts
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec

MOST_DICE, MOST_SIDES, MOST_TIMES = 100, 1000, 10  # with these, the largest roll fits in one message
LONGEST_NOTATION, LONGEST_REASON = 60, 80
TERM = re.compile(
    r"(?P<sign>[+-]) ?(?:(?P<count>\d*)d(?P<sides>\d+|%|f)(?: ?(?P<rule>kh|kl|k|dh|dl)(?P<some>\d*))?"
    r"|(?P<number>\d{1,6})) ?",
    re.ASCII,
)
NAMED_FACES = {"%": range(1, 101), "f": range(-1, 2)}  # percentile dice, and Fate's
NOT_PLAIN_WORDS = re.compile(r"[^\w,.'’()?!-]+|_+")  # so that a reason cannot be dressed up as a result


@dataclass(frozen=True)
class DiceModifier:
    """A constant in dice notation, such as the `+3` of `2d6+3`."""

    sign: int
    value: int
    count = 0

    def roll(self) -> tuple[int, str]:
        return self.value, str(self.value)


@dataclass(frozen=True)
class DiceTerm:
    """A set of like dice in dice notation, such as `4d6kh3`, with how many of them count."""

    sign: int
    count: int
    faces: range
    kept: int
    keeps_highest: bool

    def roll(self) -> tuple[int, str]:
        """The sum, and each die as it fell, with those that do not count struck out."""
        fallen = [secrets.choice(self.faces) for _ in range(self.count)]
        counted = sorted(range(self.count), key=fallen.__getitem__, reverse=self.keeps_highest)[: self.kept]
        shown = (str(face) if at in counted else f"~~{face}~~" for at, face in enumerate(fallen))
        return sum(fallen[at] for at in counted), f"[{', '.join(shown)}]"


def parse(notation: str) -> list[DiceTerm | DiceModifier]:
    rest, terms = notation if notation.startswith(("+", "-")) else f"+{notation}", []
    while found := TERM.match(rest):
        terms.append(_term(found))
        rest = rest[found.end() :]
    if rest or not any(term.count for term in terms):
        raise Refusal("dice.bad_notation")
    return terms


def _term(found: re.Match[str]) -> DiceTerm | DiceModifier:
    sign = -1 if found["sign"] == "-" else 1
    if found["number"]:
        return DiceModifier(sign, int(found["number"]))
    count, some, rule = int(found["count"] or 1), int(found["some"] or 1), found["rule"]
    faces = NAMED_FACES.get(found["sides"]) or range(1, int(found["sides"]) + 1)
    if not count or not faces or faces[-1] > MOST_SIDES:
        raise Refusal("dice.out_of_bounds", dice=MOST_DICE, sides=MOST_SIDES)
    kept = count if not rule else some if rule.startswith("k") else count - some
    if not 0 < kept <= count:
        raise Refusal("dice.bad_keep")
    return DiceTerm(sign, count, faces, kept, keeps_highest=rule in ("k", "kh", "dl"))


def roll(terms: list[DiceTerm | DiceModifier]) -> str:
    total, parts = 0, []
    for term in terms:
        value, shown = term.roll()
        total += term.sign * value
        parts += ["+" if term.sign > 0 else "−", shown]
    return f"{' '.join(parts).removeprefix('+ ')} = **{total}**"


class RollDiceTool(Tool):
    """The tool `roll_dice`, which rolls what is written in dice notation and posts the result."""

    has_effects = shows_itself = True
    shown_arguments = ("reason",)

    def __init__(self, texts: Texts) -> None:
        properties = {
            "dice": {"type": "string", "description": texts("dice.dice_argument"), "maxLength": LONGEST_NOTATION},
            "reason": {"type": "string", "description": texts("dice.reason_argument")},
            "times": {"type": "integer", "minimum": 1, "maximum": MOST_TIMES},
        }
        parameters = {"type": "object", "properties": properties, "required": ["dice"]}
        self.spec = ToolSpec("roll_dice", texts("dice.about"), parameters)

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        notation, times = " ".join(arguments["dice"].lower().split()), int(arguments.get("times", 1))
        terms = parse(notation)
        if times * sum(term.count for term in terms) > MOST_DICE:
            raise Refusal("dice.out_of_bounds", dice=MOST_DICE, sides=MOST_SIDES)
        reason = NOT_PLAIN_WORDS.sub(" ", arguments.get("reason", ""))[:LONGEST_REASON]
        outcome = "\n".join(roll(terms) for _ in range(times))
        await turn.chat.show_roll(f"`{notation}` {reason.strip()}".strip(), outcome)
        return turn.texts("dice.rolled", outcome=outcome)
