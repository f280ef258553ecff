"""Talks to OpenAI's Responses API, which is the only one on which its newest models take tools."""

import re
from collections.abc import Iterator
from typing import Any

from bot.core.prompt import PromptMessage, ToolCall
from bot.providers.dialect import ApiDialect, Json, StreamDecoder
from bot.providers.errors import ModelError, error_from_event
from bot.providers.model import Completion, FinishReason, ModelRequest, OnText, TokenUsage
from bot.providers.openai import NO_EFFORT, NO_TEMPERATURE, NO_TOOLS, read_model_list
from bot.providers.tool_specs import portable_tools

ITEMS = "output"  # the key under which a completion's `opaque` has its items as they came
SMALLEST_REPLY = 16
FINISHES = {"max_output_tokens": FinishReason.LENGTH, "content_filter": FinishReason.FILTERED}
STATUS_BY_ERROR = {"rate_limit_exceeded": 429, "model_not_found": 404, "server_error": 500}


class OpenAIResponsesDialect(ApiDialect):
    """Encodes requests for OpenAI's `/responses`, asking it to store nothing."""

    list_path = "models"
    optional_parameters = (
        ("summary", re.compile(r"reasoning[. ]summar")),  # only verified organisations get them
        ("stream", re.compile(r"verified to stream")),
        ("include", re.compile(r"encrypted content is not supported", re.I)),
        ("temperature", NO_TEMPERATURE),
        ("top_p", re.compile(r"\btop_p\b")),
        ("tools", NO_TOOLS),
    )
    effort_refusal = NO_EFFORT

    def encode(self, request: ModelRequest) -> tuple[str, Json]:
        reasons = self.info.reasoning != "none"
        tools = [
            {"type": "function", "name": it.name, "description": it.description, "parameters": it.parameters}
            | {"strict": False}  # by default it would make every optional argument required
            for it in portable_tools(request.tools if self.calls_tools else ())
        ]
        reasoning = self._accepted({"effort": self._effort(request), "summary": "auto" if reasons else None})
        optional = {
            "stream": True,
            "reasoning": reasoning or None,
            "include": ["reasoning.encrypted_content"] if reasons else None,
            "temperature": request.temperature,
            "top_p": request.samplers.get("top_p"),
            "tools": tools or None,
            "tool_choice": "none" if tools and request.forbids_calls else None,
        }
        body = {
            "model": self.model,
            "store": False,
            "input": [item for message in request.messages for item in _items(message)],
            "max_output_tokens": max(self._reply_tokens(request), SMALLEST_REPLY),
        }
        return "responses", body | self._accepted(optional)

    def decoder(self, on_text: OnText) -> "OpenAIResponsesStreamDecoder":
        return OpenAIResponsesStreamDecoder(on_text)

    def read_list(self, document: Any) -> Iterator[tuple[object, Json]]:
        return read_model_list(document)

    def _parameters(self, body: Json) -> set[str]:
        return {*body, *body.get("reasoning", ())}


def _items(message: PromptMessage) -> Iterator[Json]:
    calls = {
        call.id: {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.tool_calls
    }
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.answers_call, "output": message.text}
    elif written := message.opaque.get(ITEMS):  # reasoning goes back unchanged, with the items that followed it
        for item in written:
            if item["type"] != "function_call":
                yield item
            elif call := calls.get(item["call_id"]):
                yield item | call
    elif message.images:
        images = [{"type": "input_image", "image_url": image.data_url, "detail": "auto"} for image in message.images]
        yield {"role": message.role, "content": [{"type": "input_text", "text": message.text}, *images]}
    else:
        # The system prompt is an item too, because some models put `instructions` outside the cached prefix.
        yield from [{"role": message.role, "content": message.text}] if message.text else ()
        yield from calls.values()


class OpenAIResponsesStreamDecoder(StreamDecoder):
    """Builds a completion from the events and output items that OpenAI's `/responses` streams."""

    def __init__(self, on_text: OnText) -> None:
        super().__init__(on_text)
        self._items: list[Json] = []
        self._usage = TokenUsage()
        self._calls: tuple[ToolCall, ...] = ()
        self._reasoning = ""
        self._streaming_index: int | None = None  # the index of the item whose text is arriving

    def completion(self) -> Completion:
        # Nothing is stored at the provider, so it would not know reasoning that came back as a mere id.
        is_whole = all(item.get("encrypted_content") for item in self._items if item["type"] == "reasoning")
        opaque = {ITEMS: self._items} if is_whole else {}
        return Completion("".join(self._text), self._reasoning, self._calls, self._finish, self._usage, opaque)

    def _read_chunk(self, chunk: Json) -> bool:
        match chunk.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self._emit_item_text(chunk.get("output_index", 0), chunk["delta"])
            case "response.output_item.done":
                self._read_item(chunk["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._read_end(chunk["response"])
            case None:  # a response that is not streamed
                self._read_end(chunk)
            case "error":
                raise _failure(chunk.get("error") or chunk)
            case kind:
                return bool(kind.startswith("response.") and kind != "response.in_progress")
        return True

    def _emit_item_text(self, index: int, text: str) -> None:
        if text:
            self._emit_text(text if self._streaming_index in (None, index) else f"\n\n{text}")
            self._streaming_index = index

    def _read_item(self, item: Json) -> None:
        self._items.append({name: value for name, value in item.items() if value is not None})
        if item["type"] == "function_call":
            self._calls += (ToolCall(item["call_id"], item["name"], item["arguments"].strip() or "{}"),)
        elif item["type"] == "reasoning":
            parts = (part["text"] for part in item.get("summary") or item.get("content") or ())
            self._reasoning = "\n\n".join(filter(None, [self._reasoning, *parts]))

    def _read_end(self, response: Json) -> None:
        if response.get("error") or response["status"] == "failed":
            raise _failure(response.get("error") or {"code": "server_error"})
        for item in () if self._items else response.get("output") or ():
            self._read_item(item)
        for index, item in enumerate(() if self.has_text else self._items):
            for part in item["content"] if item["type"] == "message" else ():
                self._emit_item_text(index, part.get("text") or part.get("refusal"))
        if usage := response.get("usage"):
            details = usage.get("input_tokens_details") or {}
            cached, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
            self._usage = TokenUsage(usage["input_tokens"], cached, usage["output_tokens"], written)
        if response["status"] == "incomplete":
            self._finish = FINISHES.get(
                (response.get("incomplete_details") or {}).get("reason", ""), FinishReason.LENGTH
            )
        self.is_complete = True


def _failure(error: Json) -> ModelError:
    code = str(error.get("code"))
    return error_from_event(error | {"status": STATUS_BY_ERROR.get(code, 400 if code.startswith("invalid") else 500)})
