"""Reads a chat-completions stream, in all the variants that compatible servers send."""

from dataclasses import dataclass, field

import orjson

from bot.core.prompt import ToolCall
from bot.providers.dialect import Json, StreamDecoder, new_call_id
from bot.providers.errors import ModelError, ModelErrorKind, error_from_event
from bot.providers.model import Completion, FinishReason, OnText, TokenUsage
from tools.arguments import is_json

REASONING, DETAILS = "reasoning_content", "reasoning_details"
FINISHES = {"length": FinishReason.LENGTH, "model_length": FinishReason.LENGTH, "content_filter": FinishReason.FILTERED}
STREAMED_DETAIL_FIELDS = ("text", "summary")


@dataclass
class _PartialToolCall:
    """A tool call whose fragments are still arriving."""

    index: int | None
    id: str
    name: str = ""
    arguments: str = ""
    opaque: Json = field(default_factory=dict)

    def whole(self) -> ToolCall:
        return ToolCall(self.id or new_call_id(), self.name, self.arguments.strip() or "{}", self.opaque)


class ChatCompletionsStreamDecoder(StreamDecoder):
    """Builds a completion from the deltas that a `/chat/completions` server streams."""

    def __init__(self, on_text: OnText) -> None:
        super().__init__(on_text)
        self._reasoning: list[str] = []
        self._calls: list[_PartialToolCall] = []
        self._opaque: Json = {}
        self._usage = TokenUsage()

    def completion(self) -> Completion:
        calls = tuple(call.whole() for call in self._calls)
        return Completion("".join(self._text), "".join(self._reasoning), calls, self._finish, self._usage, self._opaque)

    def _read_chunk(self, chunk: Json) -> bool:
        if usage := chunk.get("usage"):
            self._usage = _read_usage(usage)
        choice = (chunk.get("choices") or [{}])[0]
        reason = choice.get("finish_reason")
        if error := chunk.get("error") or choice.get("error") or (chunk.get("object") == "error" and chunk):
            raise error_from_event(error)
        if reason in ("error", "insufficient_system_resource"):
            raise ModelError(ModelErrorKind.SERVER, f"the model finished with {reason}")
        if reason or "message" in choice:  # a server that does not stream sends one whole message
            self._finish, self.is_complete = FINISHES.get(reason, FinishReason.COMPLETE), True
        return self._read_delta(choice.get("delta") or choice.get("message") or {})

    def _read_delta(self, delta: Json) -> bool:
        if content := delta.get("content") or delta.get("refusal"):
            self._read_content(content)
        if thought := delta.get(REASONING):
            self._opaque[REASONING] = self._opaque.get(REASONING, "") + thought
        if thought := thought or delta.get("reasoning"):
            self._reasoning.append(thought)
        for detail in (details := delta.get(DETAILS) or ()):
            self._read_reasoning_detail(detail)
        for fragment in (fragments := delta.get("tool_calls") or ()):
            self._read_call_fragment(fragment)
        return bool(content or thought or details or fragments)

    def _read_content(self, content: str | list[Json]) -> None:
        if isinstance(content, str):
            self._emit_text(content)
            return
        for part in content:
            if part.get("type") == "thinking":
                self._reasoning += [piece.get("text", "") for piece in part["thinking"]]
            elif text := part.get("text"):
                self._read_content(text)

    def _read_reasoning_detail(self, detail: Json) -> None:
        details = self._opaque.setdefault(DETAILS, [])
        last = details[-1] if details else {}
        if "data" in detail or any(last.get(key) != detail.get(key) for key in ("type", "index")) or not last:
            details.append(detail)
            return
        for key, value in detail.items():
            if value is not None:
                last[key] = (last.get(key) or "") + value if key in STREAMED_DETAIL_FIELDS else value

    def _read_call_fragment(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        call = self._call_for(fragment.get("index"), fragment.get("id") or "", function.get("name") or "")
        call.name = call.name or function.get("name") or ""
        arguments = function.get("arguments") or ""
        call.arguments += arguments if isinstance(arguments, str) else orjson.dumps(arguments).decode()
        if extra := fragment.get("extra_content"):
            call.opaque["extra_content"] = extra

    def _call_for(self, index: int | None, call_id: str, name: str) -> _PartialToolCall:
        """Find or start the call that a fragment belongs to.

        Servers omit or repeat the index, and some send no id, so neither is trusted alone.
        """
        candidates = [call for call in self._calls if index is None or call.index in (index, None)]
        if call_id:
            candidates = [call for call in candidates if call.id == call_id]
        elif name and candidates and (candidates[-1].name not in ("", name) or is_json(candidates[-1].arguments)):
            candidates = []
        if not candidates:
            self._calls.append(_PartialToolCall(index, call_id))
        return (candidates or self._calls)[-1]


def _read_usage(usage: Json) -> TokenUsage:
    details, prompt = usage.get("prompt_tokens_details") or {}, usage.get("prompt_tokens") or 0
    # xAI and Google count reasoning in the total, but not in `completion_tokens`.
    written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
    return TokenUsage(prompt, details.get("cached_tokens") or 0, written, details.get("cache_write_tokens") or 0)
