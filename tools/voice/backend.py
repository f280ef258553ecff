"""What a speech back end can do."""

from enum import StrEnum
from typing import Protocol

from tools.media.client import MediaApiClient

LONGEST_SCRIPT = 1000


class VoiceFeature(StrEnum):
    SCRIPT_MARKUP = "script_markup"  # it acts cues such as [whispers], and does not read them out
    VOICE_DESIGN = "voice_design"  # it speaks in a voice that is described in words


class VoiceBackend(Protocol):
    @property
    def client(self) -> MediaApiClient: ...

    @property
    def model(self) -> str: ...

    @property
    def supports(self) -> frozenset[VoiceFeature]: ...

    @property
    def shortest_designed_script(self) -> int:
        """In characters. A shorter one can be spoken only in the usual voice."""

    async def speak(self, script: str, design: str) -> bytes:
        """An empty `design` means the usual voice. Raises `Refusal`."""
