"""Parses the formats in which models write a tool call as text: XML, JSON, Python and vendors' own."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple


class TextToolCall(NamedTuple):
    """The name and the arguments of a tool call, as they were read from a model's text."""

    name: str
    arguments: object  # None if they cannot be read
    is_untyped: bool = False  # every value was written as text, whatever its type


NAME = r"(?P<name>[A-Za-z_][\w.:-]*)"
DSML = r"(?:[|｜]+DSML[|｜]+\s*)?"
XML_CALL = re.compile(
    rf"<{DSML}(?:invoke|function)(?:\s+name)?\s*=\s*[\"']?{NAME}[\"']?\s*>(?P<body>.*?)(?:</{DSML}(?:invoke|function)>|\Z)",
    re.DOTALL,
)
XML_VALUE = re.compile(
    rf"<{DSML}parameter(?:\s+name)?\s*=\s*[\"']?(?P<key>[\w-]+)[^>]*>(?P<value>.*?)</{DSML}parameter>"
    r"|<arg_key>(?P<key2>.*?)</arg_key>\s*<arg_value>(?P<value2>.*?)</arg_value>"
    r"|<(?P<key3>[\w-]+)>(?P<value3>.*?)</(?P=key3)>",
    re.DOTALL,
)
ATTRIBUTE = re.compile(r"([\w-]+)\s*=\s*\"([^\"]*)\"")
# A name, any separator, and then JSON: Harmony, Mistral, DeepSeek and Kimi.
NAME_THEN_JSON = re.compile(
    rf"(?:to=|\[TOOL_CALLS\]|<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?|<\|tool_call_begin\|>)\s*{NAME}[^{{]{{0,80}}(?=\{{)"
)
NAME_AND_OBJECT = re.compile(rf"{NAME}\(?(?P<body>\{{.*\}})\)?", re.DOTALL)
ARROW_CALL = re.compile(rf"tool\s*=>\s*[\"']{NAME}[\"']\s*,\s*args\s*=>\s*\{{(?P<body>(?:\"(?:\\.|[^\"\\])*\"|[^}}])*)")
FLAG = re.compile(r"(?:--([\w-]+)\s+|([\w-]+)\s*(?:=>|:)\s*)(?:\"((?:\\.|[^\"\\])*)\"|([^\s,]+))")
GEMMA_CALL = re.compile(rf"call:{NAME}(?P<body>[{{(].*[}})])", re.DOTALL)
GEMMA_PART = re.compile(r"<\|\"\|>(?P<text>.*?)<\|\"\|>|\"(?:\\.|[^\"\\])*\"|(?P<key>[A-Za-z_]\w*)(?=\s*:)", re.DOTALL)
NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "action_input")
DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings


def read_marked(body: str) -> list[TextToolCall]:
    """The calls in a text that a tag or a token has marked as calls. One that cannot be read has no arguments."""
    for read in (_xml, _name_then_json, _arrows, _gemma, _name_then_values, _json_within, _python_within):
        if calls := list(read(body)):
            return calls
    name = re.search(rf"\"name\"\s*:\s*\"{NAME}", body)
    return [TextToolCall(name["name"] if name else "", None)]


def read_json(text: str, start: int) -> tuple[list[TextToolCall], int]:
    """The calls that the JSON value at `start` stands for, and where it ends."""
    try:
        value, end = DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return [], start
    return list(_in_value(value)), end


def read_python(text: str) -> list[TextToolCall]:
    """Read `name(key="value")` or a list of those, perhaps within `print()`, or a name and a JSON object."""
    if match := NAME_AND_OBJECT.fullmatch(text.strip()):
        arguments = _object_at(match["body"], 0)
        return [TextToolCall(match["name"], arguments)] if arguments is not None else []
    with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        node = ast.parse(re.sub(r"\Aprint(?=\()", "", text.strip()), mode="eval").body
        nodes = node.elts if isinstance(node, ast.List) else [node]
        if calls := [each for each in nodes if isinstance(each, ast.Call) and not each.args]:
            return [
                TextToolCall(ast.unparse(call.func), {each.arg: ast.literal_eval(each.value) for each in call.keywords})
                for call in calls
            ]
    return []


