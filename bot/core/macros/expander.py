"""Expands the `{{macros}}` of character cards, lorebooks and presets. One that is not known stays as it was written.

Only a card's, a book's or a preset's own text is ever parsed. What a macro gives is not, so nothing that a member wrote
can call one.
"""

import random
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from bot.core.macros.syntax import MacroNode, Nodes, dedented, parse, trimmed
from bot.core.macros.times import time_macro
from bot.core.macros.variables import LONG_FORMS, OPERATOR, MacroVariables, is_truthy

DICE = re.compile(r"(?:([0-9]{1,2})?d)?([1-9][0-9]{0,5})([+-][0-9]{1,6})?", re.IGNORECASE)
COUNT = re.compile(r"[0-9]{0,3}")
UNESCAPED_COMMA = re.compile(r"(?<!\\),")
TRIM = "\x00"  # no stored text holds it
DEEPEST = 40
MOST_GROWTH = 200_000  # characters, for macros that quote each other
COST_OF_A_MACRO = 20  # counted against that
SILENT = ("//", "comment", "noop", "hidden_key", "banned", "outlet", "original", "input")
SPACES = {"newline": "\n", "space": " "}
# These are empty where the caller has no value for them.
CARD_FIELDS = (
    *("description", "personality", "scenario", "charprompt", "charinstruction", "chardepthprompt"),
    *("mesexamples", "charfirstmessage", "charcreatornotes", "charversion"),
)
CHAT_TEXTS = (
    *("lastmessage", "lastusermessage", "lastcharmessage", "idleduration", "lastgenerationtype", "model"),
    "persona",  # in SillyTavern, that is the description of the user's character
)
ALIASES = dict.fromkeys(("bot", "group", "groupnotmuted", "charifnotgroup"), "char") | {
    "notchar": "user",
    "charjailbreak": "charinstruction",
    "mesexamplesraw": "mesexamples",
    "creatornotes": "charcreatornotes",
    "char_version": "charversion",
    "lastchatmessage": "lastmessage",
    "idle_duration": "idleduration",
}


@dataclass(frozen=True)
class MacroExpander:
    """Expands macros with the values of one prompt. Variables last from one text to the next.

    For example: `MacroExpander("Aria", "Ines").expand("{{char}} greets {{user}}")`.
    """

    char: str
    user: str
    now: datetime | None = None
    values: Mapping[str, str] = field(default_factory=dict)  # the card's fields, whose own macros are expanded
    literals: Mapping[str, str] = field(default_factory=dict)  # texts from the chat, which stay as they are
    seed: str = ""  # with the same one, `random` and `roll` give the same again
    variables: MacroVariables = field(default_factory=MacroVariables)

    def expand(self, text: str) -> str:
        if "{" not in text and "<" not in text:
            return text
        first, *rest = _Expansion(self, len(text)).render(parse(text)).split(TRIM)
        return "".join([first.rstrip("\r\n"), *(each.strip("\r\n") for each in rest)]) if rest else first


def unknown_macros(texts: Iterable[str]) -> list[str]:
    """The macros that would stay as they are written, in any branch, each as `{{name}}`."""
    macros, names = MacroExpander("char", "user", datetime.fromtimestamp(0, UTC)), list[str]()
    for text in (each for each in texts if "{{" in each):
        expansion = _Expansion(macros, len(text), takes_both_branches=True)
        expansion.render(parse(text))
        names += expansion.unknown
    return ["{{" + name + "}}" for name in dict.fromkeys(names)]


