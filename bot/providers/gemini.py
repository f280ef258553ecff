"""Encodes requests for Google's Gemini API."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from pydantic.alias_generators import to_camel

from bot.core.prompt import PromptMessage, ToolCall
from bot.providers.dialect import ApiDialect, Json
from bot.providers.gemini_stream import SIGNATURE, GeminiStreamDecoder
from bot.providers.model import ModelRequest, OnText
from bot.providers.tool_specs import portable_tools

TOOL_NAME = re.compile(r"[A-Za-z_][\w.:-]{0,127}", re.ASCII)
SAMPLERS = ("top_p", "top_k", "presence_penalty", "frequency_penalty", "seed")
NO_CALLS = {"functionCallingConfig": {"mode": "NONE"}}
NOT_FOR_CHAT = re.compile(r"\b(tts|image|audio|live|banana|lyria|robotics|research|computer)\b")
UNSIGNED = "skip_thought_signature_validator"  # stands in on a call that another model made


class GeminiDialect(ApiDialect):
    """Encodes requests for Gemini's `streamGenerateContent`, with its thinking levels and thought signatures."""

    list_path = "models?pageSize=1000"
    optional_parameters = (
        ("temperature", re.compile(r"temperature", re.I)),
        ("topK", re.compile(r"top_?k", re.I)),
        *((name, re.compile(r"penalty", re.I)) for name in ("presencePenalty", "frequencyPenalty")),
        ("thinkingConfig", re.compile(r"thinking is not (supported|enabled)|include_?thoughts", re.I)),
        ("tools", re.compile(r"function calling is not enabled", re.I)),
    )
    effort_refusal = re.compile(r"thinking|budget", re.I)

    def headers(self, key: str) -> Mapping[str, str]:
        return {"x-goog-api-key": key}

    def encode(self, request: ModelRequest) -> tuple[str, Json]:
        opening = list(itertools.takewhile(lambda message: message.role == "system", request.messages))
        declarations = [
            {"name": spec.name, "description": spec.description, "parametersJsonSchema": spec.parameters}
            for spec in portable_tools(request.tools if self.calls_tools else (), TOOL_NAME)
        ]
        config = {
            "maxOutputTokens": self._reply_tokens(request),
            "temperature": request.temperature,
            **{to_camel(name): request.samplers.get(name) or None for name in SAMPLERS},
            "thinkingConfig": self._thinking(request),
        }
        body = {
            "systemInstruction": {"parts": [{"text": each.text} for each in opening]} if opening else None,
            "contents": _encode_contents(request.messages[len(opening) :]),
            "tools": [{"functionDeclarations": declarations}] if declarations else None,
            "toolConfig": NO_CALLS if declarations and request.forbids_calls else None,
            "generationConfig": self._accepted(config),
        }
        name = quote(self.model.removeprefix("models/"), safe="")
        return f"models/{name}:streamGenerateContent?alt=sse", self._accepted(body)

    def _thinking(self, request: ModelRequest) -> Json | None:
        if not (effort := self._effort(request)):
            return None if self.info.reasoning in (None, "none") else {"includeThoughts": True}
        if effort == "none" or self.info.reasoning == "budget":
            budget = self._thinking_budget(request, effort)
            return {"includeThoughts": bool(budget), "thinkingBudget": budget}
        return {"includeThoughts": True, "thinkingLevel": effort.upper()}

    def _parameters(self, body: Json) -> set[str]:
        return {*body, *body["generationConfig"]}

    def decoder(self, on_text: OnText) -> GeminiStreamDecoder:
        return GeminiStreamDecoder(on_text)

    def read_list(self, document: Any) -> Iterator[tuple[object, Json]]:
        for entry in document["models"]:
            methods = entry.get("supportedGenerationMethods", ())
            fields = {"context_tokens": entry.get("inputTokenLimit"), "reply_tokens": entry.get("outputTokenLimit")}
            if "embedContent" in methods:
                yield entry["name"].removeprefix("models/"), fields | {"kind": "embedding"}
            elif "generateContent" in methods and not NOT_FOR_CHAT.search(entry["name"]):
                yield entry["name"].removeprefix("models/"), fields


def _encode_contents(messages: Sequence[PromptMessage]) -> list[Json]:
    """Encode messages with alternating roles, so all the tool results of a round become one user content."""
    parts: list[tuple[str, Json]] = []
    calls: dict[str | None, ToolCall] = {}
    for message in messages:
        calls |= {call.id: call for call in message.tool_calls}
        if message.role == "tool":
            result = _name_and_id(calls[message.answers_call]) | {"response": {"output": message.text}}
            parts.append(("user", {"functionResponse": result}))
        else:
            parts += [("model" if message.role == "assistant" else "user", part) for part in _parts(message)]
    runs = itertools.groupby(parts, key=lambda pair: pair[0])
    return [{"role": role, "parts": [part for _, part in run]} for role, run in runs]


def _parts(message: PromptMessage) -> Iterator[Json]:
    for image in message.images:
        yield {"inlineData": {"mimeType": image.media_type, "data": image.base64}}
    if message.text:
        yield _signed({"text": message.text}, message.opaque.get(SIGNATURE))
    for position, call in enumerate(message.tool_calls):
        signature = call.opaque.get(SIGNATURE) or (None if position else UNSIGNED)  # only the first has one
        yield _signed({"functionCall": _name_and_id(call) | {"args": call.parsed_arguments}}, signature)


def _name_and_id(call: ToolCall) -> Json:
    """Return a call's name, and its id only if Gemini gave it one."""
    return {"name": call.name} | ({"id": call.opaque["id"]} if "id" in call.opaque else {})


def _signed(part: Json, signature: str | None) -> Json:
    return part | {SIGNATURE: signature} if signature else part
