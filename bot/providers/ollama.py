"""Talks to Ollama's own chat API, which unlike its compatible one takes a context size and need not cut a prompt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import orjson

from bot.core.prompt import PromptMessage, ToolCall
from bot.providers.catalogue import ModelInfo
from bot.providers.dialect import ApiDialect, Json, StreamDecoder, new_call_id
from bot.providers.errors import ModelError, error_from_event
from bot.providers.model import Completion, FinishReason, ModelRequest, OnText, TokenUsage
from bot.providers.openai import NO_TOOLS, encode_tool
from bot.providers.tool_specs import portable_tools

THINKING = "thinking"
USUAL_CONTEXT = 16_384  # holds a turn at the default settings
SMALLEST_CONTEXT = 4096
OUT_OF_MEMORY = re.compile(r"requires more system memory|out of memory|unable to allocate", re.I)
SAMPLERS = {name: name for name in ("top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty", "seed")} | {
    "repetition_penalty": "repeat_penalty"
}


def server_root(base_url: str) -> str:
    """Return the address without `/v1` or `/api`. A server's own API is beside its compatible one."""
    return base_url.rstrip("/").removesuffix("/v1").removesuffix("/api")


class OllamaDialect(ApiDialect):
    """Encodes requests for Ollama's `/api/chat`, and chooses the context size to load the model with."""

    list_path = "api/tags"
    optional_parameters = (("think", re.compile(r"not support thinking")), ("tools", NO_TOOLS))
    effort_refusal = re.compile(r"think value")

    def __init__(self, model: str, info: ModelInfo) -> None:
        super().__init__(model, info)
        self._needed_context = USUAL_CONTEXT

    def url(self, base_url: str, path: str) -> str:
        return f"{server_root(base_url)}/{path}"

    def encode(self, request: ModelRequest) -> tuple[str, Json]:
        options = {
            "num_ctx": self._context_for(request),
            "num_predict": self._reply_tokens(request),
            "temperature": request.temperature,
            **{theirs: request.samplers.get(ours) for ours, theirs in SAMPLERS.items()},
        }
        tools = () if request.forbids_calls else request.tools  # it has no way to forbid calls
        optional = {"think": self._think(request), "tools": list(map(encode_tool, portable_tools(tools))) or None}
        body = {
            "model": self.model,
            "messages": list(_encode_messages(request.messages)),
            "options": self._accepted(options),
            "truncate": False,  # refuse a prompt that does not fit, rather than drop its start
            "shift": False,  # and end a reply that fills the context, rather than forget the prompt
        }
        return "api/chat", body | self._accepted(optional)

    def decoder(self, on_text: OnText) -> "OllamaStreamDecoder":
        return OllamaStreamDecoder(on_text)

    def read_list(self, document: Any) -> Iterator[tuple[object, Json]]:
        for entry in document["models"]:
            embeds = re.search(r"embed|bert", f"{entry['name']} {entry.get('details', {}).get('family')}")
            yield entry["name"], {"kind": "embedding" if embeds else "text"}

    def adapt(self, error: ModelError, request: ModelRequest) -> bool:
        if OUT_OF_MEMORY.search(error.detail) and (asked := self._context_for(request)) > SMALLEST_CONTEXT:
            self._token_limit = max(asked // 2, SMALLEST_CONTEXT)
            return True
        return super().adapt(error, request)

    def _context_for(self, request: ModelRequest) -> int:
        """Choose the context size.

        Each change reloads the model, so it only ever doubles, and never for a turn's tool results.
        """
        opening = [message for message in request.messages if message.role != "tool" and not message.tool_calls]
        while self._needed_context < replace(request, messages=opening).estimated_tokens:
            self._needed_context *= 2
        wanted = max(self._needed_context, self.info.loaded_tokens or 0)
        return min(wanted, self.context_tokens or wanted)

    def _think(self, request: ModelRequest) -> str | bool | None:
        """Return the value of `think`. Most models only switch it on and off; those with `efforts` take a level."""
        if not (effort := self._effort(request)):
            return None
        return effort if self.info.efforts and effort != "none" else request.effort != "none"


def _encode_messages(messages: Sequence[PromptMessage]) -> Iterator[Json]:
    names: dict[str | None, str] = {}
    for message in messages:
        names |= {call.id: call.name for call in message.tool_calls}
        optional = {
            THINKING: message.opaque.get(THINKING),
            "images": [image.base64 for image in message.images],
            "tool_calls": [
                {"id": call.id, "function": {"name": call.name, "arguments": call.parsed_arguments}}
                for call in message.tool_calls
            ],
            "tool_name": names.get(message.answers_call),
            "tool_call_id": message.answers_call,
        }
        yield {"role": message.role, "content": message.text} | {name: it for name, it in optional.items() if it}


class OllamaStreamDecoder(StreamDecoder):
    """Builds a completion from the JSON lines that Ollama's `/api/chat` streams."""

    def __init__(self, on_text: OnText) -> None:
        super().__init__(on_text)
        self._reasoning: list[str] = []
        self._calls: list[ToolCall] = []
        self._usage = TokenUsage()

    def completion(self) -> Completion:
        reasoning = "".join(self._reasoning)
        opaque = {THINKING: reasoning} if reasoning else {}
        return Completion("".join(self._text), reasoning, tuple(self._calls), self._finish, self._usage, opaque)

    def _read_chunk(self, chunk: Json) -> bool:
        if error := chunk.get("error"):
            raise error_from_event(error)
        message = chunk.get("message") or {}
        self._reasoning.append(message.get(THINKING) or "")
        self._emit_text(message.get("content"))
        for call in message.get("tool_calls") or ():
            arguments = orjson.dumps(call["function"].get("arguments") or {}).decode()
            self._calls.append(ToolCall(call.get("id") or new_call_id(), call["function"]["name"], arguments))
        if chunk["done"]:
            self._usage = TokenUsage(chunk.get("prompt_eval_count", 0), 0, chunk.get("eval_count", 0))
            self._finish = FinishReason.LENGTH if chunk.get("done_reason") == "length" else FinishReason.COMPLETE
            self.is_complete = True
        return True
