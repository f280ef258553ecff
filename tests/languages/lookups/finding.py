"""Lists the places that ask for a text, each with the keys that it can ask for."""

import ast
import re
from dataclasses import dataclass

from tests.languages.lookups.sources import SourceIndex, name_of
from tests.languages.lookups.values import UNKNOWN, Evaluator, Instance

TEXTS = re.compile(r"(_|notice_)?texts|default|operator")  # what a `Texts` is called
KEY = re.compile(r"[\w.]+\.(?!(md|json|js|css|html)$)\w*[^\W_]")  # but not the name of a file
ERRORS = {"Refusal", "SetupError"}
TEMPLATE_FUNCTIONS = {"t": "dashboard.", "texts": ""}  # and what each puts before its argument


@dataclass(frozen=True)
class Lookup:
    """A place that asks for a text."""

    place: str
    keys: frozenset[str]  # with `UNKNOWN` for a part that cannot be told
    given: frozenset[str] | None = None  # the placeholders that it fills, if that can be told


class LookupFinder:
    """Finds the lookups in some modules and templates, which are given as their text by their path."""

    def __init__(self, sources):
        self._index = SourceIndex(sources)
        self._evaluate = Evaluator(self._index)

    def calls(self):
        """The calls of a `Texts`, and the errors that carry a key. What a file first checks for may be missing."""
        definitions, checked = self._index.definitions, self.optional()
        errors = ERRORS | {name for name, found in definitions.items() if any(map(_inherits_init, found))}
        for name, calls in list(self._index.calls.items()):
            for call in calls:
                if call.args and (prefix := self._prefix(name, call, errors)) is not None:
                    keys = {prefix + each for each in self._strings(call.args[0])} - checked.get(call.file, set())
                    given = frozenset(each.arg for each in call.keywords)
                    yield Lookup(_place(call), frozenset(keys), None if None in given else given)

    def optional(self):
        """By file, the keys in `key in texts.templates` and in `texts.templates.get(key)`."""
        tested = [each.left for each in self._index.comparisons if name_of(each.comparators[0]) == "templates"]
        gets = [each for each in self._index.calls["get"] if name_of(getattr(each.func, "value", None)) == "templates"]
        found = {}
        for key in [*tested, *(each.args[0] for each in gets)]:
            found.setdefault(key.file, set()).update(self._strings(key))
        return found

    def literals(self, keys):
        """The strings that look like one of these keys or a neighbour of one, wherever they are passed on to."""
        tables, listing = {each.rpartition(".")[0] for each in keys}, "\n".join([*keys, ""])
        for text, found in self._index.strings.items():
            if KEY.fullmatch(text) and text.rpartition(".")[0] in tables and text not in tables:
                if f".{text}\n" in listing and text not in keys:  # the end of a key, whose start is added later
                    continue
                whole = [each for each in found if not isinstance(each.parent, ast.JoinedStr)]
                yield from (Lookup(_place(each), frozenset({text})) for each in whole if not each.file.is_template)

    def written(self, kind, field):
        """The strings that the source itself puts into a field of a class."""
        return {
            each
            for each in self._evaluate.attribute(Instance(kind), field)
            if isinstance(each, str) and UNKNOWN not in each
        }

    def class_constants(self, name, folder):
        """The strings that the classes in a folder give to a class variable."""
        targets = [each for (_, bound), found in self._index.bindings.items() if bound == name for each in found]
        assigned = [each.parent for each in targets if isinstance(each.scope, ast.ClassDef)]
        values = [each.value for each in assigned if each.file.path.startswith(folder) and each.value]
        return {each for value in values for each in self._evaluate(value) if isinstance(each, str)} - {UNKNOWN}

    def arguments(self, function, folder):
        """For each call of a function in a folder, the strings that each of its positional arguments can be."""
        calls = [each for each in self._index.calls[function] if each.file.path.startswith(folder)]
        return [[self._strings(each) - {UNKNOWN} for each in call.args] for call in calls]

    def _strings(self, node):
        return {each if isinstance(each, str) else UNKNOWN for each in self._evaluate(node)}

    def _prefix(self, name, call, errors):
        """What the callee puts before its first argument to get a key, or None if it takes no key."""
        if call.file.is_template:
            return TEMPLATE_FUNCTIONS.get(name)
        if TEXTS.fullmatch(name):
            is_a_function = isinstance(call.func, ast.Name) and name in call.file.globals
            return None if is_a_function or name_of(getattr(call.func, "value", None)).endswith("catalog") else ""
        return "" if name in errors or (name == "__init__" and _is_an_error(call.scope.scope)) else None


def _place(node):
    return f"{node.file.path}:{node.lineno}"


def _is_an_error(definition):
    return bool(ERRORS & {name_of(each) for each in getattr(definition, "bases", ())})


def _inherits_init(definition):
    return _is_an_error(definition) and all(getattr(each, "name", "") != "__init__" for each in definition.body)
