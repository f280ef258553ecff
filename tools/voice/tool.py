"""Defines the tool that sends a voice message, with only the arguments that the back end can honour."""

import re
from collections.abc import Mapping
from typing import Any

from locales import Texts
from tools.chat import Ability, OutgoingFile
from tools.context import BillingRate, TurnContext, UnbilledRefusal
from tools.media.client import media_error
from tools.tool import Tool, ToolSpec
from tools.voice.backend import LONGEST_SCRIPT, VoiceBackend, VoiceFeature

CUE = re.compile(r"\[[^\W\d_][^\[\]\n]{0,40}\] ?")
# Some servers answer in their own format, whichever was asked for.
FORMATS = (
    (re.compile(rb"OggS"), "ogg", "audio/ogg"),
    (re.compile(rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]"), "mp3", "audio/mpeg"),
    (re.compile(rb"RIFF.{4}WAVE", re.DOTALL), "wav", "audio/wav"),
    (re.compile(rb"fLaC"), "flac", "audio/flac"),
)


class GenerateVoiceMessageTool(Tool):
    """The tool `generate_voice_message`, which has a script spoken and posts the audio."""

    is_paid = has_effects = shows_itself = True
    shown_arguments = ("script",)
    seconds = 120

    def __init__(self, backend: VoiceBackend | None, rate: BillingRate, texts: Texts) -> None:
        self._backend, self.rate = backend, rate
        self.spec = ToolSpec("generate_voice_message", texts("media.voice.about"), _parameters(backend, texts))
        self.absence = "media.withheld.no_files" if backend else "tools.withheld.no_back_end"

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        return self.spec if self._backend and Ability.VOICE in turn.chat.abilities else None

    def units(self, arguments: Mapping[str, Any]) -> float:
        return len(arguments["script"])

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        assert self._backend
        script, design = arguments["script"].strip(), arguments.get("voice_description", "")
        words = CUE.sub("", script).strip()
        if VoiceFeature.SCRIPT_MARKUP not in self._backend.supports:  # it would read the cues out
            script = words
        if not script:
            raise UnbilledRefusal("media.voice.nothing_to_say")
        # The call is paid for by now, so the usual voice is better than a refusal.
        is_too_short = design and len(script) < self._backend.shortest_designed_script
        audio = await self._backend.speak(script, "" if is_too_short else design)
        await turn.chat.send_file(as_voice_file(audio), caption=words)  # so that the timeline knows what was said
        return turn.texts("media.voice.done_in_usual_voice" if is_too_short else "media.voice.done")


def _parameters(backend: VoiceBackend | None, texts: Texts) -> dict[str, Any]:
    supports = backend.supports if backend else frozenset()
    about = texts("media.voice.marked_up_script" if VoiceFeature.SCRIPT_MARKUP in supports else "media.voice.script")
    properties = {"script": {"type": "string", "minLength": 1, "maxLength": LONGEST_SCRIPT, "description": about}}
    if backend and VoiceFeature.VOICE_DESIGN in supports:
        about = texts("media.voice.description")
        if length := backend.shortest_designed_script:
            about += " " + texts("media.voice.description_needs", length=length)
        properties["voice_description"] = {"type": "string", "minLength": 20, "maxLength": 1000, "description": about}
    return {"type": "object", "properties": properties, "required": ["script"], "additionalProperties": False}


def as_voice_file(audio: bytes) -> OutgoingFile:
    for signature, extension, media_type in FORMATS:
        if signature.match(audio):
            return OutgoingFile(f"voice-message.{extension}", media_type, audio, is_voice=True)
    raise media_error("garbled", "the answer is not audio")
