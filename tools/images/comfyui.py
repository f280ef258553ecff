"""Makes pictures on a ComfyUI server."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.images.backend import ImageFeature, ImageRequest, ImageSize
from tools.media.client import MediaApiClient, error_text, media_error, parsing_response
from tools.media.comfyui import ComfyUIServer
from tools.media.workflow import ComfyUIWorkflow, WorkflowFormat

DEFAULT_WORKFLOW = Path(__file__).with_name("default_workflow.json")
DEFAULT_SUPPORTS = frozenset({ImageFeature.TXT2IMG, ImageFeature.IMG2IMG, ImageFeature.NEGATIVE_PROMPT})
DEFAULT_SIZES = (ImageSize(1024, 1024), ImageSize(1216, 832), ImageSize(832, 1216))
FIRST_PAUSE, LONGEST_PAUSE = 0.02, 1.0  # seconds between looks at the history
WORKFLOW_FORMAT = WorkflowFormat(
    "IMAGE_WORKFLOW",
    needed={
        ImageFeature.TXT2IMG: frozenset({"prompt"}),
        ImageFeature.IMG2IMG: frozenset({"prompt", "image"}),
        ImageFeature.INPAINT: frozenset({"prompt", "image", "mask"}),
        ImageFeature.OUTPAINT: frozenset({"prompt", "image", "mask"}),
    },
    optional=frozenset({"negative_prompt", "model", "seed", "width", "height"}),
)


def load_workflow(path: Path) -> ComfyUIWorkflow[ImageFeature]:
    graphs = dict(WORKFLOW_FORMAT.load(path).graphs)
    if ImageFeature.INPAINT in graphs:  # outpainting is inpainting on a larger canvas
        graphs.setdefault(ImageFeature.OUTPAINT, graphs[ImageFeature.INPAINT])
    return ComfyUIWorkflow(graphs)


def features_of(workflow: ComfyUIWorkflow[ImageFeature]) -> frozenset[ImageFeature]:
    return frozenset([*workflow.graphs, *([ImageFeature.NEGATIVE_PROMPT] if workflow.uses("negative_prompt") else [])])


@dataclass(frozen=True)
class ComfyUIBackend:
    """An `ImageBackend` that uploads any source picture, queues a graph, waits for it, and fetches the result."""

    client: MediaApiClient
    model: str
    workflow_supports: frozenset[ImageFeature]
    sizes: Mapping[str, ImageSize]
    workflow: ComfyUIWorkflow[ImageFeature]

    async def generate(self, request: ImageRequest) -> bytes:
        server = ComfyUIServer(self.client)
        values = {"prompt": request.prompt, "negative_prompt": request.negative_prompt, "model": self.model}
        if source_image := request.source_image:
            parts = {"image": source_image.picture, "mask": source_image.mask}
            values |= {name: await server.upload(data) for name, data in parts.items() if data}
        job = await server.queue(self.workflow.graphs[request.mode], values | request.size._asdict())
        try:
            outcome = await _wait_for_job(server, job)
        except asyncio.CancelledError:
            await server.cancel(job)
            raise
        with parsing_response():
            location = _image_location(outcome)
        return await self.client.request("GET", "/view", params=location)

    async def check(self) -> str:
        graphs = [graph for mode, graph in self.workflow.graphs.items() if mode in self.workflow_supports]
        await ComfyUIServer(self.client).check(graphs, self.model, "IMAGE")
        return "media.doctor.comfyui"


async def _wait_for_job(server: ComfyUIServer, job: str) -> Any:
    pause = FIRST_PAUSE
    while (outcome := await server.outcome(job)) is None:
        await asyncio.sleep(pause)
        pause = min(pause * 2, LONGEST_PAUSE)
    return outcome


def _image_location(outcome: Any) -> dict[str, str]:
    status = outcome.get("status") or {}
    pictures = [picture for output in outcome["outputs"].values() for picture in output.get("images", [])]
    if status.get("status_str") == "error" or not pictures:
        raise media_error("broken", error_text(status) or "the workflow gave no picture")
    saved = [picture for picture in pictures if picture["type"] == "output"]  # the others are previews
    return {key: (saved or pictures)[-1][key] for key in ("filename", "subfolder", "type")}
