"""Encodes requests for the chat-completions API of OpenRouter, DeepSeek, Groq, Mistral, llama.cpp, vLLM and others."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from bot.core.prompt import PromptMessage
from bot.providers.catalogue import Effort, ModelInfo
from bot.providers.dialect import ApiDialect, Json
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import ModelRequest, OnText
from bot.providers.openai_stream import DETAILS, REASONING, ChatCompletionsStreamDecoder
from bot.providers.tool_specs import portable_tools
from tools.tool import ToolSpec

CONTEXT_FIELDS = ("context_length", "context_window", "max_context_length", "max_model_len")
PRICE_FIELDS = {  # OpenRouter's, for one token
    "input_price": "prompt",
    "cached_price": "input_cache_read",
    "cache_write_price": "input_cache_write",
    "output_price": "completion",
}
SAMPLERS = ("top_p", "top_k", "top_a", "min_p", "frequency_penalty", "presence_penalty", "repetition_penalty", "seed")
NO_TOOLS = re.compile(r"not support (tool|function)|support tool use|tool choice requires|tools param requires", re.I)
NO_TEMPERATURE = re.compile(r"(unsupported|not support).*temperature|temperature.*(not support|deprecated)", re.I)
NO_EFFORT = re.compile(
    r"effort|not support thinking|reasoning is mandatory|value: '(none|minimal|low|medium|high)'", re.I
)
WANTS_REASONING = re.compile(r"reasoning_content.*must be passed back|missing.*reasoning_content", re.I)
WANTS_RESPONSES = re.compile(r"v1/responses|responses API", re.I)
# The value of each `thinking_switch` that turns thinking off.
THINKING_OFF = {
    "thinking": {"type": "disabled"},
    "reasoning": {"enabled": False},
    "chat_template_kwargs": {"enable_thinking": False},
}
# Most lists give nothing but names.
KINDS_BY_NAME = {"embedding": re.compile(r"embed"), "image": re.compile(r"^(gpt-image|chatgpt-image|dall-e)")}
NOT_FOR_CHAT = re.compile(r"\b(whisper|tts|transcribe|realtime|audio|moderation|sora|davinci|babbage|ocr|rerank)\b")


class ChatCompletionsDialect(ApiDialect):
    """Encodes requests for `/chat/completions`, and adapts to what each compatible server refuses."""

    list_path = "models"
    optional_parameters = (
        ("max_tokens", re.compile(r"max_completion_tokens")),
        ("stream_options", re.compile(r"stream_options")),
        ("temperature", NO_TEMPERATURE),
        *((name, re.compile(rf"\b{name.replace('_', '_?')}\b", re.I)) for name in SAMPLERS),
        *((name, re.compile(rf"\b{name}\b(?![_ ]effort)", re.I)) for name in THINKING_OFF),
        ("tools", NO_TOOLS),
    )
    effort_refusal = NO_EFFORT

    def __init__(self, model: str, info: ModelInfo) -> None:
        super().__init__(model, info)
        self._wants_reasoning = bool(info.needs_reasoning_back)
        self._reasons_with_tools = True
        if info.takes_max_tokens is False:
            self._refused.add("max_tokens")

    def encode(self, request: ModelRequest) -> tuple[str, Json]:
        # Many servers ignore `tool_choice`, so the tools stay only if signed reasoning is bound to them.
        is_bound = any(DETAILS in message.opaque for message in request.messages)
        may_offer = self.calls_tools and (not request.forbids_calls or is_bound)
        tools = list(map(encode_tool, portable_tools(request.tools if may_offer else ())))
        optional = {
            "stream_options": {"include_usage": True},
            "max_tokens" if self._takes("max_tokens") else "max_completion_tokens": self._reply_tokens(request),
            "temperature": request.temperature,
            **request.samplers,
            **self._thinking(request),
            "tools": tools or None,
            "tool_choice": "none" if tools and request.forbids_calls else None,
        }
        messages = [_encode_message(each) for each in request.messages]
        for message in filter(_lacks_reasoning, messages) if self._wants_reasoning else ():
            message[REASONING] = ""  # another model wrote it, or its reasoning has been deleted
        body = {"model": self.model, "stream": True, "messages": messages}
        return "chat/completions", body | self._accepted(optional)

    def decoder(self, on_text: OnText) -> ChatCompletionsStreamDecoder:
        return ChatCompletionsStreamDecoder(on_text)

    def read_list(self, document: Any) -> Iterator[tuple[object, Json]]:
        return read_model_list(document)

    def adapt(self, error: ModelError, request: ModelRequest) -> bool:
        if error.kind is ModelErrorKind.REJECTED and WANTS_REASONING.search(error.detail):
            was_known, self._wants_reasoning = self._wants_reasoning, True
            return not was_known and any(_lacks_reasoning(_encode_message(each)) for each in request.messages)
        if WANTS_RESPONSES.search(error.detail) and request.tools and self.calls_tools:
            # One of OpenAI's models behind a gateway that lacks that API: first do without reasoning, then tools.
            if not self._reasons_with_tools:
                self._refused.add("tools")
            self._reasons_with_tools = False
            return True
        return super().adapt(error, request)

    def _effort(self, request: ModelRequest) -> Effort | None:
        if request.tools and self.calls_tools and not self._reasons_with_tools and "none" not in self._refused_efforts:
            return "none"
        return super()._effort(request)

    def _thinking(self, request: ModelRequest) -> Json:
        effort, switch = self._effort(request), self.info.thinking_switch
        if effort == "none" and switch and self._takes(switch):
            return {switch: THINKING_OFF[switch]}
        return {"reasoning_effort": effort}


def read_model_list(document: Any) -> Iterator[tuple[object, Json]]:
    for entry in document["data"]:
        if not NOT_FOR_CHAT.search(name := str(entry["id"])):
            kind = next((kind for kind, names in KINDS_BY_NAME.items() if names.search(name)), None)
            yield entry["id"], _listed_info(entry) | {"kind": kind}


def _listed_info(entry: Json) -> Json:
    """Read a model's size, abilities and prices. OpenRouter, Groq, Mistral and vLLM each use their own fields."""
    capabilities = entry["capabilities"] if isinstance(entry.get("capabilities"), dict) else {}
    fields = {
        "context_tokens": next(filter(None, map(entry.get, CONTEXT_FIELDS)), None),
        "calls_tools": capabilities.get("function_calling"),
        "sees_images": capabilities.get("vision"),
        "retires_on": str(entry.get("expiration_date") or entry.get("deprecation") or "")[:10] or None,
    }
    if taken := entry.get("supported_parameters"):
        fields |= {"calls_tools": "tools" in taken, "takes_temperature": "temperature" in taken}
    if modalities := (entry.get("architecture") or {}).get("input_modalities"):
        fields["sees_images"] = "image" in modalities
    for ours, theirs in PRICE_FIELDS.items():
        with contextlib.suppress(KeyError, TypeError, ValueError):
            fields[ours] = round(float(entry["pricing"][theirs]) * 1_000_000, 6)
    return fields


def _lacks_reasoning(message: Json) -> bool:
    return message["role"] == "assistant" and REASONING not in message


def encode_tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def _encode_message(message: PromptMessage) -> Json:
    encoded = {**message.opaque, "role": message.role, "content": message.text}
    if message.images:
        images = [{"type": "image_url", "image_url": {"url": image.data_url}} for image in message.images]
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
