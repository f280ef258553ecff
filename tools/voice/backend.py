"""Defines the interface of a text-to-speech back end."""

from enum import StrEnum
from typing import Protocol

from tools.media.client import MediaApiClient

LONGEST_SCRIPT = 1000


class VoiceFeature(StrEnum):
    """An optional ability of a text-to-speech back end."""

    SCRIPT_MARKUP = "script_markup"  # it acts cues such as [whispers], and does not read them out
    VOICE_DESIGN = "voice_design"  # it speaks in a voice that is described in words


class VoiceBackend(Protocol):
    """The interface of a service that turns a script into audio."""

    @property
    def client(self) -> MediaApiClient: ...

    @property
    def model(self) -> str: ...

    @property
    def supports(self) -> frozenset[VoiceFeature]: ...

    @property
    def shortest_designed_script(self) -> int:
        """The fewest characters that a designed voice needs. A shorter script is spoken in the usual voice."""

    async def speak(self, script: str, design: str) -> bytes:
        """Return the script as audio. An empty `design` means the usual voice. Raises `Refusal`."""
