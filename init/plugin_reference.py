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
WIDTH = 116
NEXT_PARAMETER = re.compile(r"(?<=,) (?=\**\w+: )")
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

    def lines(self, indent: str = "") -> list[str]:
        node = self.node
        if not isinstance(node, Function):
            rest = _source(self.module)[(node.end_lineno or 0) - 1].encode()[node.end_col_offset :].decode()
            return [indent + ast.unparse(node) + rest]
        head = f"{indent}{'async ' * isinstance(node, ast.AsyncFunctionDef)}def {node.name}("
        parameters, tail = ast.unparse(node.args), f") -> {ast.unparse(node.returns or ast.Constant(None))}:"
        is_short = len(head + parameters + tail) <= WIDTH
        wrapped = (f"{indent}    {each}" for each in NEXT_PARAMETER.split(parameters))
        signature = [head + parameters + tail] if is_short else [head, *wrapped, indent + tail]
        decorators = [f"{indent}@{ast.unparse(each)}" for each in node.decorator_list]
        if not (about := ast.get_docstring(node)):
            return [*decorators, *signature[:-1], f"{signature[-1]} ..."]
        return [*decorators, *signature, *(f"{indent}    {each}".rstrip() for each in f'"""{about}"""'.splitlines())]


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
                if isinstance(node, Function | ast.AnnAssign | ast.Assign):
                    member = Declaration(node, sys.modules[base.__module__])
                    members.setdefault(member.name, member)
    return [each for each in members.values() if _is_public(each, value)]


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
    lines += [line for each in members for line in each.lines("    ")] or ["    ..."]
    return f"{ast.get_docstring(node)}\n\n{_code(lines)}"


def _are_merged(bases: tuple[type, ...], public: list[object]) -> bool:
    return any(_is_ours(each) and each not in public for each in bases)


def _code(lines: list[str]) -> str:
    return "\n".join(["```pyi", *lines, "```"])


def _is_public(member: Declaration, owner: type) -> bool:
    if member.name == "__init__":  # one that takes what is not exported is only for Kith to call
        return all(any(each in exported(package).values() for package in PACKAGES) for each in member.types)
    is_hidden = member.name.startswith("_") and member.name not in ("__call__", "__getitem__")
    return not (is_hidden or member.name == "model_config" or any(map(_is_internal, member.types)))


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
