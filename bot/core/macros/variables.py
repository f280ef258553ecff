"""Keeps the variables that macros set and read, as in `{{setvar::mood::calm}}` or `{{.mood = calm}}`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field

LONGEST_VALUE = 200_000
FALSY = ("", "false", "0", "off", "no")
NUMBER = re.compile(r"\s*[+-]?[0-9]{1,15}(?:\.[0-9]{1,15})?\s*")
OPERATOR = re.compile(r"\s*(\+\+|--|(?:\|\||\?\?)=?|[-+=!<>]?=|[<>])")
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ACTIONS = {"get": "", "set": "=", "add": "+=", "inc": "++", "dec": "--", "has": "has", "delete": "delete"}
# By the name of a macro: the sign of its variable's scope, and its operator.
LONG_FORMS = {
    f"{action}{scope}var": (sign, symbol)
    for action, symbol in (ACTIONS | {"flush": "delete"}).items()
    for scope, sign in (("", "."), ("global", "$"))
}


def is_truthy(value: str) -> bool:
    return value.strip().lower() not in FALSY


@dataclass(frozen=True)
class MacroVariables:
    """The variables of one `MacroExpander`, and the operators on them. They are never stored."""

    _values: dict[str, str] = field(default_factory=dict)  # by name, with the sign of its scope

    def apply(self, name: str, symbol: str, operand: Callable[[], str]) -> str:
        """Apply an operator, and return what the macro expands to. The operand is expanded only if needed."""
        known = self._values.get(name, "")
        match symbol:
            case "=":
                self._set(name, operand())
            case "+=":
                self._set(name, _sum(known, value := operand(), 1) or known + value)
            case "-=":
                self._set(name, _sum(known, operand(), -1) or known)
            case "delete":
                self._values.pop(name, None)
            case "++" | "--":
                return self._set(name, _sum(known, "1", 1 if symbol == "++" else -1) or known)
            case "||" | "??" | "||=" | "??=":
                if is_truthy(known) if symbol.startswith("|") else name in self._values:
                    return known
                return self._set(name, operand()) if symbol.endswith("=") else operand()
            case "":
                return known
            case _:
                return str(name in self._values if symbol == "has" else _holds(known, symbol, operand())).lower()
        return ""

    def _set(self, name: str, value: str) -> str:
        self._values[name] = value[:LONGEST_VALUE]
        return self._values[name]


def _numbers(left: str, right: str) -> tuple[float, float] | None:
    """A variable that is not set counts as zero."""
    return (float(left or 0), float(right)) if NUMBER.fullmatch(left or "0") and NUMBER.fullmatch(right) else None


def _sum(left: str, right: str, sign: int) -> str | None:
    numbers = _numbers(left, right)
    return f"{numbers[0] + sign * numbers[1]:.15g}" if numbers else None


def _holds(left: str, symbol: str, right: str) -> bool:
    if symbol not in ORDERINGS:
        return (left == right) == (symbol == "==")
    numbers = _numbers(left, right)
    return bool(numbers and ORDERINGS[symbol](*numbers))
