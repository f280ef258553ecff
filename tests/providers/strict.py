"""Anthropic, Gemini and DeepSeek on loopback. Each refuses what the real one is documented to refuse."""

import base64
import itertools
import json
import re
from collections import deque
from dataclasses import dataclass

from aiohttp import web

from tests.support.loopback import json_response, start_server
from tests.support.model import Calls, Cut, Refuses

from .wire import DONE, delta, event, finish

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


@dataclass
class Thinks:
    text: str


class Broken(Exception):
    pass


def require(condition, rule):
    if not condition:
        raise Broken(rule)


def alternate(messages):
    require(all(a["role"] != b["role"] for a, b in itertools.pairwise(messages)), "roles must alternate")
    require(messages[0]["role"] == messages[-1]["role"] == "user", "the user begins and ends")


class StrictServer:
    """Scripts are like `FakeModel`'s. A key in `refused_keys` gets that answer, and uses up no script."""

    def __init__(self):
        self.bodies, self.keys, self.violations, self.refused_keys, self.listing = [], [], [], {}, {}
        self.issued, self._scripts = {}, deque()

    def will(self, *steps):
        self._scripts.append(steps)

    @property
    def sent(self):
        return json.dumps(self.bodies[-1])

    async def start(self):
        self.runner, address = await start_server(
            [web.post(self.route, self._answer), web.get("/v1/models", self._list)]
        )
        self.url = f"{address}/v1"

    async def _list(self, _):
        return json_response(self.listing)

    async def _answer(self, http):
        self.bodies.append(body := await http.json())
        self.keys.append(key := http.headers.get(self.key_header, "").removeprefix("Bearer "))
        try:
            self.check(http, body)
        except Broken as rule:
            self.violations.append(str(rule))
            return json_response({"error": {"message": str(rule)}}, 400)
        steps = (
            [self.refused_keys[key]]
            if key in self.refused_keys
            else self._scripts.popleft()
            if self._scripts
            else ["Okay."]
        )
        if isinstance(steps[0], Refuses):
            return json_response({"error": {"message": steps[0].message}}, steps[0].status)
        events = list(self.play([step for step in steps if not isinstance(step, Cut)], len(self.bodies)))
        kept = events[:-2] if isinstance(steps[-1], Cut) else events
        return web.Response(body=b"".join(kept), content_type="text/event-stream")


