"""Describes the plugin API from its source, for the reference page and for the test that holds it closed."""

import ast
import importlib
import inspect
import re
import sys
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from types import ModuleType

from locales import Texts

PACKAGES = ("bot.plugins", "bot.plugins.testing")
OUR_PACKAGES = ("bot", "init", "locales", "repositories", "tools")
# Where the internals begin. A field or a method that has a type from these in its annotations is no part of the API.
INTERNAL_PACKAGES = (
    "bot.chat.admission.access",
    "bot.chat.attachments",
    "bot.chat.personas",
    "bot.memory",
    "bot.services",
    "repositories.audience",
    "repositories.personas",
    "repositories.search",
    "repositories.turns",
)
INTERNAL_CLASSES = frozenset(
    {"HistoryWindow", "PersonaSections", "Room", "ShownDocuments", "TranscriptRenderer", "Turn"}  # the pipeline's
    # What the decorators of `Plugin` make of an author's functions:
    | {"CommandOption", "ImportFormat", "ModelProvider", "PlatformSpec", "PluginHook", "PluginHost", "PluginSchedule"}
    | {"ReplyHook"}
)
SIGNATURE_END = re.compile(r"(\) -> .*?:)(?: \.\.\.)?(  #.*)?$")
Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Declaration:
    """A field, a method, a function or a type alias, as its module's source has it."""

    node: Function | ast.AnnAssign | ast.Assign
    module: ModuleType

    @property
    def name(self) -> str:
        if isinstance(self.node, Function):
            return self.node.name
        target = self.node.target if isinstance(self.node, ast.AnnAssign) else self.node.targets[0]
        return ast.unparse(target)

    @property
    def named(self) -> dict[str, object]:
        """What the names in its annotations stand for."""
        node = self.node
        if isinstance(node, Function):
            annotations = [
                node.returns,
                *(each.annotation for each in ast.walk(node.args) if isinstance(each, ast.arg)),
            ]
        else:
            annotations = [node.annotation] if isinstance(node, ast.AnnAssign) else []
        source = " ".join(ast.unparse(each) for each in annotations if each)
        return {name: vars(self.module)[name] for name in re.findall(r"\w+", source) if name in vars(self.module)}

    @property
    def types(self) -> set[type]:
        """Kith's own classes in its annotations, also behind aliases."""
        return {each for value in self.named.values() for each in _classes_in(value)}

    def lines(self) -> list[str]:
        """Its lines as they stand in the source, which the formatter has wrapped. A function's body is left out."""
        node, source = self.node, _source(self.module)
        if not isinstance(node, Function):
            return source[node.lineno - 1 : node.end_lineno]
        start, first = min(each.lineno for each in [node, *node.decorator_list]), node.body[0]
        if ast.get_docstring(node):
            return source[start - 1 : first.end_lineno]
        end = next(
            number for number in range(node.lineno, first.lineno + 1) if SIGNATURE_END.search(source[number - 1])
        )
        return [*source[start - 1 : end - 1], SIGNATURE_END.sub(r"\1 ...\2", source[end - 1])]


def exported(package: str) -> dict[str, object]:
    module = importlib.import_module(package)
    return {name: getattr(module, name) for name in module.__all__}


def declarations(name: str, value: object, package: str) -> list[Declaration]:
    """The public members of an exported class, with those of bases that are not exported, or else the export itself."""
    if not isinstance(value, type):
        return [_declared(name, importlib.import_module(package))]
    public, members = exported(package).values(), dict[str, Declaration]()
    for base in value.__mro__:
        if _is_ours(base) and not _is_internal(base) and (base is value or not any(base is each for each in public)):
            for node in _class_node(base).body:
                if isinstance(node, Function | ast.AnnAssign | ast.Assign) and not _is_overload(node):
                    member = Declaration(node, sys.modules[base.__module__])
                    members.setdefault(member.name, member)
    return [each for each in members.values() if _is_public(each)]


