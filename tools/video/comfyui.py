"""Makes videos with a workflow on a ComfyUI server."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from tools.images.backend import ImageSize
from tools.media.client import MediaApiClient, error_text, log_failure, parsing_response
from tools.media.comfyui import ComfyUIServer
from tools.media.workflow import ComfyUIWorkflow, WorkflowFormat
from tools.video.backend import FinishedVideo, VideoFailure, VideoFeature, VideoRequest

DEFAULT_SIZES = (ImageSize(832, 480), ImageSize(480, 832))
OUTPUT_LISTS = ("images", "gifs")  # of the core's SaveVideo, and of VideoHelperSuite's Video Combine
WORKFLOW_FORMAT = WorkflowFormat(
    "VIDEO_WORKFLOW",
    needed={VideoFeature.TXT2VID: frozenset({"prompt"}), VideoFeature.IMG2VID: frozenset({"prompt", "image"})},
    optional=frozenset({"negative_prompt", "model", "seed", "width", "height", "seconds"}),
)


@dataclass(frozen=True)
class ComfyUIVideoBackend:
    """A `VideoBackend` that queues the operator's workflow, and takes the MP4 file that it saves."""

    client: MediaApiClient
    model: str
    sizes: Mapping[str, ImageSize]
    durations: tuple[int, ...]
    workflow: ComfyUIWorkflow[VideoFeature]

    @property
    def supports(self) -> frozenset[VideoFeature]:
        negative = [VideoFeature.NEGATIVE_PROMPT] if self.workflow.uses("negative_prompt") else []
        return frozenset([*self.workflow.graphs, *negative])

    async def start(self, request: VideoRequest) -> str:
        server, mode = ComfyUIServer(self.client), VideoFeature.TXT2VID
        values = {"prompt": request.prompt, "negative_prompt": request.negative_prompt, "seconds": request.seconds}
        if request.first_frame:
            mode, values["image"] = VideoFeature.IMG2VID, await server.upload(request.first_frame)
        return await server.queue(self.workflow.graphs[mode], {**values, **request.size._asdict(), "model": self.model})

    async def poll(self, operation: str) -> FinishedVideo | VideoFailure | None:
        server = ComfyUIServer(self.client)
        if await server.is_queued(operation):  # asked first, since a job may move to the history between the two
            return None
        if (outcome := await server.outcome(operation)) is None:
            return VideoFailure.FORGOTTEN
        with parsing_response():
            return _saved_video(outcome)

    async def cancel(self, operation: str) -> None:
        await ComfyUIServer(self.client).cancel(operation)

    async def check(self) -> None:
        await ComfyUIServer(self.client).check(self.workflow.graphs.values(), self.model, "VIDEO")


def _saved_video(outcome: Any) -> FinishedVideo | VideoFailure:
    if (status := outcome.get("status") or {}).get("status_str") == "error":
        log_failure("broken", error_text(status))
        return VideoFailure.FAILED
    files = [file for output in outcome["outputs"].values() for name in OUTPUT_LISTS for file in output.get(name, [])]
    if not (videos := [file for file in files if file["filename"].endswith(".mp4") and file["type"] != "input"]):
        log_failure("garbled", "the workflow saved no MP4 file")
        return VideoFailure.UNUSABLE
    video = ([each for each in videos if each["type"] == "output"] or videos)[-1]  # the others are previews
    return FinishedVideo("/view?" + urlencode({key: video[key] for key in ("filename", "subfolder", "type")}))