class Anthropic(StrictServer):
    route, key_header, model = "/v1/messages", "x-api-key", "claude-opus-4-7"

    def check(self, http, body):
        require(http.headers.get("anthropic-version") == "2023-06-01" and body.get("max_tokens"), "version, max_tokens")
        thinking = body.get("thinking", {})
        if body["model"] == self.model:
            require(not {"temperature", "top_p", "top_k", "budget_tokens"} & {*body, *thinking}, "no sampling")
        if "budget_tokens" in thinking:
            require(1024 <= thinking["budget_tokens"] < body["max_tokens"] and "temperature" not in body, "budget")
        require(body.get("temperature", 0) <= 1, "too hot")
        require(json.dumps(body).count("cache_control") <= 4, "four cache breakpoints at most")
        for tool in body.get("tools", ()):
            schema = tool["input_schema"]
            require(NAME.fullmatch(tool["name"]) and schema["type"] == "object" and "anyOf" not in schema, "tool")
        alternate(body["messages"])
        awaited = []
        for message in body["messages"]:
            blocks = message["content"]
            require(message["role"] in ("user", "assistant") and set(message) == {"role", "content"}, "message")
            require([each.get("tool_use_id") for each in blocks[: len(awaited)]] == awaited, "results come first")
            require(sum(each["type"] == "tool_result" for each in blocks) == len(awaited), "orphaned result")
            awaited = [each["id"] for each in blocks if each["type"] == "tool_use"]
            require(all(map(NAME.fullmatch, awaited)) and (not awaited or body.get("tools")), "tool_use")
            require(all(each["text"].strip() for each in blocks if each["type"] == "text"), "empty text")
            thoughts = [each for each in blocks if each["type"] == "thinking"]
            require(thoughts == self.issued.get(next(iter(awaited), None), []), "thinking must come back unchanged")

    def play(self, steps, number):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 30}
        yield event({"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}})
        yield event({"type": "ping"})
        thoughts = []
        for index, step in enumerate(steps):
            match step:
                case Thinks(text):
                    block = {"type": "thinking", "thinking": "", "signature": ""}
                    deltas = [{"thinking": text}, {"signature": f"signed-{number}"}]
                    thoughts.append(block | deltas[0] | deltas[1])
                case Calls(name, arguments):
                    block = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": {}}
                    deltas = [{"partial_json": piece} for piece in json.dumps(arguments)]
                    self.issued[block["id"]] = thoughts
                case _:
                    block, deltas = {"type": "text", "text": ""}, [{"text": step}]
            yield event({"type": "content_block_start", "index": index, "content_block": block})
            yield from (event({"type": "content_block_delta", "index": index, "delta": each}) for each in deltas)
        yield event({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}})
        yield event({"type": "message_stop"})


class Gemini(StrictServer):
    route, key_header, model = "/v1/models/{model}:streamGenerateContent", "x-goog-api-key", "gemini-3.8-flash"

    def check(self, http, body):
        require(dict(http.query) == {"alt": "sse"}, "alt=sse")
        require(set(body) <= {"contents", "systemInstruction", "tools", "generationConfig"}, "unknown field")
        for tool in (each for group in body.get("tools", ()) for each in group["functionDeclarations"]):
            require(re.match(r"[A-Za-z_]", tool["name"]) and "$schema" not in json.dumps(tool), "declaration")
        alternate(body["contents"])
        awaited = []
        for content in body["contents"]:
            require(content["role"] in ("user", "model") and content["parts"], "content")
            results = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
            require([each["name"] for each in results] == awaited, "one response for each call")
            require(all(isinstance(each["response"], dict) for each in results), "a response is an object")
            calls = [part for part in content["parts"] if "functionCall" in part]
            awaited = [part["functionCall"]["name"] for part in calls]
            for first in calls[:1]:
                signature = self.issued.get(json.dumps(first["functionCall"]), "skip_thought_signature_validator")
                require(first.get("thoughtSignature") == signature, "missing a thought_signature")

    def play(self, steps, number):
        signed = {"thoughtSignature": base64.b64encode(b"signed-%d" % number).decode()}
        for step in steps:
            match step:
                case Thinks(text):
                    part = {"text": text, "thought": True}
                case Calls(name, arguments):
                    part, signed = {"functionCall": {"name": name, "args": arguments}} | signed, {}
                    self.issued[json.dumps(part["functionCall"])] = part.get("thoughtSignature")
                case _:
                    part = {"text": step}
            yield event({"candidates": [{"content": {"role": "model", "parts": [part]}}]})
        yield event({"usageMetadata": {"promptTokenCount": 9}})
        yield event({"candidates": [{"finishReason": "STOP"}]})


class DeepSeek(StrictServer):
    route, key_header, model = "/v1/chat/completions", "Authorization", "deepseek-v4-pro"

    def check(self, http, body):
        require(all(NAME.fullmatch(tool["function"]["name"]) for tool in body.get("tools", ())), "tool name")
        awaited = []
        for message in body["messages"]:
            require(set(message) <= {"role", "content", "reasoning_content", "tool_calls", "tool_call_id"}, "field")
            require(isinstance(message["content"], str), "only text")
            require(message.get("tool_call_id") == (awaited.pop(0) if awaited else None), "results follow their calls")
            if message["role"] == "assistant":
                require(message["content"] or message.get("tool_calls"), "an empty turn")
                require("reasoning_content" in message, "The reasoning_content must be passed back to the API")
                awaited = [call["id"] for call in message.get("tool_calls", ())]

    def play(self, steps, number):
        for index, step in enumerate(steps):
            match step:
                case Thinks(text):
                    yield delta(reasoning_content=text)
                case Calls(name, arguments):
                    function = {"name": name, "arguments": json.dumps(arguments)}
                    yield delta(tool_calls=[{"index": index, "id": f"functions.{name}:{index}", "function": function}])
                case _:
                    yield delta(content=step)
        yield finish()
        yield DONE
