"""Makes videos with Veo, through the Gemini API."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx
import orjson

from locales import SetupError
from tools.images.backend import ImageSize
from tools.media.client import MediaApiClient, error_from_status, error_text, log_failure, parsing_response
from tools.video.backend import FinishedVideo, VideoFailure, VideoFeature, VideoRequest

BASE_URL = "https://generativelanguage.googleapis.com/v1beta"
DEFAULT_MODEL = "veo-3.1-fast-generate-001"
DURATIONS = (4, 6, 8)
SIZES = {"landscape": ImageSize(1280, 720), "portrait": ImageSize(720, 1280)}  # the ones that the catalogue prices
FILE_ID = re.compile(r"/files/([\w-]+)")
CONTENT_RULES = re.compile(r"guidelines|polic(y|ies)|safety|responsible ai", re.IGNORECASE)


@dataclass(frozen=True)
class VeoBackend:
    """A `VideoBackend` for Veo's long-running operations."""

    client: MediaApiClient
    model: str
    durations: tuple[int, ...]

    @property
    def supports(self) -> frozenset[VideoFeature]:
        return frozenset(VideoFeature) - ({VideoFeature.NEGATIVE_PROMPT} if "-lite-" in self.model else set())

    @property
    def sizes(self) -> Mapping[str, ImageSize]:
        return SIZES

    async def start(self, request: VideoRequest) -> str:
        instance: dict[str, object] = {"prompt": request.prompt}
        if request.first_frame:
            encoded = base64.b64encode(request.first_frame).decode()
            instance["image"] = {"bytesBase64Encoded": encoded, "mimeType": "image/png"}
        aspect_ratio = "9:16" if request.size.shape == "portrait" else "16:9"
        parameters = {"aspectRatio": aspect_ratio, "durationSeconds": request.seconds, "resolution": "720p"}
        if request.negative_prompt:
            parameters["negativePrompt"] = request.negative_prompt
        body = {"instances": [instance], "parameters": parameters}
        answer = await self.client.request("POST", f"/models/{self.model}:predictLongRunning", json=body)
        with parsing_response():
            return str(orjson.loads(answer)["name"])

    async def poll(self, operation: str) -> FinishedVideo | VideoFailure | None:
        status, body = await self.client.exchange("GET", f"/{operation}")
        if status == httpx.codes.NOT_FOUND:
            return VideoFailure.FORGOTTEN
        if status != httpx.codes.OK:
            raise error_from_status(status, body)
        with parsing_response():
            state = orjson.loads(body)
            return _outcome(state) if state.get("done") else None

    async def cancel(self, operation: str) -> None:
        """Do nothing: the Gemini API cannot stop a video."""

    async def check(self) -> None:
        status, body = await self.client.exchange("GET", f"/models/{self.model}")
        if status not in (httpx.codes.OK, httpx.codes.NOT_FOUND):
            raise error_from_status(status, body)
        if b"predictLongRunning" not in body:
            raise SetupError("media.doctor.not_listed", model=self.model, prefix="VIDEO")


def _outcome(state: Any) -> FinishedVideo | VideoFailure:
    if error := state.get("error"):
        log_failure("broken", said := error_text(error))
        return VideoFailure.FILTERED if CONTENT_RULES.search(said) else VideoFailure.FAILED
    response = state["response"]["generateVideoResponse"]
    if not (samples := response.get("generatedSamples")):
        log_failure("content", response.get("raiMediaFilteredReasons"))
        return VideoFailure.FILTERED
    # Only the id is taken from the address, so that no answer can send the key to another host.
    return FinishedVideo(f"/files/{FILE_ID.findall(samples[0]['video']['uri'])[0]}:download?alt=media")
