"""Reads a stream of Gemini's API."""

import orjson

from bot.core.prompt import ToolCall
from bot.providers.dialect import Json, StreamDecoder, new_call_id
from bot.providers.errors import ModelError, ModelErrorKind, error_from_event
from bot.providers.model import Completion, FinishReason, OnText, TokenUsage

SIGNATURE = "thoughtSignature"
BLOCKED = (
    *("SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "LANGUAGE", "ESCALATION", "MODEL_ARMOR"),
    *("IMAGE_SAFETY", "IMAGE_RECITATION", "IMAGE_PROHIBITED_CONTENT"),
)
FINISHES = {"STOP": FinishReason.COMPLETE, "MAX_TOKENS": FinishReason.LENGTH, "CONTINUATION": FinishReason.LENGTH}
FINISHES |= dict.fromkeys(BLOCKED, FinishReason.FILTERED)
# Any other ending, such as a malformed call, is the server's fault, and another try usually goes well.
ERROR_KINDS = {
    "MISSING_THOUGHT_SIGNATURE": ModelErrorKind.REJECTED,
    "PUP_LIMITED_DISABLED": ModelErrorKind.UNAUTHORISED,
}


class GeminiStreamDecoder(StreamDecoder):
    """Builds a completion from the candidate parts that Gemini streams."""

    def __init__(self, on_text: OnText) -> None:
        super().__init__(on_text)
        self._reasoning: list[str] = []
        self._calls: list[ToolCall] = []
        self._opaque: Json = {}
        self._usage = TokenUsage()

    def completion(self) -> Completion:
        text, reasoning = "".join(self._text), "".join(self._reasoning)
        return Completion(text, reasoning, tuple(self._calls), self._finish, self._usage, self._opaque)

    def _read_chunk(self, chunk: Json) -> bool:
        if error := chunk.get("error"):
            raise error_from_event(error)
        if counts := chunk.get("usageMetadata"):
            output = counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0)
            self._usage = TokenUsage(
                counts.get("promptTokenCount", 0), counts.get("cachedContentTokenCount", 0), output
            )
        if chunk.get("promptFeedback", {}).get("blockReason"):
            self._finish, self.is_complete = FinishReason.FILTERED, True
        candidate = (chunk.get("candidates") or [{}])[0]
        for part in (parts := candidate.get("content", {}).get("parts", ())):
            self._read_part(part)
        if (reason := candidate.get("finishReason")) in FINISHES:
            self._finish, self.is_complete = FINISHES[reason], True
        elif reason and reason != "FINISH_REASON_UNSPECIFIED":
            raise ModelError(ERROR_KINDS.get(reason, ModelErrorKind.SERVER), f"the model finished with {reason}")
        return bool(parts)

    def _read_part(self, part: Json) -> None:
        signed = {SIGNATURE: part[SIGNATURE]} if SIGNATURE in part else {}
        if call := part.get("functionCall"):
            arguments = orjson.dumps(call.get("args") or {}).decode()
            opaque = signed | ({"id": call["id"]} if call.get("id") else {})
            self._calls.append(ToolCall(call.get("id") or new_call_id(), call["name"], arguments, opaque))
            return
        self._opaque |= signed
        if part.get("thought"):
            self._reasoning.append(part.get("text", ""))
        else:
            self._emit_text(part.get("text"))
