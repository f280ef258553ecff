"""Defines the tool that starts a video, with only the arguments that the back end can honour."""

import asyncio
from collections.abc import Mapping
from typing import Any, Protocol

from locales import Refusal, Texts
from tools.chat import Ability
from tools.context import BillingRate, TurnContext
from tools.images.backend import ImageSize
from tools.images.tool import LONGEST_PROMPT, ImageTagSettings
from tools.tool import Tool, ToolSpec
from tools.video.backend import VideoBackend, VideoFeature, VideoRequest


class VideoJobStarter(Protocol):
    """The interface through which the tool hands a video over to a background job."""

    async def start(self, turn: TurnContext, backend: VideoBackend, request: VideoRequest, rate: BillingRate) -> bool:
        """Reserve the price and start the video. False if the turn has started one before. Raises `Refusal`."""


class GenerateVideoTool(Tool):
    """The tool `generate_video`. It returns once the service has taken the request, and a job posts the video."""

    is_paid = has_effects = True

    def __init__(
        self,
        backend: VideoBackend | None,
        jobs: VideoJobStarter,
        tags: ImageTagSettings,
        rate: BillingRate,
        texts: Texts,
    ) -> None:
        self.backend, self._jobs, self._tags, self.rate = backend, jobs, tags, rate
        self.spec = ToolSpec("generate_video", texts("media.video.about"), _parameters(backend, texts))
        self.absence = "media.withheld.no_files" if backend else "tools.withheld.no_back_end"

    @property
    def has_a_backend(self) -> bool:
        return self.backend is not None

    def assemble(self, turn: TurnContext) -> ToolSpec | None:
        return self.spec if self.backend and Ability.FILE in turn.chat.abilities else None

    def units(self, arguments: Mapping[str, Any]) -> float:
        """Return none: the call counts against the allowance, but the seconds are charged to the job."""
        return 0

    async def run(self, turn: TurnContext, arguments: Mapping[str, Any]) -> str:
        assert self.backend
        supports, sizes = self.backend.supports, self.backend.sizes
        size = sizes[arguments.get("shape") or next(iter(sizes))]
        is_animation = arguments.get("animate") or VideoFeature.TXT2VID not in supports
        request = VideoRequest(
            self._tags.prompt(turn, arguments),
            self._tags.negative_prompt(turn, arguments) if VideoFeature.NEGATIVE_PROMPT in supports else "",
            size,
            int(arguments.get("seconds") or self.backend.durations[0]),
            await _first_frame(turn, size) if is_animation else None,
        )
        if not await self._jobs.start(turn, self.backend, request, self.rate):
            return turn.texts("media.video.one_at_a_time")
        return turn.texts("media.video.started")


async def _first_frame(turn: TurnContext, size: ImageSize) -> bytes:
    from tools.images import pixels  # Pillow loads on first use

    if not (sources := await turn.chat.images()):
        raise Refusal("media.image.no_source")
    return (await asyncio.to_thread(pixels.whole, sources[0], size)).picture


def _parameters(backend: VideoBackend | None, texts: Texts) -> dict[str, Any]:
    prompt = {"minLength": 1, "maxLength": LONGEST_PROMPT, "description": texts("media.video.argument.prompt")}
    properties: dict[str, object] = {"prompt": {"type": "string", **prompt}}
    supports = backend.supports if backend else frozenset()
    if VideoFeature.NEGATIVE_PROMPT in supports:
        properties["negative_prompt"] = {"type": "string", "description": texts("media.image.argument.negative_prompt")}
    if {VideoFeature.TXT2VID, VideoFeature.IMG2VID} <= supports:
        properties["animate"] = {"type": "boolean", "description": texts("media.image.argument.edit")}
    if backend and len(backend.sizes) > 1:
        properties["shape"] = {"type": "string", "enum": list(backend.sizes)}
    if backend and len(backend.durations) > 1:  # as text, since not every provider takes a choice of numbers
        about = texts("media.video.argument.seconds", usual=backend.durations[0])
        properties["seconds"] = {"type": "string", "enum": list(map(str, backend.durations)), "description": about}
    return {"type": "object", "properties": properties, "required": ["prompt"], "additionalProperties": False}
