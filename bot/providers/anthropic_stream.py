"""Reads a stream of Anthropic's Messages API."""

from bot.core.prompt import ToolCall
from bot.providers.dialect import Json, StreamDecoder
from bot.providers.errors import error_from_event
from bot.providers.model import Completion, FinishReason, OnText, TokenUsage

BLOCKS = "content"  # the key under which a completion's `opaque` has its blocks as they came
FINISHES = {
    "max_tokens": FinishReason.LENGTH,
    "model_context_window_exceeded": FinishReason.LENGTH,
    "refusal": FinishReason.FILTERED,
}
STREAMED_FIELDS = ("text", "thinking", "signature", "partial_json")
STATUS_BY_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
}


class AnthropicStreamDecoder(StreamDecoder):
    """Builds a completion from the content blocks that Anthropic's Messages API streams."""

    def __init__(self, on_text: OnText) -> None:
        super().__init__(on_text)
        self._blocks: dict[int, Json] = {}
        self._counts: Json = {}

    def _read_chunk(self, chunk: Json) -> bool:
        match chunk["type"]:
            case "error":
                raise error_from_event(chunk["error"] | {"status": STATUS_BY_ERROR.get(chunk["error"].get("type"))})
            case "message_start":
                self._count(chunk["message"])
            case "content_block_start":
                self._blocks[chunk["index"]] = chunk["content_block"]
                self._emit_text(chunk["content_block"].get("text"))
            case "content_block_delta":
                self._read_delta(self._blocks[chunk["index"]], chunk["delta"])
            case "message_delta":
                self._count(chunk)
                if reason := chunk["delta"].get("stop_reason"):
                    self._finish, self.is_complete = FINISHES.get(reason, FinishReason.COMPLETE), True
            case "message_stop":
                self.is_complete = True
            case _:  # a ping, the end of a block, or something new
                return False
        return True

    def _read_delta(self, block: Json, delta: Json) -> None:
        for name in STREAMED_FIELDS:
            if name in delta:
                block[name] = (block.get(name) or "") + delta[name]
        self._emit_text(delta.get("text"))

    def _count(self, holder: Json) -> None:
        """Record an event's token counts. They are running totals, so they replace the earlier ones."""
        self._counts |= {name: count for name, count in (holder.get("usage") or {}).items() if isinstance(count, int)}

    def completion(self) -> Completion:
        blocks = list(self._blocks.values())
        calls = tuple(
            ToolCall(block["id"], block["name"], block.get("partial_json") or "{}")
            for block in blocks
            if block["type"] == "tool_use"
        )
        fresh, read, written, output = (
            self._counts.get(f"{name}_tokens", 0)
            for name in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        reasoning = "".join(block.get("thinking", "") for block in blocks)
        usage = TokenUsage(fresh + read + written, read, output, written)
        return Completion("".join(self._text), reasoning, calls, self._finish, usage, {BLOCKS: blocks})
