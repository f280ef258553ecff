"""Rewrites a server's JSON Schema in the few keywords that every provider takes, and that are quick to validate.

What is left out only loosens the schema: the server checks the arguments again.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]
MOST_NODES, DEEPEST = 400, 12  # a few references can stand for a tree of any size
LONGEST_DESCRIPTION = 300
ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
BOUNDS = {
    "string": ("minLength", "maxLength"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "array": ("minItems", "maxItems"),
    "boolean": (),
    "object": (),
}
TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
HINTS = ("enum", "format", "pattern", "default")  # of use to the model, so they move into the description
ANY_ITEM = [{"type": kind} for kind in ("string", "number", "boolean", "object")]
ANYTHING = {"anyOf": [*ANY_ITEM, {"type": "array", "items": {"anyOf": ANY_ITEM}}]}  # some providers insist on types


class UnsupportedToolSchema(Exception):
    """A tool cannot be put in a form that providers take. The message quotes nothing that the server wrote."""


def portable_schema(schema: Mapping[str, Any]) -> Schema:
    try:
        root = _SchemaRewriter(schema).rewrite({"type": "object", **schema}, inside=("#",), depth=0)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise UnsupportedToolSchema("it is malformed") from None
    variants = root.get("anyOf", [root])  # no provider takes a choice at the top
    if any(variant.get("type") != "object" for variant in variants):
        raise UnsupportedToolSchema("it is not of an object")
    properties = {name: each for variant in variants for name, each in variant.get("properties", {}).items()}
    required = [name for name in properties if all(name in variant.get("required", ()) for variant in variants)]
    if not all(map(ARGUMENT_NAME.fullmatch, required)):
        raise UnsupportedToolSchema("the name of a required argument is not portable")
    properties = {name: each for name, each in properties.items() if ARGUMENT_NAME.fullmatch(name)}
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


class _SchemaRewriter:
    """Rewrites one schema node by node, inlining its references, within limits on size and depth."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self._document, self._nodes = document, 0

    def rewrite(self, given: Any, inside: tuple[str, ...], depth: int) -> Schema:
        """Rewrite one node. `inside` holds the references that led here."""
        node, inside = self._flatten(given, inside, depth)
        if "const" in node:
            node["enum"] = [node["const"]]
        choices = node.get("anyOf") or node.get("oneOf")
        if choices and "properties" not in node:
            shared = {key: node[key] for key in ("type", "items") if key in node}
            variants = [
                self.rewrite({"allOf": [shared, choice]}, inside, depth + 1)
                for choice in choices
                if choice is True or (choice and choice.get("type") != "null")
            ]
        else:
            variants = [self._as_type(kind, node, inside, depth) for kind in _types_of(node)]
        result: Schema = dict(variants[0] if len(variants) == 1 else {"anyOf": variants} if variants else ANYTHING)
        hints = [f"({key}: {node[key]})" for key in HINTS if node.get(key) is not None and key not in result]
        words = [node.get("description") or result.get("description", ""), *hints]
        if description := " ".join(words).strip():
            result["description"] = description[:LONGEST_DESCRIPTION]
        return result

    def _flatten(self, given: Any, inside: tuple[str, ...], depth: int) -> tuple[Schema, tuple[str, ...]]:
        """One node, merged with what its `$ref` and `allOf` stand for."""
        self._nodes += 1
        if self._nodes > MOST_NODES or depth > DEEPEST:
            raise UnsupportedToolSchema("it is too large")
        node: Schema = {} if given is True else {**given}
        parts = [self._flatten(part, inside, depth + 1) for part in node.pop("allOf", ())]
        if (reference := node.pop("$ref", None)) in inside:
            parts.append(({"type": "object"}, inside))  # a recursion ends here
        elif reference is not None:
            parts.append(self._flatten(self._resolve(reference), (*inside, reference), depth + 1))
        for part, references in parts:
            inside += tuple(each for each in references if each not in inside)
            merged = part | node
            if "properties" in merged:
                merged["properties"] = part.get("properties", {}) | node.get("properties", {})
                merged["required"] = [*part.get("required", ()), *node.get("required", ())]
            node = merged
        return node, inside

    def _resolve(self, reference: str) -> Any:
        if not reference.startswith("#/"):
            raise UnsupportedToolSchema("it refers to something outside itself")
        target: Any = self._document
        for step in unquote(reference).split("/")[1:]:
            target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        return target

    def _as_type(self, kind: str, node: Schema, inside: tuple[str, ...], depth: int) -> Schema:
        result: Schema = {"type": kind} | {key: node[key] for key in BOUNDS[kind] if type(node.get(key)) is int}
        if kind == "string" and (words := [each for each in node.get("enum", ()) if isinstance(each, str)]):
            result["enum"] = words
        if kind == "array":
            items = node.get("items")
            result["items"] = self.rewrite(items if isinstance(items, dict) else True, inside, depth + 1)
        if kind == "object" and (given := node.get("properties")):
            result["properties"] = {
                name: self.rewrite(each, inside, depth + 1) for name, each in given.items() if each is not False
            }
            listed = node["required"] if isinstance(node.get("required"), list) else []
            if required := [name for name in result["properties"] if name in listed]:
                result["required"] = required
        return result


def _types_of(node: Schema) -> list[str]:
    """List a node's types without null, since an argument that has no value is left out."""
    if declared := node.get("type"):
        kinds = [declared] if isinstance(declared, str) else declared
    elif "enum" in node:
        kinds = [TYPE_NAMES.get(type(value), "null") for value in node["enum"]]
    else:
        kinds = [kind for kind, sign in (("object", "properties"), ("array", "items")) if sign in node]
    return [kind for kind in dict.fromkeys(kinds) if kind != "null"]
