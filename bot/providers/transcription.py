"""Speech to text, on any server that has OpenAI's `/audio/transcriptions`."""

from dataclasses import dataclass, field

import orjson

from tools.media.service import Service, reading_an_answer


@dataclass(frozen=True, slots=True)
class Recording:
    extension: str  # servers tell the format by it
    seconds: int
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Transcriber:
    service: Service
    model: str
    vocabulary: str  # such as the bot's name, which would otherwise be spelt like some commoner word

    async def transcribe(self, recording: Recording) -> str:
        """Raises `Refusal`."""
        answer = await self.service.ask(
            "POST",
            "/audio/transcriptions",
            data={"model": self.model, "response_format": "json", "prompt": self.vocabulary},
            files={"file": (f"recording.{recording.extension}", recording.data)},
        )
        with reading_an_answer():
            return str(orjson.loads(answer)["text"].strip())
