"""Finds the tool calls that a model has written as text, because its server did not parse them."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from bot.core.formatting.code_blocks import code_blocks, mask_code
from bot.core.model_output.reasoning import without_partial
from bot.core.model_output.tool_call_formats import (
    DSML,
    TextToolCall,
    read_element,
    read_json,
    read_marked,
    read_python,
)
from bot.core.prompt import PromptMessage, ToolCall

TAGS = (
    *("tool_call", "tool_calls", "toolcall", "tool_use", "function_call", "function_calls", "functioncall"),
    *("minimax:tool_call", "seed:tool_call"),
)
CALL_FENCES = ("```tool_code", "```tool_call")
# By what opens one or more calls: what closes them, if anything but the end of the text does.
ENVELOPES = {
    **{f"<{tag}>": f"</{tag}>" for tag in TAGS},
    **dict.fromkeys(CALL_FENCES, "```"),
    "<invoke ": "</invoke>",
    "<function=": "</function>",
    "[tool_call]": "[/tool_call]",
    "[tool_request]": "[end_tool_request]",
    "<|tool_call>": "<tool_call|>",
    "<|start_action|>": "<|end_action|>",
    "<|tool_call_start|>": "<|tool_call_end|>",
    "<｜tool▁calls▁begin｜>": "<｜tool▁calls▁end｜>",
    "<|tool_calls_section_begin|>": "<|tool_calls_section_end|>",
    **dict.fromkeys(("[tool_calls]", "<|python_tag|>", "<|tool_call|>"), ""),
    **dict.fromkeys(("<|channel|>commentary", "<|start|>assistant to=", "assistantcommentary"), ""),
    **dict.fromkeys(("<｜dsml｜", "<|dsml|", "<｜｜dsml｜｜"), ""),
}
OPENING = re.compile("|".join(map(re.escape, ENVELOPES)), re.IGNORECASE)
DSML_CLOSING = re.compile(rf"</{DSML}(?:function|tool)_calls>")
HAS_A_BODY = re.compile(r"\s*(?:[{\[<]|```|\Z|call:|to=|name\s*=|[\w.:-]+\s*(?:[<>{(\[]|name=|\Z))")
FENCED = re.compile(r"\A\s*```(?:json|xml)?\s*\n(?P<code>.*?)(?P<closing>\n```\s*)?\Z", re.DOTALL)
UNFINISHED_FENCE = re.compile(r"^[ \t]*`{1,3}\w*\Z", re.MULTILINE)
# Where a call without an envelope may begin: at the start of a line, or as JSON after a sentence or a label.
BARE_START = re.compile(r"^[ \t]*(?=[\[{<\w])|(?:[:.!] |[：。！])(?=\[?\{)", re.MULTILINE)
JSON_CALL = re.compile(
    r"\[?\s*\{\s*\"(?:name|tool|tool_name|tool_calls?|function|action|type|id|arguments|parameters)\""
)
JSON_NAME = re.compile(r"\[?\s*\{\s*\"(?:name|tool)\"\s*:\s*\"(\w+)\"\s*,(?!\s*\"description\")")  # not a definition
CALLED_NAME = re.compile(r"\[?(?:functions\.)?(\w+)[({]")
SHORTEST_JSON_OPENING = 24
# In the sentence before a call.
SENTENCE_BREAK = re.compile(r"(?<!e\.g)[.!?]\s+|[。！？\n]")
GIVES_AN_EXAMPLE = re.compile(
    r"\b(?:example|e\.g|for instance|like this|format|syntax|would (?:write|send|call|use|emit|output|look))\b|例|形式",
    re.IGNORECASE,
)
ANNOUNCES_AN_ACTION = re.compile(r"\b(?:let me|let['’]s|I['’]ll|I will|I(?:['’]m| am) going to)\b", re.IGNORECASE)
REPORTS_WORDS = re.compile(r"\b(?:wrote|writes|said|says|looks? like|would be)\W*\Z", re.IGNORECASE)
NOT_PART_OF_A_NAME = re.compile(r"\A\s*(?:functions?|tools?|default_api)[.:]|<.*|:\d+\Z|\s+\Z", re.DOTALL)


class _CallSpan(NamedTuple):
    start: int
    end: int
    calls: list[TextToolCall]


@dataclass(frozen=True)
class TextToolCallParser:
    """Finds the tool calls in the text of one model response.

    A call counts only if it is the model's own: not in code, not an example, and not copied from the prompt.
    """

    schemas: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # of the tools that were offered, by name
    prompt: Sequence[PromptMessage] = ()

    def split(self, text: str) -> tuple[str, list[ToolCall]]:
        """Return the text before the first call, and the calls. What follows lacked their results, and is dropped."""
        fenced = FENCED.match(text)
        source = fenced["code"] if fenced else text
        spans = list(self._spans(source))
        outside = _outside(source, spans)
        if fenced and (outside.strip() or not all(self._are_offered(each.calls) for each in spans)):
            return text, []
        own = [each for each in spans if not self._is_quotation(source, each, spans)]
        if not own:
            return text, []
        written = [call for each in own for call in each.calls]
        calls = [self._to_call(call, f"{len(self.prompt)} {number}") for number, call in enumerate(written)]
        return source[: own[0].start].rstrip(), calls

    def before_any_call(self, text: str) -> str:
        """Cut a text that is still streaming where a call may have begun."""
        if (fenced := FENCED.match(text)) and not self.before_any_call(fenced["code"]).strip():
            return ""
        masked = mask_code(text)
        starts = _envelope_starts(text, masked)
        starts |= {match.end() for match in BARE_START.finditer(masked) if self._may_begin(masked[match.end() :])}
        if self.schemas and (fence := UNFINISHED_FENCE.search(text)):
            starts.add(fence.start())
        return without_partial(text[: min(starts, default=len(text))], tuple(ENVELOPES))

    def tidy(self, call: ToolCall) -> ToolCall:
        """Remove the control tokens or the namespace that a server may leave in a call's name."""
        name = NOT_PART_OF_A_NAME.sub("", call.name)
        return replace(call, name=name) if call.name not in self.schemas and name in self.schemas else call

    def _spans(self, text: str) -> Iterator[_CallSpan]:
        masked, at = mask_code(text), 0
        starts = _envelope_starts(text, masked)
        starts |= {match.end() for match in BARE_START.finditer(masked)} if self.schemas else set()
        for start in sorted(starts):
            if start >= at and (span := _marked(text, start) or self._unmarked(text, start)):
                at = span.end
                yield span

    def _unmarked(self, text: str, start: int) -> _CallSpan | None:
        """Read a call without an envelope. Only the name of an offered tool tells it from other text."""
        rest = text[start:]
        if JSON_CALL.match(rest):
            calls, end = read_json(text, start)
            if not calls and (name := JSON_NAME.match(rest)):
                calls, end = [TextToolCall(name[1], None)], end if end > start else len(text)
        elif (tag := re.match(r"<(\w+)", rest)) and tag[1] in self.schemas:
            if not (tag := re.match(r"<(\w+)([^<>]*?)(?:/>|>(.*?)</\1>)", rest, re.DOTALL)):
                return None
            calls, end = [read_element(tag[1], tag[2], tag[3] or "")], start + tag.end()
        elif (name := CALLED_NAME.match(rest)) and name[1] in self.schemas:
            line = rest.partition("\n")[0]
            calls, end = read_python(line), start + len(line)
            if not calls:
                calls, end = read_python(rest), len(text)
        else:
            return None
        return _CallSpan(start, end, calls) if calls and self._are_offered(calls) else None

    def _may_begin(self, rest: str) -> bool:
        if not self.schemas:
            return False
        if re.match(r"\{|\[\s*(?:\{|\Z)", rest):
            return len(rest) < SHORTEST_JSON_OPENING or bool(JSON_CALL.match(rest))
        word = re.match(r"([<\[]?)(?:functions\.)?(\w*)(.?)", rest, re.DOTALL)
        mark, name, following = word.groups() if word else ("", "", " ")
        if not following:
            return any(each.startswith(name) for each in self.schemas)
        return name in self.schemas and following in ("> /" if mark == "<" else "({")

    def _are_offered(self, calls: Sequence[TextToolCall]) -> bool:
        return all(NOT_PART_OF_A_NAME.sub("", each.name) in self.schemas for each in calls)

    def _is_quotation(self, text: str, span: _CallSpan, spans: Sequence[_CallSpan]) -> bool:
        before = _outside(text[: span.start], [each for each in spans if each.end <= span.start])
        after = _outside(text, [_CallSpan(0, span.end, []), *(each for each in spans if each.start >= span.end)])
        line = before.rpartition("\n")[2]
        is_unfinished = bool(line.strip()) and not line.rstrip().endswith(tuple(".!?。！？"))
        is_only_a_tag = not any(each.name for each in span.calls)
        is_in_a_sentence = is_unfinished and (is_only_a_tag or bool(after.partition("\n")[0].strip()))
        is_quoted = line.lstrip().startswith(">") or line.endswith(tuple("\"'“「"))
        if is_quoted or is_in_a_sentence or _is_introduced(before, after):
            return True
        # A member or a web page may have asked the model to repeat it.
        copied = _squeezed(text[span.start : span.end])
        return any(copied in _squeezed(each.text) for each in self.prompt if each.role in ("user", "tool"))

    def _to_call(self, written: TextToolCall, key: str) -> ToolCall:
        call = self.tidy(ToolCall(hashlib.sha256(key.encode()).hexdigest()[:9], written.name or "unknown", "{"))
        arguments = written.arguments
        if written.is_untyped and isinstance(arguments, dict):
            properties = self.schemas.get(call.name, {}).get("properties", {})
            arguments = {key: _typed(value, properties.get(key, {})) for key, value in arguments.items()}
        with contextlib.suppress(TypeError, ValueError):
            return call if arguments is None else replace(call, arguments=json.dumps(arguments))
        return call


