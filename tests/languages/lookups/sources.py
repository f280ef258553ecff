"""Parses Python files and Jinja templates into one kind of syntax tree, and indexes the trees by name."""

import ast
import importlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from jinja2 import Environment, nodes

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPREHENSIONS = (ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
SCOPES = (*FUNCTIONS, *COMPREHENSIONS, ast.Lambda, ast.ClassDef, ast.Module)
COMPARISONS = {"eq": ast.Eq, "ne": ast.NotEq, "in": ast.In, "notin": ast.NotIn}


@dataclass(frozen=True)
class SourceFile:
    """A module or a template, by its path in the repository."""

    path: str

    @property
    def is_template(self):
        return self.path.endswith(".html")

    @cached_property
    def module_name(self):
        return self.path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    @cached_property
    def globals(self):
        # The entry point would run if it were imported, and a child process's libraries must stay out of this one.
        is_a_program = self.path.endswith(("__main__.py", "keyless_worker.py"))
        try:
            return {} if self.is_template or is_a_program else vars(importlib.import_module(self.module_name))
        except ImportError:  # it needs an extra that is not installed
            return {}


class SourceIndex:
    """All the syntax trees. Each node gets its `parent`, its `scope` and its `file`."""

    def __init__(self, sources):
        """`sources` has the text of each file, by its path."""
        self.calls, self.definitions = defaultdict(list), defaultdict(list)
        self.bindings = defaultdict(list)  # by scope and name
        self.attribute_stores, self.strings = defaultdict(list), defaultdict(list)
        self.item_stores = defaultdict(list)  # by file and the name of the dict
        self.appended = defaultdict(list)  # by scope and the name of the list
        self.keywords = defaultdict(list)  # by the names of the callee and the parameter
        self.comparisons = []
        for path, text in sources.items():
            file = SourceFile(path)
            tree = ast.Module([_translate(Environment().parse(text))], []) if file.is_template else ast.parse(text)
            self._add(tree, None, None, file)

    def _add(self, node, parent, scope, file):  # noqa: C901 (a case for each kind of node)
        node.parent, node.scope, node.file = parent, scope, file
        match node:
            case ast.Name(_, ast.Load()):
                return
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.ExceptHandler(_, name):
                self.bindings[scope, name].append(node)
            case ast.Constant(str(text)):
                self.strings[text].append(node)
            case ast.Attribute(_, name, ast.Store()):
                self.attribute_stores[name].append(node)
            case ast.Subscript(whole, _, ast.Store()):
                self.item_stores[file, name_of(whole)].append(node)
            case ast.Compare():
                self.comparisons.append(node)
            case ast.Call(ast.IfExp(_, _, callee)) | ast.Call(callee):
                self.calls[name_of(callee)].append(node)
                if isinstance(callee, ast.Attribute) and callee.attr == "append":
                    self.appended[scope, name_of(callee.value)] += node.args
            case ast.keyword(name) if isinstance(parent, ast.Call):
                self.keywords[name_of(parent.func), name].append(node)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                self.definitions[name].append(node)
        inner = node if isinstance(node, SCOPES) else scope
        for child in ast.iter_child_nodes(node):
            if child._fields:
                self._add(child, node, inner, file)


def name_of(node):
    """The last name in `a` or in `a.b.c`."""
    return getattr(node, "id", None) or getattr(node, "attr", "")


def ancestors(node):
    while node := node.parent:
        yield node


def _translate(node):  # noqa: C901 (a case for each kind of node)
    """The Python that means the same as a part of a template, as far as the values of keys go."""
    match node:
        case nodes.Const():
            python = ast.Constant(node.value)
        case nodes.Name():
            python = ast.Name(node.name, ast.Load() if node.ctx == "load" else ast.Store())
        case nodes.Concat():
            python = ast.JoinedStr(_each(node.nodes))
        case nodes.CondExpr():
            python = ast.IfExp(*_each([node.test, node.expr1, node.expr2 or nodes.Const(None)]))
        case nodes.Or() | nodes.And():
            python = ast.BoolOp(ast.Or() if isinstance(node, nodes.Or) else ast.And(), _each([node.left, node.right]))
        case nodes.Compare(ops=[only]) if only.op in COMPARISONS:
            python = ast.Compare(_translate(node.expr), [COMPARISONS[only.op]()], _each([only.expr]))
        case nodes.Getattr():
            python = ast.Attribute(_translate(node.node), node.attr, ast.Load())
        case nodes.Getitem():
            python = ast.Subscript(*_each([node.node, node.arg]), ast.Load())
        case nodes.List() | nodes.Tuple():
            python = ast.Tuple(_each(node.items), ast.Load())
        case nodes.Dict():
            python = ast.Dict(_each(each.key for each in node.items), _each(each.value for each in node.items))
        case nodes.Call():
            keywords = [ast.keyword(each.key, _translate(each.value)) for each in node.kwargs]
            keywords += [ast.keyword(None, _translate(node.dyn_kwargs))] if node.dyn_kwargs else []
            python = ast.Call(_translate(node.node), _each(node.args), keywords)
        case nodes.Assign():
            python = ast.Assign(_each([node.target]), _translate(node.node))
        case nodes.If():
            python = ast.If(_translate(node.test), _each(node.body), _each([*node.elif_, *node.else_]))
        case nodes.For():
            body = ast.If(_translate(node.test or nodes.Const(True)), _each(node.body), [])
            python = ast.For(*_each([node.target, node.iter]), [body], _each(node.else_))
        case nodes.Macro():
            parameters = ast.arguments([], [ast.arg(each.name) for each in node.args], None, [], [], None, [])
            parameters.defaults = _each(node.defaults)
            python = ast.FunctionDef(node.name, parameters, _each(node.body), [])
        case nodes.Not():
            python = ast.UnaryOp(ast.Not(), _translate(node.node))
        case _:
            python = ast.Interactive(_each(node.iter_child_nodes()))  # only a holder, whose value is unknown
    python.lineno = node.lineno
    return python


def _each(parts):
    return [_translate(each) for each in parts]
