"""The `{{macros}}` of character cards, lorebooks and presets. One that is not known stays as it was written."""

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

BRACES = re.compile(r"(\{\{(?!\{)|\}\})")
OLD_NAME = re.compile(r"<(user|bot|char)>", re.IGNORECASE)
CALL = re.compile(r"(//|\w+)\s*(?:::?)?(.*)", re.DOTALL)
DICE = re.compile(r"(?:([0-9]{1,2})?d)?([1-9][0-9]{0,5})([+-][0-9]{1,6})?", re.IGNORECASE)
UNESCAPED_COMMA = re.compile(r"(?<!\\),")
TRIM = "\x00"  # no stored text holds it
DEEPEST = 4
MOST_GROWTH = 200_000  # characters, for macros that quote each other
COST_OF_A_MACRO = 100  # counted against that
SILENT = ("//", "comment", "noop", "hidden_key", "banned")
CLOCK_FORMATS = {"time": "%H:%M", "isotime": "%H:%M", "date": "%d %B %Y", "isodate": "%Y-%m-%d", "weekday": "%A"}


@dataclass(frozen=True)
class Macros:
    """`Macros("Aria", "Ines").expand("{{char}} greets {{user}}")`. Variables last from one text to the next."""

    char: str
    user: str
    now: datetime | None = None
    values: Mapping[str, str] = field(default_factory=dict)  # further macros, by their names in lower case
    seed: str = ""  # with the same one, `random` and `roll` give the same again
    _variables: dict[str, str] = field(default_factory=dict)

    def expand(self, text: str) -> str:
        if "{{" not in text and "<" not in text:
            return text
        first, *rest = self._expand(text, MOST_GROWTH, DEEPEST).split(TRIM)
        return "".join([first.rstrip("\r\n"), *(each.strip("\r\n") for each in rest)]) if rest else first

    def _expand(self, text: str, room: int, levels: int) -> str:
        """From left to right, and the inner before the outer."""
        opened: list[list[str]] = [[]]
        for place, piece in enumerate(BRACES.split(OLD_NAME.sub(r"{{\1}}", text) if "<" in text else text)):
            if piece == "{{" and len(opened) <= DEEPEST:
                opened.append([])
                continue
            if piece == "}}" and len(opened) > 1:
                macro = "".join(opened.pop())
                if room <= 0:
                    continue
                if (name := macro.strip().lower()) in self.values:  # which may hold macros itself
                    piece = self._expand(self.values[name], room // 4, levels - 1) if levels else ""
                    room -= len(self.values[name])
                else:
                    value = self._evaluate(macro.strip(), f"{len(text)}:{place}")
                    piece = f"{{{{{macro}}}}}" if value is None else value
                room -= len(piece) + COST_OF_A_MACRO
            opened[-1].append(piece)
        return "{{".join(map("".join, opened))

    def _evaluate(self, macro: str, place: str) -> str | None:
        if (fixed := self._fixed.get(macro.lower())) is not None:
            return fixed
        if not (call := CALL.fullmatch(macro)):
            return None
        name, argument = call[1].lower(), call[2]
        if name in SILENT:
            return ""
        if not argument:
            return self.now.strftime(CLOCK_FORMATS[name]) if self.now and name in CLOCK_FORMATS else None
        if name in ("random", "pick"):
            options = argument.split("::") if "::" in argument else UNESCAPED_COMMA.split(argument)
            seed = place + (self.seed if name == "random" else "")
            return random.Random(seed).choice(options).replace("\\,", ",").strip()
        if name == "roll":
            return _roll(argument, random.Random(place + self.seed))
        return argument[::-1] if name == "reverse" else self._variable(name, argument)

    @cached_property
    def _fixed(self) -> dict[str, str]:
        names = dict.fromkeys(("char", "bot", "group", "charifnotgroup"), inert(self.char))
        return names | {"user": inert(self.user), "newline": "\n", "space": " ", "trim": TRIM, "original": ""}

    def _variable(self, action: str, argument: str) -> str | None:
        name, _, value = argument.partition("::")
        action, known = action.replace("global", ""), self._variables.get(name.strip(), "")
        if action in ("setvar", "addvar"):
            self._variables[name.strip()] = (value if action == "setvar" else known + value)[:MOST_GROWTH]
            return ""
        return known if action == "getvar" else None


def inert(text: str) -> str:
    """What somebody in the chat wrote, as the value of a macro: it calls no other."""
    return re.sub(r"([{<])(?=\{|(?i:user|bot|char)>)", r"\1 ", text)


def _roll(formula: str, chance: random.Random) -> str | None:
    if not (dice := DICE.fullmatch(formula.replace(" ", ""))):
        return None
    return str(sum(chance.randint(1, int(dice[2])) for _ in range(int(dice[1] or 1))) + int(dice[3] or 0))