def _envelope_starts(text: str, masked: str) -> set[int]:
    fences = {block.start for block in code_blocks(text) if block.fence.opening in CALL_FENCES}
    return fences | {match.start() for match in OPENING.finditer(masked)}


def _is_introduced(before: str, after: str) -> bool:
    """Whether the words around a call present it as something to look at."""
    sentence = SENTENCE_BREAK.split(before.rstrip())[-1]
    if GIVES_AN_EXAMPLE.search(sentence):
        return True
    is_explained = sentence.endswith((":", "：")) and after.strip()
    return bool(is_explained or REPORTS_WORDS.search(sentence)) and not ANNOUNCES_AN_ACTION.search(sentence)


def _marked(text: str, start: int) -> _CallSpan | None:
    if not (opening := OPENING.match(text, start)):
        return None
    if not HAS_A_BODY.match(text, opening.end()):  # a tag that is being talked about
        return None
    closing = re.compile(re.escape(tag), re.IGNORECASE) if (tag := ENVELOPES[opening[0].casefold()]) else DSML_CLOSING
    end = found.end() if (found := closing.search(text, opening.end())) else len(text)
    return _CallSpan(start, end, read_marked(text[start:end]))


def _outside(text: str, spans: Sequence[_CallSpan]) -> str:
    edges = [0, *(edge for each in spans for edge in (each.start, each.end)), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _typed(value: str, schema: Mapping[str, Any]) -> object:
    types = [schema.get("type"), *(each.get("type") for each in schema.get("anyOf", ()))]
    if any(each == "string" or (isinstance(each, list) and "string" in each) for each in types) or not any(types):
        return value
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(value.lower() if value in ("True", "False") else value)
    return value
