"""The chat-completions API: OpenAI, OpenRouter, Ollama, llama.cpp, vLLM, DeepSeek, Groq, Mistral and the like."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

import httpx
import orjson

from bot.core.prompt import PromptMessage
from bot.providers.errors import Fault, ModelError
from bot.providers.model import ModelRequest, OnText
from bot.providers.openai_stream import ChatCompletionDecoder
from bot.providers.streaming import Endpoint, Patience, StreamingModel, read_body
from tools.tool import ToolSpec

LARGEST_MODEL_LIST = 16 << 20
# Parameters that a request can do without, and how a server words its refusal of each.
DISPENSABLE = {
    "max_tokens": re.compile(r"max_completion_tokens"),
    "stream_options": re.compile(r"stream_options"),
    "temperature": re.compile(r"(unsupported|not support).*temperature|temperature.*(not support|deprecated)", re.I),
    "tools": re.compile(
        r"not support (tool|function)|support tool use|tool choice requires|tools param requires", re.I
    ),
}


class OpenAIModel(StreamingModel):
    def __init__(self, http: httpx.AsyncClient, endpoint: Endpoint, patience: Patience) -> None:
        super().__init__(http, endpoint, patience)
        self._refused: set[str] = set()

    @property
    def calls_tools(self) -> bool:
        return "tools" not in self._refused

    async def check(self) -> None:
        try:
            async with self._exchange("GET", "models") as (response, _):
                body = await read_body(response, LARGEST_MODEL_LIST)
        except ModelError as error:
            if error.fault in (Fault.NOT_FOUND, Fault.REJECTED):
                return  # it is there, but lists no models
            raise
        if body.lstrip().startswith(b"<"):
            raise ModelError(Fault.NOT_FOUND, "the address answers with a web page")
        with contextlib.suppress(orjson.JSONDecodeError, KeyError, TypeError):
            names = [entry["id"] for entry in orjson.loads(body)["data"]]
            # A server with one model answers to any name, and a tag or a variant may follow a colon.
            if len(names) > 1 and not any(self.name.partition(":")[0] in name for name in names):
                raise ModelError(Fault.NOT_FOUND, f"{self.name} is not among {', '.join(names)}")

    def _headers(self) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {self._endpoint.api_key}"} if self._endpoint.api_key else {}

    def _encode(self, request: ModelRequest) -> tuple[str, Mapping[str, Any]]:
        optional = {
            "stream_options": {"include_usage": True},
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "tools": [_encode_tool(spec) for spec in request.tools] or None,
        }
        body = {"model": self.name, "stream": True, "messages": [_encode_message(each) for each in request.messages]}
        wanted = {name: value for name, value in optional.items() if value is not None and name not in self._refused}
        return "chat/completions", body | wanted

    def _decoder(self, on_text: OnText) -> ChatCompletionDecoder:
        return ChatCompletionDecoder(on_text)

    def _adapt(self, error: ModelError, body: Mapping[str, Any]) -> bool:
        if error.fault is Fault.TOO_LONG:
            return False
        refused = {name for name, wording in DISPENSABLE.items() if name in body and wording.search(error.detail)}
        self._refused |= refused
        return bool(refused)


def _encode_tool(spec: ToolSpec) -> dict[str, Any]:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def _encode_message(message: PromptMessage) -> dict[str, Any]:
    encoded = {**message.opaque, "role": message.role, "content": message.text}
    if message.answers_call:
        encoded["tool_call_id"] = message.answers_call
    if message.tool_calls:
        encoded["tool_calls"] = [
            {
                **call.opaque,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.tool_calls
        ]
    return encoded
