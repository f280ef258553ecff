"""Makes speech with ElevenLabs' text to speech, and with its voice design."""

import base64
from dataclasses import dataclass
from urllib.parse import quote

import orjson

from tools.media.client import MediaApiClient, parsing_response
from tools.voice.backend import VoiceFeature

BASE_URL = "https://api.elevenlabs.io/v1"
DEFAULT_MODEL = "eleven_v3"
FORMAT = {"output_format": "opus_48000_64"}


def default_supports(model: str) -> frozenset[VoiceFeature]:
    """Return a model's features. Those before v3 read cues out, so they take no script markup."""
    return frozenset(VoiceFeature if model.startswith(("eleven_v3", "eleven_v4")) else {VoiceFeature.VOICE_DESIGN})


@dataclass(frozen=True)
class ElevenLabsVoiceBackend:
    """A `VoiceBackend` for ElevenLabs, which speaks in a chosen voice or in one designed from a description."""

    client: MediaApiClient
    model: str
    voice: str
    supports: frozenset[VoiceFeature]
    shortest_designed_script = 100

    async def speak(self, script: str, design: str) -> bytes:
        if design:
            return await self._preview(script, design)
        path = f"/text-to-speech/{quote(self.voice, safe='')}"
        return await self.client.request("POST", path, params=FORMAT, json={"text": script, "model_id": self.model})

    async def _preview(self, script: str, design: str) -> bytes:
        """Speak the script as a new voice's sample. The voice is not saved, so it takes none of the account's slots."""
        model = "eleven_ttv_v3" if VoiceFeature.SCRIPT_MARKUP in self.supports else "eleven_multilingual_ttv_v2"
        fields = {"voice_description": design, "text": script, "model_id": model}
        answer = await self.client.request("POST", "/text-to-voice/design", params=FORMAT, json=fields)
        with parsing_response():
            return base64.b64decode(orjson.loads(answer)["previews"][0]["audio_base_64"])
