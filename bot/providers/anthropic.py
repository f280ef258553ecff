"""Encodes requests for Anthropic's Messages API."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bot.core.prompt import PromptMessage
from bot.providers.anthropic_stream import BLOCKS, AnthropicStreamDecoder
from bot.providers.dialect import ApiDialect, Json
from bot.providers.model import ModelRequest, OnText
from bot.providers.tool_specs import portable_tools

VERSION = "2023-06-01"
CACHED = {"cache_control": {"type": "ephemeral"}}
SMALLEST_THINKING_BUDGET = 1024
MAX_TEMPERATURE = 1.0
THINKING_TYPES = {"none": "disabled", "minimal": "between_tools"}  # for the efforts that are no level of its own


class AnthropicDialect(ApiDialect):
    """Encodes requests for Anthropic's Messages API, with its thinking modes and prompt caching."""

    list_path = "models?limit=1000"
    optional_parameters = (
        ("temperature", re.compile(r"temperature")),
        ("top_p", re.compile(r"top_p")),
        ("top_k", re.compile(r"top_k")),
    )
    effort_refusal = re.compile(r"thinking\.\w+|not support.*thinking|thinking.*not support|output_config|effort", re.I)

    def headers(self, key: str) -> Mapping[str, str]:
        return {"x-api-key": key, "anthropic-version": VERSION}

    def encode(self, request: ModelRequest) -> tuple[str, Json]:
        opening = list(itertools.takewhile(lambda message: message.role == "system", request.messages))
        system = [block for message in opening for block in _blocks(message)]
        messages = _encode_messages(request.messages[len(opening) :])
        if request.caches_prompt:
            _mark_for_caching(system, messages)
        thinking = self._thinking(request)
        thinks = bool(thinking) and thinking["thinking"]["type"] != "disabled"
        temperature = None if thinks or request.temperature is None else min(request.temperature, MAX_TEMPERATURE)
        optional = {"system": system or None, "temperature": temperature, **thinking, **_encode_tools(request)}
        if not thinks and self.info.takes_temperature is not False:  # and it takes only one of temperature and top_p
            optional["top_k"] = request.samplers.get("top_k")
            optional["top_p"] = request.samplers.get("top_p") if temperature is None else None
        body = {"model": self.model, "stream": True, "max_tokens": self._reply_tokens(request), "messages": messages}
        return "messages", body | self._accepted(optional)

    def _thinking(self, request: ModelRequest) -> Json:
        if not (effort := self._effort(request)):
            return {}
        if self.info.reasoning != "budget":
            if effort in THINKING_TYPES:
                return {"thinking": {"type": THINKING_TYPES[effort]}}
            return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": effort}}
        budget = self._thinking_budget(request, effort)
        # Thinking on a budget cannot begin in the middle of a turn that another model has begun.
        is_inherited = any(message.tool_calls and BLOCKS not in message.opaque for message in request.messages)
        if budget >= SMALLEST_THINKING_BUDGET and not is_inherited:
            return {"thinking": {"type": "enabled", "budget_tokens": budget}}
        return {}

    def decoder(self, on_text: OnText) -> AnthropicStreamDecoder:
        return AnthropicStreamDecoder(on_text)

    def read_list(self, document: Any) -> Iterator[tuple[object, Json]]:
        for entry in document["data"]:
            sizes = {"context_tokens": entry.get("max_input_tokens"), "reply_tokens": entry.get("max_tokens")}
            yield entry["id"], sizes | _listed_thinking(entry)


def _listed_thinking(entry: Json) -> Json:
    kinds = ((entry.get("capabilities") or {}).get("thinking") or {}).get("types") or {}
    taken = {name for name, kind in kinds.items() if kind and kind.get("supported")}
    return {"reasoning": "effort" if "adaptive" in taken else "budget" if "enabled" in taken else None}


def _encode_tools(request: ModelRequest) -> Json:
    tools = [
        {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
        for spec in portable_tools(request.tools)
    ]
    called = dict.fromkeys(call.name for message in request.messages for call in message.tool_calls)
    if tools or not called:
        # Thinking is bound to the tools that came before it, so they stay even when they may not be called.
        return {"tools": tools or None, "tool_choice": {"type": "none"} if tools and request.forbids_calls else None}
    # A conversation that holds calls has to declare tools, even if none fit any more.
    declared = [{"name": name, "input_schema": {"type": "object"}} for name in called]
    return {"tools": declared, "tool_choice": {"type": "none"}}


def _encode_messages(messages: Sequence[PromptMessage]) -> list[Json]:
    """Encode messages with alternating roles, so all the tool results of a round become one user message."""
    blocks = (
        ("assistant" if each.role == "assistant" else "user", block) for each in messages for block in _blocks(each)
    )
    runs = itertools.groupby(blocks, key=lambda pair: pair[0])
    return [{"role": role, "content": [block for _, block in run]} for role, run in runs]


def _blocks(message: PromptMessage) -> list[Json]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.answers_call, "content": message.text}]
    calls = {
        call.id: {"type": "tool_use", "id": call.id, "name": call.name, "input": call.parsed_arguments}
        for call in message.tool_calls
    }
    if written := message.opaque.get(BLOCKS):  # thinking goes back unchanged, and in its place
        said = (block for block in written if block["type"] != "text" or block["text"].strip())
        kept = (calls.get(block["id"]) if block["type"] == "tool_use" else dict(block) for block in said)
        return [block for block in kept if block]
    images = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}}
        for image in message.images
    ]
    return [*images, *([{"type": "text", "text": message.text}] if message.text.strip() else []), *calls.values()]


def _mark_for_caching(system: list[Json], messages: list[Json]) -> None:
    """Mark the prefixes that later requests will repeat: the system prompt, the history, and this turn's calls."""
    replies = [each["content"] for each in messages if each["role"] == "assistant"]
    ends = [*system[-1:], *[blocks[-1] for blocks in replies if blocks[-1]["type"] == "text"][-1:]]
    if messages and (last := messages[-1]["content"][-1])["type"] == "tool_result":
        ends.append(last)
    for block in ends:
        block.update(CACHED)
