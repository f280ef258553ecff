"""The `{{macros}}` of character cards, lorebooks and presets. One that is not known stays as it was written."""

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

INNERMOST = re.compile(r"\{\{((?:[^{}]|\{(?!\{)|\}(?!\}))*+)\}\}")
OLD_NAME = re.compile(r"<(user|bot|char)>", re.IGNORECASE)
CALL = re.compile(r"(//|\w+)\s*(?:::?)?(.*)", re.DOTALL)
DICE = re.compile(r"(?:([0-9]{1,2})?d)?([1-9][0-9]{0,5})([+-][0-9]{1,6})?", re.IGNORECASE)
UNESCAPED_COMMA = re.compile(r"(?<!\\),")
TRIM = "\x00"  # no stored text holds it
DEEPEST = 4
MOST_GROWTH = 200_000  # characters, for macros that quote each other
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
        text, room = OLD_NAME.sub(r"{{\1}}", text), MOST_GROWTH

        def replace(match: re.Match[str]) -> str:
            nonlocal room
            value = self._evaluate(match[1].strip(), f"{len(text)}:{match.start()}")
            room -= len(value or "")
            return match[0] if value is None else value if room > 0 else ""

        for _ in range(DEEPEST):
            text, before = INNERMOST.sub(replace, text), text
            if text == before:
                break
        first, *rest = text.split(TRIM)
        for each in rest:
            first = first.rstrip("\r\n") + each.lstrip("\r\n")
        return first

    def _evaluate(self, macro: str, place: str) -> str | None:
        if not (call := CALL.fullmatch(macro)):
            return None
        name, argument = call[1].lower(), call[2]
        if name in SILENT:
            return ""
        if not argument:
            return self._constant(name)
        if name in ("random", "pick"):
            options = argument.split("::") if "::" in argument else UNESCAPED_COMMA.split(argument)
            seed = place + (self.seed if name == "random" else "")
            return random.Random(seed).choice(options).replace("\\,", ",").strip()
        if name == "roll":
            return _roll(argument, random.Random(place + self.seed))
        return argument[::-1] if name == "reverse" else self._variable(name, argument)

    def _constant(self, name: str) -> str | None:
        if name in CLOCK_FORMATS and self.now:
            return self.now.strftime(CLOCK_FORMATS[name])
        char, user = inert(self.char), inert(self.user)
        fixed = {"user": user, "newline": "\n", "space": " ", "trim": TRIM, "original": ""}
        return self.values.get(name, char if name in ("char", "bot", "group", "charifnotgroup") else fixed.get(name))

    def _variable(self, action: str, argument: str) -> str | None:
        name, _, value = argument.partition("::")
        action, known = action.replace("global", ""), self._variables.get(name.strip(), "")
        if action in ("setvar", "addvar"):
            self._variables[name.strip()] = (value if action == "setvar" else known + value)[:MOST_GROWTH]
            return ""
        return known if action == "getvar" else None


def inert(text: str) -> str:
    """What somebody in the chat wrote, as the value of a macro: it calls no other."""
    return text.replace("{{", "{ {").replace("}}", "} }")


def _roll(formula: str, chance: random.Random) -> str | None:
    if not (dice := DICE.fullmatch(formula.replace(" ", ""))):
        return None
    return str(sum(chance.randint(1, int(dice[2])) for _ in range(int(dice[1] or 1))) + int(dice[3] or 0))
