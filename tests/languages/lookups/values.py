"""Works out which values an expression can have, from literals, constants, annotations and what callers pass.

An enum or a `Literal` stands for all its members. What cannot be told is `UNKNOWN`.
"""

import ast
import builtins
import collections.abc
import functools
import itertools
import types
import typing
from dataclasses import dataclass
from enum import EnumMeta

from tests.languages.lookups.sources import COMPREHENSIONS, FUNCTIONS, ancestors, name_of

UNKNOWN = "*"  # also within a string, of which the rest is known
SAME_MEMBERS = {"sorted", "list", "tuple", "set", "frozenset", "reversed", "fromkeys", "filter"}
STRING_METHODS = {"lower", "casefold", "removeprefix", "removesuffix", "partition", "replace"}
DEEPEST = 24  # steps from an expression to where its values come from
NARROWED = (ast.Name, ast.Attribute, ast.NamedExpr)
EXITS = (ast.Return, ast.Raise, ast.Continue)


@dataclass(frozen=True)
class Instance:
    """Any object of a class."""

    kind: type


@dataclass(frozen=True)
class Container:
    """Any collection with these possible contents."""

    members: frozenset  # what a loop over it gets
    values: frozenset  # what a subscript gets
    parts: tuple = ()  # pairs of a position or key, and what is there


def sequence(parts):
    members = union(parts)
    return Container(members, members, tuple(enumerate(map(frozenset, parts))))


def collection(members):
    return Container(frozenset(members), frozenset(members))


def union(sets):
    return frozenset().union(*sets)


def of_object(value):
    if isinstance(value, collections.abc.Mapping):
        return Container(union(map(_only, value)), union(map(_only, value.values())))
    if isinstance(value, tuple | list | set | frozenset) and not hasattr(value, "_fields"):
        return sequence([_only(each) for each in value])
    return value if isinstance(value, collections.abc.Hashable) and type(value).__hash__ else Instance(type(value))


def _only(value):
    try:
        return {of_object(value)}
    except TypeError:  # something in it cannot be hashed
        return {Instance(type(value))}