def read_element(name: str, attributes: str, body: str) -> TextToolCall:
    """Read `<name key="value">`, with further elements or JSON inside."""
    if body.lstrip().startswith("{"):
        return TextToolCall(name, _object_at(body, body.index("{")))
    found = (list(filter(lambda each: each is not None, match.groups())) for match in XML_VALUE.finditer(body))
    values = {key.strip(): value.strip("\n") for key, value in found}
    return TextToolCall(name, dict(ATTRIBUTE.findall(attributes)) | values, is_untyped=True)


def _xml(body: str) -> Iterator[TextToolCall]:
    for match in XML_CALL.finditer(body):
        is_cut_off = not match[0].endswith(">") or match.end("body") == match.end()
        yield TextToolCall(match["name"], None) if is_cut_off else read_element(match["name"], "", match["body"])


def _name_then_json(body: str) -> Iterator[TextToolCall]:
    return (TextToolCall(match["name"], _object_at(body, match.end())) for match in NAME_THEN_JSON.finditer(body))


def _arrows(body: str) -> Iterator[TextToolCall]:
    for match in ARROW_CALL.finditer(body):
        pairs = FLAG.findall(match["body"])
        values = {flag or key: re.sub(r"\\([\"\\])", r"\1", quoted) or bare for flag, key, quoted, bare in pairs}
        yield TextToolCall(match["name"], values, is_untyped=True)


def _gemma(body: str) -> Iterator[TextToolCall]:
    if body.startswith("<|tool_call>") and (match := GEMMA_CALL.search(body)):
        quoted = GEMMA_PART.sub(
            lambda part: json.dumps(part[part.lastgroup]) if part.lastgroup else part[0], match["body"][1:-1]
        )
        yield TextToolCall(match["name"], _object_at(f"{{{quoted}}}", 0))


def _name_then_values(body: str) -> Iterator[TextToolCall]:
    """Read GLM's format, and `<name>` followed by `<arguments>`."""
    if match := re.match(rf"<[^>]+>\s*{NAME}\s*(?=<|\{{)(?P<body>.*)", body, re.DOTALL) or re.match(
        rf"<[^>]+>\s*<(?:tool_)?name>{NAME}</\w+>\s*<(?:arguments|parameters)>(?P<body>.*)", body, re.DOTALL
    ):
        yield read_element(match["name"], "", match["body"])


def _json_within(body: str) -> Iterator[TextToolCall]:
    at = 0
    while (start := body.find("{", at)) >= 0:
        calls, at = read_json(body, start)
        if not calls:
            return
        yield from calls


def _python_within(body: str) -> Iterator[TextToolCall]:
    yield from read_python(re.sub(r"\A(?:<[^>]+>|```\w+)|(?:<[^<>]+>|```)\s*\Z", "", body))


def _in_value(value: Any) -> Iterator[TextToolCall]:
    if isinstance(value, list):
        for each in value:
            yield from _in_value(each)
    elif isinstance(value, dict):
        inner = value.get("tool_calls") or value.get("tool_call") or value.get("function")
        name = next((value[key] for key in NAME_KEYS if isinstance(value.get(key), str)), None)
        arguments: object = next((value[key] for key in ARGUMENT_KEYS if key in value), {})
        if isinstance(inner, list | dict):
            yield from _in_value(inner)
        elif name and value.keys() <= {*NAME_KEYS, *ARGUMENT_KEYS, "type", "id", "tool_call_id"}:
            yield TextToolCall(name, _object_at(arguments, 0) if isinstance(arguments, str) else arguments)


def _object_at(text: str, start: int) -> object:
    try:
        return DECODER.raw_decode(text, start)[0]
    except (ValueError, RecursionError):
        return None
