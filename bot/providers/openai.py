"""The chat-completions API: OpenAI, OpenRouter, Ollama, llama.cpp, vLLM, DeepSeek, Groq, Mistral and the like."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from bot.core.prompt import PromptMessage
from bot.providers.errors import Fault, ModelError
from bot.providers.model import ModelRequest, OnText
from bot.providers.openai_stream import REASONING, ChatCompletionDecoder
from bot.providers.provider import Provider
from bot.providers.streaming import Endpoint, Json, Patience, StreamingModel
from bot.providers.tool_specs import acceptable
from tools.tool import ToolSpec

CONTEXT_FIELDS = ("context_length", "context_window", "max_context_length", "max_model_len")
PRICE_FIELDS = {  # OpenRouter's, for one token
    "input_price": "prompt",
    "cached_price": "input_cache_read",
    "cache_write_price": "input_cache_write",
    "output_price": "completion",
}
SAMPLERS = ("top_p", "top_k", "top_a", "min_p", "frequency_penalty", "presence_penalty", "repetition_penalty", "seed")
NO_TOOLS = r"not support (tool|function)|support tool use|tool choice requires|tools param requires"
NO_TEMPERATURE = r"(unsupported|not support).*temperature|temperature.*(not support|deprecated)"
WANTS_REASONING = re.compile(r"reasoning_content.*must be passed back|missing.*reasoning_content", re.I)


class OpenAIModel(StreamingModel):
    list_path = "models"
    dispensable = (
        ("max_tokens", re.compile(r"max_completion_tokens")),
        ("stream_options", re.compile(r"stream_options")),
        ("reasoning_effort", re.compile(r"reasoning[_ ]?effort|not support thinking", re.I)),
        ("temperature", re.compile(NO_TEMPERATURE, re.I)),
        *((name, re.compile(rf"\b{name.replace('_', '_?')}\b", re.I)) for name in SAMPLERS),
        ("tools", re.compile(NO_TOOLS, re.I)),
    )

    def __init__(self, http: httpx.AsyncClient, endpoint: Endpoint, patience: Patience) -> None:
        super().__init__(http, endpoint, patience)
        self._wants_reasoning = bool(self.info.needs_reasoning_back)
        if self.info.takes_max_tokens is False:
            self._refused.add("max_tokens")

    def _headers(self) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {self._endpoint.api_key}"} if self._endpoint.api_key else {}

    def _encode(self, request: ModelRequest) -> tuple[str, Json]:
        optional = {
            "stream_options": {"include_usage": True},
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": self._room(request),
            "temperature": request.temperature,
            **request.samplers,
            "reasoning_effort": None if self.info.reasoning == "none" else request.effort,
            "tools": [_encode_tool(spec) for spec in acceptable(request.tools)] or None,
        }
        messages = [_encode_message(each) for each in request.messages]
        for message in filter(_lacks_reasoning, messages) if self._wants_reasoning else ():
            message[REASONING] = ""  # another model wrote it, or its reasoning has been deleted
        return "chat/completions", {"model": self.name, "stream": True, "messages": messages} | self._accepted(optional)

    def _decoder(self, on_text: OnText) -> ChatCompletionDecoder:
        return ChatCompletionDecoder(on_text)

    def _adapt(self, error: ModelError, body: Json) -> bool:
        if error.fault is Fault.REJECTED and WANTS_REASONING.search(error.detail):
            self._wants_reasoning = True
            return any(map(_lacks_reasoning, body["messages"]))
        return super()._adapt(error, body)

    def _read_list(self, document: Any) -> Iterator[tuple[object, Json]]:
        for entry in document["data"]:
            yield entry["id"], _listed_facts(entry)


def _listed_facts(entry: Json) -> Json:
    """OpenRouter, Groq, Mistral and vLLM each tell some, in words of their own."""
    able = entry["capabilities"] if isinstance(entry.get("capabilities"), dict) else {}
    facts = {
        "context_tokens": next(filter(None, map(entry.get, CONTEXT_FIELDS)), None),
        "calls_tools": able.get("function_calling"),
        "sees_images": able.get("vision"),
        "retires_on": str(entry.get("expiration_date") or entry.get("deprecation") or "")[:10] or None,
    }
    if taken := entry.get("supported_parameters"):
        facts |= {"calls_tools": "tools" in taken, "takes_temperature": "temperature" in taken}
    if modalities := (entry.get("architecture") or {}).get("input_modalities"):
        facts["sees_images"] = "image" in modalities
    for ours, theirs in PRICE_FIELDS.items():
        with contextlib.suppress(KeyError, TypeError, ValueError):
            facts[ours] = round(float(entry["pricing"][theirs]) * 1_000_000, 6)
    return facts


def _lacks_reasoning(message: Json) -> bool:
    return message["role"] == "assistant" and REASONING not in message


def _encode_tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def _encode_message(message: PromptMessage) -> Json:
    encoded = {**message.opaque, "role": message.role, "content": message.text}
    if message.images:
        urls = (f"data:{image.media_type};base64,{image.base64}" for image in message.images)
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        encoded["content"] = [{"type": "text", "text": message.text}, *images] if message.text else images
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


PROVIDERS = (
    Provider("openai", OpenAIModel, "https://api.openai.com/v1"),
    Provider("openrouter", OpenAIModel, "https://openrouter.ai/api/v1"),
    Provider("deepseek", OpenAIModel, "https://api.deepseek.com/v1"),
    Provider("groq", OpenAIModel, "https://api.groq.com/openai/v1"),
    Provider("mistral", OpenAIModel, "https://api.mistral.ai/v1"),
    Provider("xai", OpenAIModel, "https://api.x.ai/v1"),
    Provider("cerebras", OpenAIModel, "https://api.cerebras.ai/v1"),
    Provider("together", OpenAIModel, "https://api.together.ai/v1"),
    Provider("fireworks", OpenAIModel, "https://api.fireworks.ai/inference/v1"),
    Provider("ollama", OpenAIModel, "http://localhost:11434/v1", is_hosted=False),
    Provider("lmstudio", OpenAIModel, "http://localhost:1234/v1", is_hosted=False),
)