def plugin_api_page(texts: Texts) -> str:
    parts = [texts("reference.plugin_api").rstrip()]
    aliases = dict[str, Declaration]()
    for package in PACKAGES:
        parts.append(f"## {package}")
        for name, value in (public := exported(package)).items():
            members = declarations(name, value, package)
            parts.append(f"### {name}\n\n{_entry(name, value, members)}")
            for member in members:
                for alias in (key for key, each in member.named.items() if typing.get_args(each) and key not in public):
                    aliases[alias] = _declared(alias, member.module)
    lines = [line for _, each in sorted(aliases.items()) for line in each.lines()]
    return "\n\n".join([*parts, texts("reference.aliases"), _code(lines)]) + "\n"


def _entry(name: str, value: object, members: list[Declaration]) -> str:
    if not isinstance(value, type):
        return _code(members[0].lines())
    node = _class_node(value)
    public = [each for package in PACKAGES for each in exported(package).values()]
    shown = next((each.__bases__ for each in value.__mro__ if not _are_merged(each.__bases__, public)), ())
    is_as_written = shown == value.__bases__
    bases = ", ".join(map(ast.unparse, node.bases) if is_as_written else (each.__name__ for each in shown))
    lines = [f"class {name}({bases}):" if bases not in ("", "object") else f"class {name}:"]
    for member in members:
        if isinstance(member.node, Function) and member is not members[0]:
            lines.append("")
        lines += member.lines()
    return f"{ast.get_docstring(node)}\n\n{_code(lines if members else [f'{lines[0]} ...'])}"


def _are_merged(bases: tuple[type, ...], public: list[object]) -> bool:
    return any(_is_ours(each) and each not in public for each in bases)


def _code(lines: list[str]) -> str:
    return "\n".join(["```pyi", *lines, "```"])


def _is_public(member: Declaration) -> bool:
    if member.name == "__init__":  # one that takes what is not exported is only for Kith to call
        return all(any(each in exported(package).values() for package in PACKAGES) for each in member.types)
    is_hidden = member.name.startswith("_") and member.name not in ("__call__", "__getitem__")
    return not (is_hidden or member.name == "model_config" or any(map(_is_internal, member.types)))


def _is_overload(node: ast.stmt) -> bool:
    """Whether it is an overload. Only the implementation is listed, since it has the docstring."""
    return isinstance(node, Function) and "overload" in map(ast.unparse, node.decorator_list)


def _is_internal(kind: type) -> bool:
    return kind.__name__ in INTERNAL_CLASSES or kind.__module__.startswith(INTERNAL_PACKAGES)


def _declared(name: str, module: ModuleType) -> Declaration:
    """Find where a function, a constant or an alias is defined, by following the imports of its name."""
    for node in _tree(module).body:
        if isinstance(node, ast.ImportFrom) and node.module and any(each.name == name for each in node.names):
            return _declared(name, importlib.import_module(node.module))
        if isinstance(node, Function | ast.AnnAssign | ast.Assign) and Declaration(node, module).name == name:
            return Declaration(node, module)
    raise LookupError(f"{module.__name__} does not define {name} on a line of its own")


def _classes_in(annotation: object) -> Iterator[type]:
    origin = typing.get_origin(annotation) or annotation
    if isinstance(origin, type) and _is_ours(origin):
        yield origin
    for each in annotation if isinstance(annotation, list) else typing.get_args(annotation):
        yield from _classes_in(each)


def _is_ours(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in OUR_PACKAGES


def _class_node(kind: type) -> ast.ClassDef:
    nodes = _tree(sys.modules[kind.__module__]).body
    return next(each for each in nodes if isinstance(each, ast.ClassDef) and each.name == kind.__name__)


@cache
def _source(module: ModuleType) -> list[str]:
    return inspect.getsource(module).split("\n")


@cache
def _tree(module: ModuleType) -> ast.Module:
    return ast.parse("\n".join(_source(module)))
