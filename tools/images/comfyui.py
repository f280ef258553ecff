"""Makes pictures on a ComfyUI server."""

import asyncio
import contextlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from locales import Refusal, SetupError
from tools.images.backend import ImageFeature, ImageRequest, ImageSize
from tools.images.workflow import PLACEHOLDER, ComfyUIWorkflow
from tools.media.client import MediaApiClient, error_text, media_error, parsing_response

DEFAULT_SUPPORTS = frozenset({ImageFeature.TXT2IMG, ImageFeature.IMG2IMG, ImageFeature.NEGATIVE_PROMPT})
DEFAULT_SIZES = (ImageSize(1024, 1024), ImageSize(1216, 832), ImageSize(832, 1216))
FIRST_PAUSE, LONGEST_PAUSE = 0.02, 1.0  # seconds between looks at the history
CANCEL_SECONDS = 2


@dataclass(frozen=True)
class ComfyUIBackend:
    """An `ImageBackend` that uploads any source picture, queues a graph, waits for it, and fetches the result."""

    client: MediaApiClient
    model: str
    workflow_supports: frozenset[ImageFeature]
    sizes: Mapping[str, ImageSize]
    workflow: ComfyUIWorkflow

    async def generate(self, request: ImageRequest) -> bytes:
        values: dict[str, object] = {
            "prompt": request.prompt,
            "negative_prompt": request.negative_prompt,
            "model": self.model,
            "seed": secrets.randbits(32),  # a graph that it has seen before is answered from its cache
            **request.size._asdict(),
        }
        if source_image := request.source_image:
            parts = {"image": source_image.picture, "mask": source_image.mask}
            values |= {name: await self._upload(data) for name, data in parts.items() if data}
        graph = self.workflow.graphs[request.mode].filled(values)
        with parsing_response():
            job = orjson.loads(await self.client.request("POST", "/prompt", json={"prompt": graph}))["prompt_id"]
            try:
                channel = _image_location(await self._wait_for_job(job))
            except asyncio.CancelledError:
                await self._cancel_job(job)
                raise
        return await self.client.request("GET", "/view", params=channel)

    async def check(self) -> str:
        """Check that the server has each node of the graphs in use, and offers the model where they name it."""
        graphs = (graph for mode, graph in self.workflow.graphs.items() if mode in self.workflow_supports)
        with parsing_response():
            installed = orjson.loads(await self.client.request("GET", "/object_info"))
            for node in (node for graph in graphs for node in graph.nodes.values()):
                if not (declaration := installed.get(node["class_type"])):
                    raise SetupError("media.doctor.no_node", node=node["class_type"])
                for name in _model_inputs(node):
                    offered = _choices(declaration["input"].get("required", {}).get(name))
                    if offered is not None and self.model not in offered:
                        raise SetupError(
                            "media.doctor.no_checkpoint", model=self.model, offered=", ".join(offered) or "-"
                        )
        return "media.doctor.comfyui"

    async def _upload(self, png: bytes) -> str:
        """Upload into the folder that ComfyUI empties when it starts, so that members' pictures do not pile up."""
        files = {"image": (f"kith-{secrets.token_hex(8)}.png", png, "image/png")}
        answer = await self.client.request("POST", "/upload/image", data={"type": "temp"}, files=files)
        with parsing_response():
            return f"{orjson.loads(answer)['name']} [temp]"

    async def _wait_for_job(self, job: str) -> Any:
        """Poll the history, which a job enters only when it has ended, and return the job's entry."""
        pause = FIRST_PAUSE
        while job not in (history := orjson.loads(await self.client.request("GET", f"/history/{job}"))):
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
        return history[job]

    async def _cancel_job(self, job: str) -> None:
        """Remove a job if it is still queued.

        On older servers `/interrupt` would stop whichever job runs, whoever's it is.
        """
        with contextlib.suppress(Refusal, TimeoutError):
            async with asyncio.timeout(CANCEL_SECONDS):
                await self.client.request("POST", "/queue", json={"delete": [job]})


def _model_inputs(node: Mapping[str, Any]) -> list[str]:
    matches = ((name, PLACEHOLDER.fullmatch(str(value))) for name, value in node["inputs"].items())
    return [name for name, match in matches if match and match[1] == "model"]


def _choices(declared_input: object) -> list[str] | None:
    """Return the values that an input offers, or None if it is not a choice. Newer nodes use the second form."""
    match declared_input:
        case [list() as choices, *_] | ["COMBO", {"options": list() as choices}]:
            return choices
    return None


def _image_location(outcome: Any) -> dict[str, str]:
    status = outcome.get("status") or {}
    pictures = [picture for output in outcome["outputs"].values() for picture in output.get("images", [])]
    if status.get("status_str") == "error" or not pictures:
        raise media_error("broken", error_text(status) or "the workflow gave no picture")
    saved = [picture for picture in pictures if picture["type"] == "output"]  # the others are previews
    return {key: (saved or pictures)[-1][key] for key in ("filename", "subfolder", "type")}