@dataclass
class _Expansion:
    """Expands one text from left to right, within limits on its depth and growth."""

    macros: MacroExpander
    length: int  # of the text, so that two texts make different choices
    takes_both_branches: bool = False
    unknown: list[str] = field(default_factory=list)
    _room: int = MOST_GROWTH
    _choices: int = 0
    _depth: int = 0
    _open_fields: set[str] = field(default_factory=set)  # one that quotes itself gets nothing

    def render(self, nodes: Nodes) -> str:
        return "".join(each if isinstance(each, str) else self._expanded(each) for each in nodes)

    def _expanded(self, macro: MacroNode) -> str:
        if self._room <= 0 or self._depth >= DEEPEST:
            return ""
        room = self._room = self._room - COST_OF_A_MACRO
        self._depth += 1
        if (value := self._value(macro)) is None:
            written = self.render(macro.inside)
            self.unknown.append(
                written.strip()[: len(macro.name)] if macro.name and not macro.flag else written.strip()
            )
            value = "{{" + written + "}}" + self.render(macro.body or ())
        self._depth -= 1
        self._room = min(self._room, room - len(value))  # what its inner macros gave is paid for already
        return value[: max(room, 0)]

    def _value(self, macro: MacroNode) -> str | None:
        """Return a macro's expansion, or None if it has none."""
        if (name := ALIASES.get(macro.name, macro.name)) in SILENT:
            return ""
        if macro.flag == "/":
            return None
        if name.startswith((".", "$")):
            return self._shorthand(name, macro.rest)
        arguments = macro.arguments
        if name == "if":
            return self._conditional(macro, arguments)
        if name in LONG_FORMS:
            return self._variable(name, macro, arguments)
        if macro.body is not None:
            return self._block(macro, macro.body)[:: -1 if name == "reverse" else 1]
        if not arguments and (value := self._named(name)) is not None:
            return value
        return self._function(name, arguments)

    def _named(self, name: str) -> str | None:
        macros = self.macros
        if name in macros.values or name in CARD_FIELDS:
            return self._field(name)
        if name in macros.literals or name in CHAT_TEXTS:
            return macros.literals.get(name, "")
        return {"char": macros.char, "user": macros.user, "trim": TRIM, "ismobile": "false"}.get(name)

    def _field(self, name: str) -> str:
        if name in self._open_fields:
            return ""
        self._open_fields.add(name)
        self._room -= len(text := self.macros.values.get(name, "")) // 4  # for the parsing, whatever it gives
        value = self.render(parse(text))
        self._open_fields.remove(name)
        return value

    def _function(self, name: str, arguments: list[Nodes]) -> str | None:
        if name in ("random", "pick") and arguments:
            chance = self._chance(self.macros.seed if name == "random" else "")
            if len(arguments) > 1:
                return self.render(trimmed(chance.choice(arguments)))
            return chance.choice(UNESCAPED_COMMA.split(self.render(arguments[0]))).replace("\\,", ",").strip()
        argument = "::".join(map(self.render, arguments)).strip()
        if name in SPACES and COUNT.fullmatch(argument):
            return SPACES[name] * int(argument or 1)
        if name == "roll":
            return _roll(argument, self._chance(self.macros.seed))
        if name == "reverse":
            return argument[::-1]
        return time_macro(name, argument, self.macros.now) if self.macros.now else None

    def _chance(self, seed: str) -> random.Random:
        self._choices += 1
        return random.Random(f"{self.length}:{self._choices}:{seed}")

    def _block(self, macro: MacroNode, body: Nodes) -> str:
        return self.render(body) if macro.flag == "#" else dedented(self.render(body))

    def _conditional(self, macro: MacroNode, arguments: list[Nodes]) -> str | None:
        if len(arguments) != (2 if macro.body is None else 1):
            return None
        body = arguments[1] if macro.body is None else macro.body
        elses = (at for at, each in enumerate(body) if isinstance(each, MacroNode) and _is_else(each))
        middle, holds = next(elses, len(body)), self._holds(arguments[0])
        if self.takes_both_branches:
            return self.render(body[:middle]) + self.render(body[middle + 1 :])
        return self._block(macro, body[:middle] if holds else body[middle + 1 :])

    def _holds(self, condition: Nodes) -> bool:
        """A condition may name a variable or a macro without braces, but only in its own words."""
        first, *rest = trimmed(condition) or [""]
        if isinstance(first, MacroNode):
            return is_truthy(self.render([first, *rest]))
        is_negated, first = first.startswith("!"), first.removeprefix("!").lstrip()
        value = None
        if isinstance(bare := parse("{{" + first + "}}")[0], MacroNode) and bare.name:
            value = self._value(replace(bare, rest=[*bare.rest, *rest]))
        return is_truthy(self.render([first, *rest]) if value is None else value) != is_negated

    def _shorthand(self, name: str, rest: Nodes) -> str | None:
        if not (rest := trimmed(rest)):
            return self.macros.variables.apply(name, "", str)
        if not isinstance(first := rest[0], str) or not (symbol := OPERATOR.match(first)):
            return None
        operand = trimmed([first[symbol.end() :], *rest[1:]])
        return self.macros.variables.apply(name, symbol[1], lambda: self.render(operand))

    def _variable(self, name: str, macro: MacroNode, arguments: list[Nodes]) -> str | None:
        if not arguments:
            return None
        (sign, symbol), (variable, *others) = LONG_FORMS[name], arguments
        inline = [node for each in others for node in ("::", *each)][1:]

        def operand() -> str:
            if macro.body is not None:
                return self._block(macro, macro.body)
            return self.render(inline if symbol == "+=" else trimmed(inline))  # added text may begin with a space

        return self.macros.variables.apply(sign + self.render(variable).strip(), symbol, operand)


def _is_else(macro: MacroNode) -> bool:
    return macro.name == "else" and not macro.arguments


def _roll(formula: str, chance: random.Random) -> str | None:
    if not (dice := DICE.fullmatch(formula.replace(" ", ""))):
        return None
    return str(sum(chance.randint(1, int(dice[2])) for _ in range(int(dice[1] or 1))) + int(dice[3] or 0))