def of_hint(hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return frozenset(arguments)
    if origin in (typing.Union, types.UnionType):
        return union(map(of_hint, arguments))
    if origin is tuple and ... not in arguments:
        return {sequence([of_hint(each) for each in arguments])}
    if isinstance(origin, type) and issubclass(origin, collections.abc.Mapping):
        return {Container(frozenset(of_hint(arguments[0])), frozenset(of_hint(arguments[-1])))}
    if isinstance(origin, type) and issubclass(origin, collections.abc.Iterable | collections.abc.AsyncIterable):
        return {collection(of_hint(arguments[0]))}
    if origin in (typing.Annotated, typing.ClassVar):
        return of_hint(arguments[0])
    if hint in (None, types.NoneType):
        return set()
    if isinstance(hint, EnumMeta):
        return set(hint)
    kind = origin or hint
    return {Instance(kind)} if isinstance(kind, type) and kind not in (str, object, typing.Any) else {UNKNOWN}


def _leaves(values):
    for each in values:
        yield from _leaves(each.members | each.values) if isinstance(each, Container) else [each]


def members(values):
    """What a loop over any of these gets."""
    return union(each.members if isinstance(each, Container) else of_hint(each) for each in values)


def part(values, key):
    found = (dict(each.parts).get(key, each.values) if isinstance(each, Container) else {UNKNOWN} for each in values)
    return union(found)


class Evaluator:
    """Gives the set of values that an expression in the index can have."""

    def __init__(self, index):
        self._index, self._found, self._depth = index, {}, 0
        self._classes = functools.cache(self._find_classes)

    def __call__(self, node):
        if not self._depth:
            self._found.clear()  # so that no answer depends on what was asked before
        if self._depth == DEEPEST:
            return frozenset({UNKNOWN})
        if node not in self._found:
            self._depth += 1
            self._found[node] = frozenset()  # what leads back to itself adds nothing
            self._found[node] = frozenset(self._narrowed(node, self._evaluate(node))) - {None, ""}
            self._depth -= 1
        return self._found[node]

    def _all(self, nodes):
        return union(map(self, nodes))

    def _evaluate(self, node):  # noqa: C901 (a case for each kind of node)
        match node:
            case ast.Constant(value):
                return {value}
            case ast.JoinedStr(pieces):
                return _joined(map(self, pieces))
            case ast.BinOp(one, ast.Add(), other) if any(isinstance(each, str) for each in self(one)):
                return _joined([self(one), self(other)])
            case ast.FormattedValue(value) | ast.Await(value) | ast.NamedExpr(_, value):
                return self(value)
            case ast.IfExp(_, one, other) | ast.BinOp(one, ast.BitOr() | ast.Add(), other):
                return self._all([one, other])
            case ast.BoolOp(operator, operands):
                return self._all(operands if isinstance(operator, ast.Or) else operands[-1:])
            case ast.Starred(value):
                return members(self(value))
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                is_spread = any(isinstance(each, ast.Starred) for each in items)
                return {collection(self._all(items)) if is_spread else sequence([self(each) for each in items])}
            case ast.Dict(keys, values) if None not in keys:
                parts = tuple(
                    (key, self(value)) for each, value in zip(keys, values, strict=True) for key in self(each)
                )
                return {Container(self._all(keys), self._all(values), parts)}
            case ast.DictComp(key, value):
                return {Container(self(key), self(value))}
            case ast.GeneratorExp(item) | ast.ListComp(item) | ast.SetComp(item):
                return {collection(self(item))}
            case ast.Subscript(whole, key):
                return self(whole) if isinstance(key, ast.Slice) else part(self(whole), getattr(key, "value", None))
            case ast.Name():
                return self._with_stored_items(node, self._name(node))
            case ast.Attribute(owner, name):
                return self._with_stored_items(node, union(self.attribute(each, name) for each in self(owner)))
            case ast.Call():
                return self._call(node)
        return {UNKNOWN}

    def _with_stored_items(self, node, values):
        """Add what the file puts into a collection of this name after it is made."""
        name, values = name_of(node), set(values)
        if stores := self._index.item_stores.get((node.file, name)):
            values.add(Container(self._all(each.slice for each in stores), union(map(self._bound, stores))))
        if added := self._index.appended.get((node.scope, name)):
            values.add(collection(self._all(added)))
        return values

    def _name(self, node):
        scope = node.scope
        while scope and (scope.scope or node.file.is_template):
            if not isinstance(scope, ast.ClassDef) and (bindings := self._index.bindings.get((scope, node.id))):
                around = set(ancestors(node))
                in_loops = [each for each in bindings if _loop_of(each) in around]
                return union(map(self._bound, in_loops or bindings))
            scope = scope.scope
        if node.file.is_template:
            return self._passed_to_template(node)
        return _only(node.file.globals.get(node.id, getattr(builtins, node.id, UNKNOWN)))

    def _passed_to_template(self, node):
        """What a module that names the template, or else any module beside it, has under this key of a dict."""
        folder, _, name = node.file.path.removesuffix(".html").partition("/templates/")
        entries = [
            each
            for each in self._index.strings.get(node.id, ())
            if each.file.path.startswith(folder) and each in getattr(each.parent, "keys", ())
        ]
        renderers = {each.file for each in self._index.strings.get(name, ()) if isinstance(each.parent, ast.Call)}
        entries = [each for each in entries if each.file in renderers] or entries
        return self._all(each.parent.values[each.parent.keys.index(each)] for each in entries) or {UNKNOWN}

    def _bound(self, target):
        """What is assigned to a name, to an attribute or to a parameter."""
        if isinstance(target, ast.ExceptHandler):
            return union(map(of_hint, self._all(getattr(target.type, "elts", [target.type]))))
        match parent := target.parent:
            case ast.arguments():
                return self._parameter(target)
            case ast.Tuple(targets):
                return part(self._bound(parent), targets.index(target))
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                return members(self(parent.iter))
            case ast.AnnAssign(_, annotation, value):
                return _declared(annotation, lambda: self._all(filter(None, [value])))
            case ast.Assign(_, value) | ast.NamedExpr(_, value) | ast.AugAssign(_, _, value):
                return self(value)
        return {UNKNOWN}

    def _parameter(self, parameter):
        function, signature = parameter.scope, parameter.parent
        if parameter.arg in ("self", "cls"):
            return {Instance(kind)} if (kind := function.file.globals.get(function.scope.name)) else {UNKNOWN}
        positional = [each for each in signature.posonlyargs + signature.args if each.arg not in ("self", "cls")]
        defaults = dict(zip(positional[::-1], signature.defaults[::-1], strict=False))
        defaults |= dict(zip(signature.kwonlyargs, signature.kw_defaults, strict=True))

        def passed():
            if not isinstance(function, FUNCTIONS):
                return {UNKNOWN}
            callee = function.scope if function.name == "__init__" else function
            given = self._arguments(callee, parameter.arg, [each.arg for each in positional])
            return self._all([*given, *filter(None, [defaults.get(parameter)])]) if given else {UNKNOWN}

        return _declared(parameter.annotation, passed)

    def _arguments(self, definition, name, positional):
        """The expressions that calls of a function or class give for one parameter."""
        calls = [each for each in self._index.calls.get(definition.name, ()) if definition in self._callees(each)]
        by_name = [each.value for call in calls for each in call.keywords if each.arg == name]
        return by_name + [each for call in calls for at, each in zip(positional, call.args, strict=False) if at == name]

    def _callees(self, call):
        found = self._index.definitions.get(name := name_of(call.func), [])
        if not found:
            return []
        if len(found) == 1 and (isinstance(call.func, ast.Name) or name not in dir(str) + dir(dict) + dir(list)):
            return found
        if isinstance(call.func, ast.Name):
            imported_from = getattr(call.file.globals.get(name), "__module__", call.file.module_name)
            return [each for each in found if each.file.module_name == imported_from]
        if isinstance(module := call.file.globals.get(name_of(call.func.value)), types.ModuleType):
            return [each for each in found if each.file.module_name == module.__name__]
        return [each for each in found if self._may_be(call.func.value, each.scope)]

    def _may_be(self, node, definition):
        return any(isinstance(each, Instance) and definition in self._classes(each.kind) for each in self(node))

    def _find_classes(self, kind):
        candidates = ((base, each) for base in kind.__mro__ for each in self._index.definitions.get(base.__name__, ()))
        return [each for base, each in candidates if each.file.module_name == base.__module__]

    def attribute(self, owner, name):
        if isinstance(owner, Container):  # a template's way to write a subscript
            return part({owner}, name)
        if not isinstance(owner, Instance):
            return _only(getattr(owner, name, UNKNOWN))
        for definition in self._classes(owner.kind):
            fields = {each.target.id: each for each in definition.body if isinstance(each, ast.AnnAssign)}
            if field := fields.get(name):
                return _declared(field.annotation, lambda: self._field(definition, name, fields))  # noqa: B023
            if getters := [each for each in definition.body if isinstance(each, FUNCTIONS) and each.name == name]:
                return self._returned(getters[0])
            if stores := [each for each in self._index.attribute_stores[name] if each.scope.scope is definition]:
                return union(map(self._bound, stores))
        return {UNKNOWN}

    def _field(self, definition, name, fields):
        """What a dataclass's field is given: by default, by its constructor, or later."""
        given = self._arguments(definition, name, list(fields))
        copies = [(each.parent, each) for each in self._index.keywords["replace", name]]
        given += [each.value for call, each in copies if call.args and self._may_be(call.args[0], definition)]
        stores = [each for each in self._index.attribute_stores[name] if self._may_be(each.value, definition)]
        found = self._all(given) | union(map(self._bound, stores)) if given or stores else {UNKNOWN}
        return found | self._all(filter(None, [fields[name].value]))

    def _call(self, call):
        name, owner = name_of(call.func), getattr(call.func, "value", None)
        if name in SAME_MEMBERS and call.args:
            return {collection(members(self(call.args[name == "filter"])))}
        if not owner and name in ("str", "replace", "next") and call.args:
            return members(self(call.args[0])) | self._all(call.args[1:]) if name == "next" else self(call.args[0])
        if owner and name in STRING_METHODS and all(isinstance(each, ast.Constant) for each in call.args):
            arguments, strings = [each.value for each in call.args], self(owner)
            if all(isinstance(each, str) and UNKNOWN not in each for each in strings):
                return {of_object(getattr(each, name)(*arguments)) for each in strings}
        if owner and name in ("items", "values", "get") and all(isinstance(each, Container) for each in self(owner)):
            keys, values = members(self(owner)), part(self(owner), None)
            if name == "get":
                return values | self._all(call.args[1:])
            return {collection({sequence([keys, values])} if name == "items" else values)}
        return union(map(self._returned, self._callees(call))) or {UNKNOWN}

    def _returned(self, definition):
        if isinstance(definition, ast.ClassDef):
            return of_hint(definition.file.globals.get(definition.name, str))
        returns = [each for each in ast.walk(definition) if isinstance(each, ast.Return) and each.scope is definition]
        if yields := [each.value for each in ast.walk(definition) if isinstance(each, ast.Yield) and each.value]:
            return _declared(definition.returns, lambda: {collection(self._all(yields))})
        return _declared(definition.returns, lambda: self._all(each.value for each in returns if each.value))

    def _narrowed(self, node, values):
        """Drop the values that a comparison on the way to the node has ruled out."""
        if len(values) > 1 and isinstance(node, ast.Name | ast.Attribute):
            for test, holds in _conditions(node):
                if isinstance(test, ast.Compare) and _written(test.left) == _written(node):
                    [operator, *_], compared = test.ops, self(test.comparators[0])
                    compared = members(compared) if isinstance(operator, ast.In | ast.NotIn) else compared
                    if isinstance(operator, ast.Eq | ast.Is | ast.In | ast.NotEq | ast.IsNot | ast.NotIn):
                        is_among = holds == isinstance(operator, ast.Eq | ast.Is | ast.In)
                        values = compared if is_among and compared and UNKNOWN not in compared else values
                        values = values if is_among else set(values) - (compared - {UNKNOWN})
        return values


def _joined(pieces):
    """Each string that these pieces can make. An object is never part of a key, so it must have been ruled out."""
    texts = [{f"{each}" for each in piece if not isinstance(each, Instance | Container)} for piece in pieces]
    return {"".join(each) for each in itertools.product(*(each or {UNKNOWN} for each in texts))}


@functools.cache
def _allowed_by(annotation):
    try:
        hint = eval(ast.unparse(annotation).strip("'"), {}, annotation.file.globals) if annotation else str
    except (NameError, TypeError):  # it has a meaning only for type checkers
        hint = str
    return frozenset(of_hint(hint))


def _declared(annotation, inferred):
    """The values that an annotation allows. If it leaves them open, as `str` does, those that are `inferred()`."""
    leaves = set(_leaves(allowed := _allowed_by(annotation)))
    if UNKNOWN not in leaves or any(isinstance(each, Instance) and each.kind not in (int, bool) for each in leaves):
        return allowed
    return found if (found := inferred()) - {UNKNOWN} else allowed


@functools.cache
def _written(node):
    return ast.unparse(node.target if isinstance(node, ast.NamedExpr) else node) if isinstance(node, NARROWED) else None


def _loop_of(target):
    statement = next(each for each in ancestors(target) if not isinstance(each, ast.Tuple))
    return statement if isinstance(statement, ast.For) else None


def _conditions(node):
    """Each test that has been made when the node is reached, and how it came out."""
    for inner, outer in itertools.pairwise([node, *ancestors(node)]):
        if isinstance(outer, ast.If | ast.IfExp) and inner is not outer.test:
            yield from _implied(outer.test, inner in (outer.body if isinstance(outer, ast.If) else [outer.body]))
        if isinstance(outer, COMPREHENSIONS) and inner not in outer.generators:
            yield from ((test, True) for each in outer.generators for test in each.ifs)
        if isinstance(body := getattr(outer, "body", None), list) and inner in body:
            for earlier in body[: body.index(inner)]:
                if isinstance(earlier, ast.If) and isinstance(earlier.body[-1], EXITS):
                    yield from _implied(earlier.test, False)


def _implied(test, holds):
    is_each = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == holds
    return [(each, holds) for each in (test.values if is_each else [test])]
