"""Turns speech into text, on any server that has OpenAI's `/audio/transcriptions`."""

import contextlib
import math
from dataclasses import dataclass, field

import orjson

from tools.media.client import MediaApiClient, parsing_response

LONGEST_BILLED = 24 * 60 * 60  # seconds


@dataclass(frozen=True, slots=True)
class AudioRecording:
    """An audio file to transcribe, with its format and length."""

    extension: str  # servers tell the format by it
    seconds: int
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Transcriber:
    """Sends a recording to an OpenAI-style transcription API, and returns its text."""

    client: MediaApiClient
    model: str
    vocabulary: str  # such as the bot's name, which would otherwise be spelt like some commoner word

    async def transcribe(self, recording: AudioRecording) -> tuple[str, int]:
        """Return what was said, and how many seconds it is billed for. Raises `Refusal`."""
        answer = await self.client.request(
            "POST",
            "/audio/transcriptions",
            data={"model": self.model, "response_format": "json", "prompt": self.vocabulary},
            files={"file": (f"recording.{recording.extension}", recording.data)},
        )
        with parsing_response():
            transcript, seconds = orjson.loads(answer), recording.seconds
            with contextlib.suppress(KeyError, TypeError):  # a file's header may understate its length
                seconds = min(max(math.ceil(transcript["usage"]["seconds"]), seconds), LONGEST_BILLED)
            return str(transcript["text"].strip()), seconds
