"""Makes videos with Veo, on Vertex AI or on a server with the Gemini API's form of it."""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import httpx
import orjson

from locales import SetupError
from tools.images.backend import ImageSize
from tools.media.client import MediaApiClient, error_from_status, error_text, log_failure, parsing_response
from tools.video.backend import FinishedVideo, VideoFailure, VideoFeature, VideoRequest

VERTEX_LOCATION = "us-central1"
VERTEX_URL = f"https://{VERTEX_LOCATION}-aiplatform.googleapis.com"
DEFAULT_MODEL = "veo-3.1-lite-generate-001"
DURATIONS = (4, 6, 8)
SIZES = {"landscape": ImageSize(1280, 720), "portrait": ImageSize(720, 1280)}  # the ones that the catalogue prices
FILE_ID = re.compile(r"/files/([\w-]+)")
CONTENT_RULES = re.compile(r"guidelines|polic(y|ies)|safety|responsible ai", re.IGNORECASE)


@dataclass(frozen=True)
class VeoBackend(ABC):
    """A `VideoBackend` for Veo's long-running operations. A subclass reads them from one of Google's two APIs."""

    client: MediaApiClient
    model: str
    durations: tuple[int, ...]
    fixed_parameters: ClassVar[Mapping[str, object]] = {"resolution": "720p"}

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
        parameters = {"aspectRatio": aspect_ratio, "durationSeconds": request.seconds, **self.fixed_parameters}
        if request.negative_prompt:
            parameters["negativePrompt"] = request.negative_prompt
        body = {"instances": [instance], "parameters": parameters}
        answer = await self.client.request("POST", f"/models/{self.model}:predictLongRunning", json=body)
        with parsing_response():
            return str(orjson.loads(answer)["name"])

    async def poll(self, operation: str) -> bytes | FinishedVideo | VideoFailure | None:
        status, body = await self._fetch_operation(operation)
        if status == httpx.codes.NOT_FOUND:
            return VideoFailure.FORGOTTEN
        if status != httpx.codes.OK:
            raise error_from_status(status, body)
        with parsing_response():
            state = orjson.loads(body)
            if error := state.get("error"):
                log_failure("broken", said := error_text(error))
                return VideoFailure.FILTERED if CONTENT_RULES.search(said) else VideoFailure.FAILED
            return (self._video_in(state["response"]) or VideoFailure.FILTERED) if state.get("done") else None

    async def cancel(self, operation: str) -> None:  # noqa: B027
        """Do nothing: Veo cannot be stopped."""

    @abstractmethod
    async def check(self) -> None: ...

    @abstractmethod
    async def _fetch_operation(self, operation: str) -> tuple[int, bytes]: ...

    @abstractmethod
    def _video_in(self, response: Any) -> bytes | FinishedVideo | None: ...


class VertexVeoBackend(VeoBackend):
    """Veo on Vertex AI, where a finished operation holds the video itself."""

    fixed_parameters: ClassVar = {**VeoBackend.fixed_parameters, "sampleCount": 1, "generateAudio": True}

    async def check(self) -> None:
        """Ask for no video at all, which costs nothing. A key, project and model that work make that the only fault."""
        status, body = await self.client.exchange("POST", f"/models/{self.model}:predictLongRunning", json={})
        if status != httpx.codes.BAD_REQUEST or b"API_KEY_INVALID" in body or b"PROJECT_INVALID" in body:
            raise error_from_status(status, body)

    async def _fetch_operation(self, operation: str) -> tuple[int, bytes]:
        model = operation.rpartition("/operations/")[0].rpartition("/")[2]  # the configured one may have changed
        path = f"/models/{model}:fetchPredictOperation"
        return await self.client.exchange("POST", path, json={"operationName": operation})

    def _video_in(self, response: Any) -> bytes | None:
        return next((base64.b64decode(video["bytesBase64Encoded"]) for video in response.get("videos", ())), None)


class GeminiVeoBackend(VeoBackend):
    """Veo in the Gemini API's form, where a finished operation names a file to download."""

    async def check(self) -> None:
        status, body = await self.client.exchange("GET", f"/models/{self.model}")
        if status not in (httpx.codes.OK, httpx.codes.NOT_FOUND):
            raise error_from_status(status, body)
        if b"predictLongRunning" not in body:
            raise SetupError("media.doctor.not_listed", model=self.model, prefix="VIDEO")

    async def _fetch_operation(self, operation: str) -> tuple[int, bytes]:
        return await self.client.exchange("GET", f"/{operation}")

    def _video_in(self, response: Any) -> FinishedVideo | None:
        if not (samples := response["generateVideoResponse"].get("generatedSamples")):
            return None
        # Only the id is taken from the address, so that no answer can send the key to another host.
        return FinishedVideo(f"/files/{FILE_ID.findall(samples[0]['video']['uri'])[0]}:download?alt=media")
