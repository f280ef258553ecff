"""Makes speech on any server that has OpenAI's `/audio/speech`."""

from dataclasses import dataclass

from tools.media.client import MediaApiClient
from tools.voice.backend import VoiceFeature

DEFAULT_VOICE = "alloy"


def default_supports(model: str) -> frozenset[VoiceFeature]:
    """Return a model's features. `tts-1` takes no instructions, and nothing is known of other servers' models."""
    return frozenset({VoiceFeature.VOICE_DESIGN} if model.startswith("gpt-") else ())


@dataclass(frozen=True)
class OpenAIVoiceBackend:
    """A `VoiceBackend` for OpenAI's speech API, which is sent a voice's description as `instructions`."""

    client: MediaApiClient
    model: str
    voice: str
    supports: frozenset[VoiceFeature]
    shortest_designed_script = 0

    async def speak(self, script: str, design: str) -> bytes:
        fields = {"model": self.model, "input": script, "voice": self.voice, "response_format": "opus"}
        if design:
            fields["instructions"] = design
        return await self.client.request("POST", "/audio/speech", json=fields)
